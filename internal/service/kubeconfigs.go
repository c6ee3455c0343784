package service

import (
	"cmp"
	"context"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
)

const (
	defaultDirectTTL = 8 * time.Hour
	maxDirectTTL     = 24 * time.Hour
	minTTL           = time.Minute
	grantTimeout     = 15 * time.Second
	// userPrefix keeps people's names apart from those that Kubernetes gives rights to.
	userPrefix = "k3yard:"
)

// KubeconfigType says how a kubeconfig reaches its cluster.
type KubeconfigType string

// Direct is a short-lived certificate for the cluster's own endpoint.
const Direct KubeconfigType = "direct"

// KubeconfigRequest asks for a kubeconfig. A zero TTL takes the default.
type KubeconfigRequest struct {
	Type KubeconfigType
	TTL  time.Duration
}

// Kubeconfig is an issued kubeconfig. k3yard keeps no copy.
type Kubeconfig struct {
	ID      string
	Expires time.Time
	File    []byte
}

func (r KubeconfigRequest) check() error {
	var ps cluster.Problems
	if r.Type != Direct {
		ps.Addf("type", "This release issues only kubeconfigs of type direct.")
	}
	if r.TTL < minTTL || r.TTL > maxDirectTTL {
		ps.Addf("ttl", "A direct kubeconfig lasts from 1 minute to 24 hours.")
	}
	return ps.Err()
}

// IssueKubeconfig signs a certificate that names the actor. Its rights come from
// a binding, which the engine removes when the actor's last certificate expires.
func (s *Service) IssueKubeconfig(ctx context.Context, actor Actor, name string, request KubeconfigRequest) (Kubeconfig, error) {
	request.TTL = cmp.Or(request.TTL, defaultDirectTTL)
	issued := now().Truncate(time.Second)
	grant := cluster.Grant{ID: cluster.RandomName(cluster.IDLength), User: userPrefix + actor.Name, Issued: issued, Expires: issued.Add(request.TTL)}
	text := "asked for a direct kubeconfig that expires " + grant.Expires.Format("2006-01-02 15:04 MST")
	c, err := s.change(actor, name, deed{action: "kubeconfig.issue", text: text}, func(c *cluster.Cluster) error {
		if err := request.check(); err != nil {
			return err
		}
		if c.Deletion != nil || len(c.RunningServers()) == 0 {
			return refuse(Conflict, "%s has no running server to give access to.", name)
		}
		c.AddGrant(grant)
		return nil
	})
	if err != nil {
		return Kubeconfig{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, grantTimeout)
	defer cancel()
	if err := s.engine.Grant(ctx, name, grant.User); err != nil {
		return Kubeconfig{}, refuse(Unavailable, "Your access to %s could not be set up: %v.", name, err)
	}
	file, err := s.renderDirect(c, grant)
	return Kubeconfig{ID: grant.ID, Expires: grant.Expires, File: file}, err
}

func (s *Service) renderDirect(c *cluster.Cluster, grant cluster.Grant) ([]byte, error) {
	account, err := s.store.Account(c.Spec.Account)
	if err != nil {
		return nil, err
	}
	secrets, err := s.store.ClusterSecrets(c.ID)
	if err != nil {
		return nil, err
	}
	client, err := secrets.ClientCA.IssueClient(grant.User, nil, grant.Expires)
	if err != nil {
		return nil, err
	}
	return kube.Kubeconfig{
		Name: "k3yard-" + c.Name() + "-direct", Server: "https://" + c.Endpoint().String(), ProxyURL: account.Proxy, CA: secrets.ServerCA.Cert, Client: client,
	}.Render()
}
