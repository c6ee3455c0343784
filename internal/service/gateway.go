package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

const gatewayCertificateLifetime = 30 * 24 * time.Hour

// kubernetesRoots begin the paths that honour impersonation. k3s serves routes of its own on the same port.
var kubernetesRoots = []string{"api", "apis", "openapi", "version", "healthz", "livez", "readyz"}

// CheckGatewayURL reports whether SetGatewayURL would take an address, if one is given.
func CheckGatewayURL(address string) (err error) {
	if address != "" {
		_, err = parseGatewayURL(address)
	}
	return err
}

func parseGatewayURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || parsed.Hostname() == "" || *parsed != (url.URL{Scheme: "https", Host: parsed.Host}) {
		return nil, errors.New("give https://HOST or https://HOST:PORT, with no path")
	}
	return parsed, nil
}

// SetGatewayURL sets the address that kubeconfigs and the gateway's certificate name.
func (s *Service) SetGatewayURL(address string) error {
	parsed, err := parseGatewayURL(address)
	if err != nil {
		return err
	}
	s.access.mu.Lock()
	s.access.gatewayURL, s.access.certificate = parsed, nil
	s.access.mu.Unlock()
	_, err = s.GatewayCertificate()
	return err
}

func (s *Service) gatewayURL() *url.URL {
	s.access.mu.Lock()
	defer s.access.mu.Unlock()
	if s.access.gatewayURL == nil {
		return &url.URL{Scheme: "https", Host: "127.0.0.1:8443"}
	}
	return s.access.gatewayURL
}

// GatewayCertificate is the gateway's, and is replaced halfway through its life.
func (s *Service) GatewayCertificate() (*tls.Certificate, error) {
	hosts := []string{s.gatewayURL().Hostname(), "localhost", "127.0.0.1", "::1"}
	s.access.mu.Lock()
	defer s.access.mu.Unlock()
	if held := s.access.certificate; held != nil && time.Until(held.Leaf.NotAfter) > gatewayCertificateLifetime/2 {
		return held, nil
	}
	ca, err := s.store.GatewayCA()
	if err != nil {
		return nil, err
	}
	pair, err := ca.IssueServer(hosts, now().Add(gatewayCertificateLifetime))
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	s.access.certificate = &certificate
	return &certificate, nil
}

// Passage is one request's way through the gateway, as the holder of a personal kubeconfig.
type Passage struct {
	service    *Service
	hash       auth.TokenHash
	kubeconfig string
	actor      Actor
	cluster    *cluster.Cluster
	level      cluster.Level
}

// Admit checks a personal kubeconfig's token and its holder's rights. The token says
// which cluster is meant; a request that names one must name the same.
func (s *Service) Admit(ctx context.Context, token, clusterName, from string) (*Passage, error) {
	if err := s.requireUnsuspended(); err != nil {
		return nil, err
	}
	hash := auth.HashToken(token)
	p, err := s.passage(hash, from)
	if kindOf(err) == Unauthenticated {
		s.noteDeadKubeconfig(ctx, hash, from)
	}
	if err != nil {
		return nil, err
	}
	p.actor = p.actor.admittedTo(ctx)
	if clusterName != "" && clusterName != p.cluster.Name() {
		p.record("kubernetes.request", true, "The kubeconfig "+p.kubeconfig+" was sent to another cluster's address.")
		return nil, refuse(NotFound, "This kubeconfig is for the cluster %s only.", p.cluster.Name())
	}
	s.access.noteUse(p.kubeconfig)
	return p, nil
}

func (s *Service) passage(hash auth.TokenHash, from string) (*Passage, error) {
	k, err := s.store.Kubeconfig(hash)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errDeadKubeconfig
	} else if err != nil {
		return nil, err
	}
	p := &Passage{service: s, hash: hash, kubeconfig: k.ID}
	if p.actor, p.cluster, err = s.holderOf(k, from); err != nil {
		return nil, err
	}
	p.level, err = s.levelIn(p.actor, p.cluster)
	return p, err
}

// AwaitEnd returns, with the reason, once the passage's rights have changed or the context has ended.
func (p *Passage) AwaitEnd(ctx context.Context) error {
	changed, unsubscribe := p.service.broker.Subscribe(accessTopic)
	defer unsubscribe()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(recheckEvery):
		}
		current, err := p.service.passage(p.hash, p.actor.From)
		if err != nil {
			return err
		}
		if current.level != p.level {
			return refuse(Forbidden, "Your rights in %s have changed. Try again.", p.cluster.Name())
		}
		p.service.access.noteUse(p.kubeconfig)
	}
}

// RoundTrip forwards a request to the Kubernetes API, and audits writes, sessions and refusals.
func (p *Passage) RoundTrip(request *http.Request) (*http.Response, error) {
	target := request.URL.Path
	root, _, _ := strings.Cut(strings.TrimPrefix(target, "/"), "/")
	// The query stays out of the trail: an exec's command may hold a secret.
	asked := request.Method + " " + target
	if !slices.Contains(kubernetesRoots, root) || path.Clean(target) != strings.TrimSuffix(target, "/") {
		p.record("kubernetes.request", true, asked+": not a path of the Kubernetes API")
		return nil, refuse(NotFound, "The gateway forwards only the Kubernetes API.")
	}
	response, err := p.relay(request)
	action, audited := kubernetesAction(request)
	outcome, refused := "no answer", false
	if err == nil {
		outcome, refused = fmt.Sprint(response.StatusCode), response.StatusCode == http.StatusForbidden
	}
	if audited || refused {
		// The outcome comes first, where no long path can push it out.
		p.record(action, refused, outcome+": "+asked)
	}
	if err != nil {
		return nil, refuse(Unavailable, "%s does not answer: %v.", p.cluster.Name(), err)
	}
	return response, nil
}

func (p *Passage) relay(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), kubeTimeout)
	defer cancel()
	client, err := p.service.engine.Kube(ctx, p.cluster)
	if err != nil {
		return nil, err
	}
	return client.Relay(request, personalPrefix+p.actor.Name, p.level)
}

func (p *Passage) record(action audit.Action, refused bool, detail string) {
	p.service.record(p.actor, audit.Entry{Action: action, Team: p.cluster.Spec.Team, Target: p.cluster.Name(), Refused: refused, Detail: detail})
}

func kubernetesAction(request *http.Request) (action audit.Action, audited bool) {
	switch target := request.URL.Path; {
	case request.Header.Get("Upgrade") != "":
		return "kubernetes.connect", true
	case slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, request.Method),
		// These are posted, but only ask who one is and what one may do.
		strings.HasPrefix(target, "/apis/authorization.k8s.io/v1/selfsubject"),
		strings.HasPrefix(target, "/apis/authentication.k8s.io/v1/selfsubject"):
		return "kubernetes.read", false
	}
	return "kubernetes.write", true
}
