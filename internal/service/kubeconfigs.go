package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	defaultDirectTTL   = 8 * time.Hour
	maxDirectTTL       = 24 * time.Hour
	defaultPersonalTTL = 30 * 24 * time.Hour
	maxPersonalTTL     = 365 * 24 * time.Hour
	minTTL             = time.Minute
	kubeTimeout        = 15 * time.Second
	// The prefixes keep people's names apart from those that Kubernetes gives rights to,
	// and keep a direct kubeconfig's binding from adding to a personal one's rights.
	directPrefix   = kube.DirectPrefix
	personalPrefix = "k3yard-personal:"

	issueKubeconfig  audit.Action = "kubeconfig.issue"
	revokeKubeconfig audit.Action = "kubeconfig.revoke"
)

// KubeconfigType says how a kubeconfig reaches its cluster.
type KubeconfigType string

// The types.
const (
	// Personal is a token for the gateway, which checks its holder's rights at each use.
	Personal KubeconfigType = "personal"
	// Direct is a short-lived certificate for the cluster's own endpoint.
	Direct KubeconfigType = "direct"
)

// KubeconfigRequest asks for a kubeconfig. Zero fields take the defaults.
type KubeconfigRequest struct {
	Type KubeconfigType
	TTL  time.Duration
}

// Kubeconfig is an issued kubeconfig. k3yard keeps no copy.
type Kubeconfig struct {
	// ID is empty for a file that covers several clusters, each of which has its own.
	ID      string
	Expires time.Time
	File    []byte
}

func (r KubeconfigRequest) lifetime() (time.Duration, error) {
	switch cmp.Or(r.Type, Personal) {
	case Personal:
		if ttl := cmp.Or(r.TTL, defaultPersonalTTL); ttl >= minTTL && ttl <= maxPersonalTTL {
			return ttl, nil
		}
		return 0, problem("ttl", "A personal kubeconfig lasts from 1 minute to 365 days.")
	case Direct:
		if ttl := cmp.Or(r.TTL, defaultDirectTTL); ttl >= minTTL && ttl <= maxDirectTTL {
			return ttl, nil
		}
		return 0, problem("ttl", "A direct kubeconfig lasts from 1 minute to 24 hours.")
	}
	return 0, problem("type", "Use personal or direct.")
}

// kubeconfigExpiry is never later than that of the API token which asks.
func (s *Service) kubeconfigExpiry(actor Actor, request KubeconfigRequest) (time.Time, error) {
	ttl, err := request.lifetime()
	expires := now().Truncate(time.Second).Add(ttl)
	if err != nil || actor.Holder.TokenID == "" {
		return expires, err
	}
	token, err := s.store.APITokenByID(actor.Holder.TokenID)
	if err == nil && !token.Expires.IsZero() && token.Expires.Before(expires) {
		expires = token.Expires.Truncate(time.Second)
	}
	return expires, unknownCredential(err)
}

// clusterFor finds a cluster that the actor may look at, and audits an outsider's attempt at a deed.
func (s *Service) clusterFor(actor Actor, name string, action audit.Action) (*cluster.Cluster, error) {
	c, err := s.cluster(actor, name)
	if kindOf(err) == NotFound {
		if _, absent := s.store.Cluster(name); absent == nil {
			s.record(actor, audit.Entry{Action: action, Target: name, Refused: true, Detail: "Not in the cluster's team."})
		}
	}
	return c, err
}

// IssueKubeconfig makes a kubeconfig for one cluster.
func (s *Service) IssueKubeconfig(ctx context.Context, actor Actor, name string, request KubeconfigRequest) (Kubeconfig, error) {
	c, err := s.clusterFor(actor, name, issueKubeconfig)
	if err != nil {
		return Kubeconfig{}, err
	}
	if request.Type == Direct && rightsOver(actor, c).Role != team.Owner {
		return Kubeconfig{}, s.deny(actor, audit.Entry{Action: issueKubeconfig, Team: c.Spec.Team, Target: name},
			"Only the team's owners get a direct kubeconfig. Ask for a personal one.")
	}
	expires, err := s.kubeconfigExpiry(actor, request)
	switch {
	case err != nil:
		return Kubeconfig{}, err
	case c.Spec.External():
		return Kubeconfig{}, refuse(Conflict, "Someone else runs the control plane of %s. Ask them for a kubeconfig.", name)
	case c.Deletion != nil || len(c.RunningServers()) == 0:
		return Kubeconfig{}, refuse(Conflict, "%s has no running server to give access to.", name)
	case request.Type == Direct:
		return s.issueDirect(ctx, actor, c, expires)
	}
	id, entry, err := s.issuePersonal(actor, c, expires)
	if err != nil {
		return Kubeconfig{}, err
	}
	file, err := kube.Render(entry)
	return Kubeconfig{ID: id, Expires: expires, File: file}, err
}

// IssueKubeconfigForAll makes one file with a personal context for each of the actor's clusters.
func (s *Service) IssueKubeconfigForAll(_ context.Context, actor Actor, ttl time.Duration) (Kubeconfig, error) {
	if err := requireSignedIn(actor); err != nil {
		return Kubeconfig{}, err
	}
	expires, err := s.kubeconfigExpiry(actor, KubeconfigRequest{TTL: ttl})
	if err != nil {
		return Kubeconfig{}, err
	}
	clusters, err := s.store.Clusters()
	if err != nil {
		return Kubeconfig{}, err
	}
	clusters = slices.DeleteFunc(visible(actor, clusters), func(c *cluster.Cluster) bool { return c.Deletion != nil || c.Spec.External() })
	if len(clusters) == 0 {
		return Kubeconfig{}, refuse(Conflict, "You have no cluster to get a kubeconfig for.")
	}
	entries := make([]kube.Kubeconfig, len(clusters))
	for i, c := range clusters {
		if _, entries[i], err = s.issuePersonal(actor, c, expires); err != nil {
			return Kubeconfig{}, err
		}
	}
	file, err := kube.Render(entries...)
	return Kubeconfig{Expires: expires, File: file}, err
}

func describeIssue(kind KubeconfigType, id string, expires time.Time) string {
	return "got the " + string(kind) + " kubeconfig " + id + ", which expires " + expires.Format("2006-01-02 15:04 MST")
}

func (s *Service) issuePersonal(actor Actor, c *cluster.Cluster, expires time.Time) (id string, entry kube.Kubeconfig, err error) {
	ca, err := s.store.GatewayCA()
	if err != nil {
		return "", entry, err
	}
	id, token := cluster.RandomName(cluster.IDLength), auth.NewToken()
	err = s.store.CreateKubeconfig(auth.HashToken(token), &auth.Kubeconfig{
		ID: id, ClusterID: c.ID, Cluster: c.Name(), Holder: actor.Holder, HolderName: actor.Name, Issued: now(), Expires: expires,
	})
	if err != nil {
		return "", entry, err
	}
	s.record(actor, audit.Entry{Action: issueKubeconfig, Team: c.Spec.Team, Target: c.Name(), Detail: describeIssue(Personal, id, expires)})
	s.broker.Publish(c.Name())
	// kubectl caches by address, so each cluster gets a path of its own.
	server := s.gatewayURL().JoinPath("clusters", c.Name())
	return id, kube.Kubeconfig{Name: "k3yard-" + c.Name(), Server: server.String(), CA: ca.Cert, Token: token}, nil
}

// issueDirect signs a certificate that names the actor. Its rights come from a
// binding, which the engine removes when the last grant for that name is gone.
func (s *Service) issueDirect(ctx context.Context, actor Actor, c *cluster.Cluster, expires time.Time) (Kubeconfig, error) {
	grant := cluster.Grant{
		ID: cluster.RandomName(cluster.IDLength), User: directPrefix + actor.Name, Issued: now(), Expires: expires,
		UserID: actor.Holder.UserID, TokenID: actor.Holder.TokenID, HolderName: actor.Name,
	}
	if grant.TokenID != "" {
		// Each token has its own binding, which ends with it.
		grant.User += "#" + grant.TokenID
	}
	c, err := s.update(actor, c, deed{action: issueKubeconfig, text: describeIssue(Direct, grant.ID, expires)}, func(c *cluster.Cluster) error {
		c.AddGrant(grant)
		return nil
	})
	if err != nil {
		return Kubeconfig{}, err
	}
	s.accessChanged()
	ctx, cancel := context.WithTimeout(ctx, kubeTimeout)
	defer cancel()
	client, err := s.engine.Kube(ctx, c)
	if err == nil {
		err = client.Grant(ctx, grant.User)
	}
	if err != nil {
		return Kubeconfig{}, refuse(Unavailable, "Your access to %s could not be set up: %v.", c.Name(), err)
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
	// No cluster's name has a dot, so these contexts cannot collide with another's.
	var entries []kube.Kubeconfig
	for i, endpoint := range c.Endpoints() {
		name := "k3yard-" + c.Name() + ".direct"
		if i > 0 {
			name += "." + cmp.Or(endpoint.Server, endpoint.Balancer)
		}
		entries = append(entries, kube.Kubeconfig{Name: name, Server: "https://" + endpoint.Address, ProxyURL: account.Proxy, CA: secrets.ServerCA.Cert, Client: client})
	}
	if len(entries) == 0 {
		return nil, refuse(Conflict, "The API of %s has no address just now.", c.Name())
	}
	return kube.Render(entries...)
}
