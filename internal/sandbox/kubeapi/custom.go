package kubeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

var (
	clusterIssuers = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "ClusterIssuer"}
	upgradePlans   = schema.GroupVersionKind{Group: "upgrade.cattle.io", Version: "v1", Kind: "Plan"}

	acmeDirectories = []string{"https://acme-v02.api.letsencrypt.org/directory", "https://acme-staging-v02.api.letsencrypt.org/directory"}
)

// clusterIssuer has the fields of an ACME issuer, and takes anything for the other sorts.
type clusterIssuer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		SelfSigned json.RawMessage `json:"selfSigned"`
		CA         json.RawMessage `json:"ca"`
		ACME       struct {
			Server     string           `json:"server"`
			Email      string           `json:"email"`
			Profile    string           `json:"profile"`
			AccountKey charts.Reference `json:"privateKeySecretRef"`
			Solvers    []acmeSolver     `json:"solvers"`
		} `json:"acme"`
	} `json:"spec"`
}

type acmeSolver struct {
	Selector json.RawMessage `json:"selector"`
	DNS01    json.RawMessage `json:"dns01"`
	HTTP01   struct {
		Ingress struct {
			Class string `json:"ingressClassName"`
		} `json:"ingress"`
	} `json:"http01"`
}

// customResource gives an object to read a kind into, if an installed release has defined that kind, and otherwise nil.
func (c *Cluster) customResource(kind schema.GroupVersionKind) any {
	for _, release := range c.releases() {
		switch ofCertManager := release.Chart == charts.CertManagerChart && kind.GroupVersion() == clusterIssuers.GroupVersion(); {
		case ofCertManager && kind == clusterIssuers:
			return &clusterIssuer{}
		case ofCertManager, slices.ContainsFunc(release.Objects, func(raw json.RawMessage) bool { return defines(raw, kind) }):
			return new(any)
		}
	}
	// That controller defines its kind when it starts.
	if kind == upgradePlans && c.runningPod("system-upgrade", "system-upgrade-controller") != nil {
		return new(any)
	}
	return nil
}

func defines(raw json.RawMessage, kind schema.GroupVersionKind) bool {
	var definition struct {
		Kind string
		Spec struct {
			Group string
			Names struct{ Kind string }
		}
	}
	return json.Unmarshal(raw, &definition) == nil && definition.Kind == definitions.Kind &&
		definition.Spec.Group == kind.Group && definition.Spec.Names.Kind == kind.Kind
}

// ACMEAccount is whom an issuer would order certificates from, and as whom.
type ACMEAccount struct{ Server, Email string }

// OrderCertificate fails where cert-manager could not get a certificate from Let's Encrypt through a release's ClusterIssuer.
func (c *Cluster) OrderCertificate(issuerName string) (ACMEAccount, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, release := range c.releases() {
		for _, raw := range release.Objects {
			var issuer clusterIssuer
			if json.Unmarshal(raw, &issuer) == nil && issuer.GroupVersionKind() == clusterIssuers && issuer.Name == issuerName {
				return ACMEAccount{issuer.Spec.ACME.Server, issuer.Spec.ACME.Email}, c.checkIssuer(issuer)
			}
		}
	}
	return ACMEAccount{}, fmt.Errorf("there is no ClusterIssuer %q", issuerName)
}

// checkIssuer takes an ingress class to be named after its release, as Traefik's is by default.
func (c *Cluster) checkIssuer(issuer clusterIssuer) error {
	acme := issuer.Spec.ACME
	solves := func(solver acmeSolver) bool {
		return solver.DNS01 != nil || slices.ContainsFunc(c.releases(), func(release installed) bool {
			return release.Chart == "traefik" && release.name() == solver.HTTP01.Ingress.Class
		})
	}
	switch {
	case c.customResource(clusterIssuers) == nil:
		return errors.New("cert-manager is not installed")
	case !slices.Contains(acmeDirectories, acme.Server):
		return fmt.Errorf("%q is not a directory of Let's Encrypt", acme.Server)
	case acme.AccountKey.Name == "":
		return errors.New("spec.acme.privateKeySecretRef.name: required value")
	case !slices.ContainsFunc(acme.Solvers, solves):
		return errors.New("no solver can answer the challenge: nothing serves its ingress class")
	}
	return nil
}
