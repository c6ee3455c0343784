package addon

import (
	"net/mail"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	certManager = "cert-manager"
	issuerName  = "letsencrypt"
)

// solversPath leads to how the issuer proves that it controls a name.
var solversPath = Reserved{Path: []string{"issuer", "spec", "acme", "solvers"}}

func issuerEntry() Addon {
	return Addon{
		Name: cluster.Issuer, Title: "Let's Encrypt issuer", Summary: "A ClusterIssuer named letsencrypt, which proves names through the ingress.",
		Namespace: certManager, Needs: []string{certManager},
		Leaves:  "Its certificates stay, but are no longer renewed.",
		follows: func(spec *cluster.Spec) bool { return spec.Addons.LetsEncrypt.On() },
		values:  typed(issuerValuesFor),
		check:   checkIssuer,
	}
}

type named struct {
	Name string `yaml:"name"`
}

type issuerValues struct {
	Issuer struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string `yaml:"kind"`
		Metadata   named  `yaml:"metadata"`
		Spec       struct {
			ACME acme `yaml:"acme"`
		} `yaml:"spec"`
	} `yaml:"issuer"`
}

type acme struct {
	Server     string       `yaml:"server"`
	Email      string       `yaml:"email,omitempty"`
	AccountKey named        `yaml:"privateKeySecretRef"`
	Solvers    []httpSolver `yaml:"solvers"`
}

type httpSolver struct {
	HTTP01 struct {
		Ingress struct {
			Class string `yaml:"ingressClassName"`
		} `yaml:"ingress"`
	} `yaml:"http01"`
}

// issuerValuesFor keeps the issuer's name whichever service it uses, so that no Ingress has to change.
func issuerValuesFor(in Inputs) (values issuerValues) {
	settings, issuer := in.Spec.Addons.LetsEncrypt, &values.Issuer
	issuer.APIVersion, issuer.Kind, issuer.Metadata.Name = "cert-manager.io/v1", "ClusterIssuer", issuerName
	var solver httpSolver
	solver.HTTP01.Ingress.Class = string(cluster.Traefik)
	issuer.Spec.ACME = acme{
		Server: "https://acme-v02.api.letsencrypt.org/directory", Email: settings.Email,
		AccountKey: named{issuerName + "-account"}, Solvers: []httpSolver{solver},
	}
	if settings.Staged() {
		issuer.Spec.ACME.Server, issuer.Spec.ACME.AccountKey.Name = "https://acme-staging-v02.api.letsencrypt.org/directory", issuerName+"-staging-account"
	}
	return values
}

func checkIssuer(spec *cluster.Spec, ps *cluster.Problems) {
	const path = "addons." + cluster.Issuer
	settings := spec.Addons.LetsEncrypt
	if address, err := mail.ParseAddress(settings.Email); settings.Email != "" && (err != nil || address.Address != settings.Email) {
		ps.Addf(path+".email", "%s is not one address, such as ops@example.com.", cluster.Quote(settings.Email))
	}
	if values, err := readValues(string(settings.Values)); err == nil && !spec.Ingress.On() && !solversPath.changedBy(values) {
		ps.Addf(path+".enabled", "Let's Encrypt checks each name over HTTP, through the ingress. "+
			"Set ingress.controller to traefik, or give issuer.spec.acme.solvers in its values.")
	}
}
