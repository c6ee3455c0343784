package engine

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/rancher"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	httpsPort = 443
	// ingressTries is how many of the ingress's addresses are tried, and ingressPatience how long each.
	ingressTries    = 2
	ingressPatience = 8 * time.Second
)

var (
	errRancherGone   = errors.New("the cluster that ran it has been deleted")
	errRancherOff    = errors.New("the add-on is switched off there")
	errRancherNotYet = errors.New("it is still being set up")
)

// signInToOwnRancher trusts the authority that the Kubernetes API shows, and goes to the ingress whatever DNS says of the name.
func (r *runner) signInToOwnRancher(ctx context.Context, c *cluster.Cluster) (*rancher.Client, error) {
	asking, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	client, err := r.kube.awaitClient(asking)
	if err != nil {
		return nil, err
	}
	if err := client.GuardRancherName(asking, c.RancherHostname()); err != nil {
		return nil, err
	}
	authorities, err := client.RancherAuthorities(asking)
	if err != nil {
		return nil, err
	}
	roots, _ := pki.SystemRootsWith(authorities) // A public authority leaves none in the cluster.
	dial := func(ctx context.Context) (net.Conn, error) { return r.dialIngress(ctx, c) }
	return rancher.SignIn(ctx, rancher.Server{URL: c.RancherURL(), Roots: roots, Dial: dial}, cluster.RancherUser, r.secrets.RancherPassword())
}

// dialIngress falls back on a server's SSH tunnel where the nodes themselves have the ingress's ports.
func (a access) dialIngress(ctx context.Context, c *cluster.Cluster) (net.Conn, error) {
	err := errors.New("the ingress has no address")
	addresses := c.IngressIPs()
	for _, address := range addresses[:min(len(addresses), ingressTries)] {
		trying, cancel := context.WithTimeout(ctx, ingressPatience)
		var conn net.Conn
		conn, err = a.project.link.Load().route.Dial(trying, netip.AddrPortFrom(address, httpsPort).String())
		if cancel(); err == nil {
			return conn, nil
		}
	}
	servers := c.RunningServers()
	if c.Spec.IngressBalanced() || len(servers) == 0 {
		return nil, err
	}
	tunnel, err := a.connect(ctx, servers[0])
	if err != nil {
		return nil, err
	}
	return tunnel.Dial(ctx, netip.AddrPortFrom(servers[0].PrivateIP, httpsPort).String())
}

// rancherServerOf finds the cluster that a registration names, if its Rancher is up.
func (r *runner) rancherServerOf(c *cluster.Cluster) (*cluster.Cluster, error) {
	known := c.Registration.ServerID
	server, err := r.engine.store.Cluster(c.Registration.Rancher.Cluster)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, errRancherGone
	case err != nil:
		return nil, err
	case server.Deletion != nil || server.Spec.Team != c.Spec.Team || known != "" && known != server.ID:
		return nil, errRancherGone
	case !server.Spec.Addons.Rancher.On():
		return server, errRancherOff
	case !server.ServesRancher():
		return server, errRancherNotYet
	}
	return server, nil
}

// inRancher signs in to the Rancher of the cluster's registration.
func (r *runner) inRancher(ctx context.Context, c *cluster.Cluster, use func(*rancher.Client) error) error {
	open := r.openExistingRancher
	if c.Registration.Rancher.Cluster != "" {
		open = r.openTeamsRancher
	}
	client, err := open(ctx, c)
	if err != nil {
		return err
	}
	defer client.Close(ctx)
	return use(client)
}

func (r *runner) openTeamsRancher(ctx context.Context, c *cluster.Cluster) (*rancher.Client, error) {
	server, err := r.rancherServerOf(c)
	if err != nil {
		return nil, err
	}
	theirs, err := r.engine.runnerOf(server)
	if err != nil {
		return nil, err
	}
	return theirs.signInToOwnRancher(ctx, server)
}

func (r *runner) openExistingRancher(_ context.Context, c *cluster.Cluster) (*rancher.Client, error) {
	named := c.Registration.Rancher
	values, err := r.engine.store.SecretValues(c.Spec.Team, []cluster.SecretName{named.TokenSecret})
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w: the team no longer has the secret %s", rancher.ErrSignIn, named.TokenSecret)
	} else if err != nil {
		return nil, err
	}
	server := rancher.Server{URL: named.URL}
	if named.CA != "" {
		server.Roots = x509.NewCertPool()
		server.Roots.AppendCertsFromPEM([]byte(named.CA))
	}
	return rancher.WithToken(server, values[named.TokenSecret])
}

// rancherAdvice is for a step that has run out of time. It is empty for those that are not about Rancher.
func rancherAdvice(step plan.Step, err error) string {
	switch {
	case step.Action == plan.SetUpRancher && errors.Is(err, rancher.ErrSignIn):
		return adminPasswordAdvice
	case step.Action == plan.SetUpRancher:
		return "k3yard keeps trying. See on the Add-ons tab whether Rancher's pods run, and check that cert-manager has issued tls-rancher-ingress in cattle-system."
	case step.Action == plan.AwaitRancher:
		return "The cluster goes on once that Rancher is up. See the page of the cluster that runs it."
	case step.Action == plan.Register:
		return "Check that k3yard can reach Rancher and retry, or take rancher out of the spec."
	case step.Action == plan.AwaitRancherAgent:
		return "k3yard keeps asking. Pods have to reach Rancher's server URL and trust its certificate; the log of cattle-cluster-agent in cattle-system says which fails."
	}
	return ""
}

const adminPasswordAdvice = "k3yard signs in as admin, with the password on the Access tab of the cluster that runs Rancher. Give that user this password again, and retry."

// explainRancher blocks at once on what only a person can mend.
func explainRancher(named cluster.Rancher, err error) error {
	var advice string
	switch existing := named.URL != ""; {
	case errors.Is(err, errRancherGone):
		advice = "Take rancher out of the spec. You can then name another, also one of the same name."
	case errors.Is(err, errRancherOff):
		advice = "Switch it on there and retry, or take rancher out of the spec."
	case errors.Is(err, rancher.ErrNameTaken):
		advice = "k3yard leaves that cluster alone. Rename or delete it in Rancher, and retry."
	case existing && (errors.Is(err, rancher.ErrSignIn) || errors.Is(err, rancher.ErrForbidden)):
		advice = "Put an API token into the secret " + string(named.TokenSecret) + " that has no scope, and whose user may create clusters."
	case errors.Is(err, rancher.ErrSignIn):
		advice = adminPasswordAdvice
	case existing && errors.Is(err, rancher.ErrUntrusted):
		advice = "Put the certificate of the authority that signed it into rancher.ca."
	case existing && errors.Is(err, rancher.ErrRedirect):
		advice = "Set rancher.url to the address at which Rancher itself answers."
	default:
		return err
	}
	return &blockedError{message: fmt.Sprintf("k3yard cannot register the cluster in %s: %v.", named.Title(), err), advice: advice}
}
