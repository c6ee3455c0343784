//go:build linux

package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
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
	member    string // its name in etcd
	saving    sync.Mutex

	// The rest belongs to the controllers of the server that leads etcd.
	learner      string
	learnerSince time.Time
	cloudAskedAt time.Time
}

func (n *node) startServer(ctx context.Context) error {
	s := &server{node: n}
	if err := errors.Join(leaveTombstone(), os.RemoveAll(resetFlagFile)); err != nil {
		return err
	}
	startup := n.config.Startup(os.DirFS("/"))
	peerEtcd, err := s.loadBootstrap(ctx, startup)
	if err != nil {
		return err
	}
	if err := errors.Join(s.issueLeaves(), s.prepareEtcd()); err != nil {
		return err
	}
	if err := s.serveSupervisor(ctx); err != nil {
		return err
	}
	if err := s.startEtcd(ctx, peerEtcd); err != nil {
		return err
	}
	if err := until(ctx, "to store the bootstrap data", time.Second, func(ctx context.Context) error { return s.bootstrap.store(ctx, s.etcd) }); err != nil {
		return err
	}
	if err := s.startControlPlane(ctx); err != nil {
		return err
	}
	if err := until(ctx, "to install k3s's resources", time.Second, s.installResources); err != nil {
		return err
	}
	s.ready.Store(true)
	slog.Info("k3s is up and running", "startup", startup)
	if err := notifySystemd(); err != nil {
		return err
	}

	return s.runControllers(ctx)
}

func (s *server) runControllers(ctx context.Context) error {
	go keep(ctx, "to promote learners", time.Second, s.asLeader(s.promoteLearners))
	go keep(ctx, "to follow the Nodes", time.Second, s.asLeader(s.followNodes))
	go keep(ctx, "to report the voters", 2*time.Second, s.asLeader(s.reportVoters))
	go keep(ctx, "to install charts", 2*time.Second, s.asLeader(s.reconcileCharts))
	if err := s.joinAsNode(ctx, []string{supervisorURL}, k3sconfig.Token{Password: s.bootstrap.Passwords.Agent}); err != nil {
		return err
	}
	go keep(ctx, "to mark this node as a server", 2*time.Second, s.markNode)
	go keep(ctx, "to list snapshots", 3*time.Second, s.listSnapshots)
	return nil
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

// asLeader lets a controller act on one server at a time: the one that leads etcd.
func (s *server) asLeader(reconcile func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		status, err := statusOf(ctx, s.etcd)
		if err != nil || status.Leader != status.Header.MemberID {
			return err
		}
		return reconcile(ctx)
	}
}
