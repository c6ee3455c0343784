//go:build linux

package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	apiPort = 6443
	// supervisorURL is where everyone else comes in.
	supervisorURL = "https://127.0.0.1:6443"
	// innerURL is kube-apiserver on a server, and the balancer over all servers on an agent.
	innerURL = "https://127.0.0.1:6444"

	adminKubeconfig = "/etc/rancher/k3s/k3s.yaml"
)

// server is a node that runs etcd and the control plane.
type server struct {
	*node

	bootstrap bootstrap
	cas       *k3sconfig.CAs
	leaves    map[string]keyPair // by file name, without extension
	etcd      rest
	kube      rest
	ready     atomic.Bool
}

func (n *node) startServer(ctx context.Context) error {
	s := &server{node: n}
	startup := n.config.Startup(os.DirFS("/"))
	peerEtcd, err := s.loadBootstrap(ctx, startup)
	if err != nil {
		return err
	}
	if err := s.issueLeaves(); err != nil {
		return err
	}
	if err := s.serveSupervisor(ctx); err != nil {
		return err
	}
	if err := s.startEtcd(ctx, peerEtcd); err != nil {
		return err
	}
	if err := s.startControlPlane(ctx); err != nil {
		return err
	}
	if err := until(ctx, "to install the HelmChart resource", time.Second, s.installChartResource); err != nil {
		return err
	}
	s.ready.Store(true)
	slog.Info("k3s is up and running", "startup", startup)
	if err := notifySystemd(); err != nil {
		return err
	}

	go keep(ctx, "to run the controllers", 2*time.Second, s.runControllers)
	if err := n.joinAsNode(ctx, supervisorURL, k3sconfig.Token{Password: s.bootstrap.Passwords.Agent}); err != nil {
		return err
	}
	return until(ctx, "to mark this node as a server", time.Second, s.markNode)
}

// loadBootstrap also returns the address of a peer's etcd, if there is one to join.
func (s *server) loadBootstrap(ctx context.Context, startup k3sconfig.Startup) (peerEtcd string, err error) {
	switch startup {
	case k3sconfig.Resume:
		s.bootstrap, err = resumeCluster(s.config)
	case k3sconfig.Init:
		s.bootstrap, err = foundCluster(s.config)
	case k3sconfig.Join:
		var offer joinOffer
		offer, err = askToJoin(ctx, s.config)
		s.bootstrap, peerEtcd = offer.Bootstrap, offer.EtcdURL
	case k3sconfig.SQLite:
		err = errors.New("this stand-in for k3s has no SQLite: set cluster-init or server")
	}
	if err != nil {
		return "", err
	}
	if err := s.bootstrap.save(); err != nil {
		return "", err
	}
	s.cas, err = k3sconfig.LoadCAs(os.DirFS("/"))
	return peerEtcd, err
}

// runControllers acts on one server at a time: the one that leads etcd.
func (s *server) runControllers(ctx context.Context) error {
	status, err := s.etcdStatus(ctx)
	if err != nil || status.Leader != status.Header.MemberID {
		return err
	}
	return errors.Join(s.promoteLearners(ctx), s.reconcileCharts(ctx))
}

// markNode runs only after etcd has made this member a voter.
func (s *server) markNode(ctx context.Context) error {
	labels := kubeNode{Metadata: metadata{Labels: map[string]string{
		"node-role.kubernetes.io/control-plane": "true",
		"node-role.kubernetes.io/etcd":          "true",
	}}}
	if err := s.kube.call(ctx, http.MethodPatch, nodePath(s.name), labels, nil); err != nil {
		return err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	voter := kubeNode{Status: nodeStatus{Conditions: []condition{{
		Type: "EtcdIsVoter", Status: "True", Reason: "MemberNotLearner",
		LastHeartbeatTime: now, LastTransitionTime: now,
	}}}}
	return s.kube.call(ctx, http.MethodPatch, nodePath(s.name)+"/status", voter, nil)
}
