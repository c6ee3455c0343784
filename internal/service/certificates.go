package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

var renewal = deed{action: "cluster.renew-certificates", text: "asked to renew the certificates"}

func askToRenew(c *cluster.Cluster) error { return asConflict(plan.AskToRenew(c, now())) }

// RenewCertificates has every node's certificates replaced, whatever their age.
func (s *Service) RenewCertificates(_ context.Context, actor Actor, name string) error {
	c, err := s.changeable(actor, name, renewal.action)
	if err != nil {
		return err
	}
	_, err = s.update(actor, c, renewal, askToRenew)
	s.recordRefusal(actor, c, renewal, err)
	return err
}

// PreviewRenewal says what RenewCertificates would do, or refuses as it would.
func (s *Service) PreviewRenewal(_ context.Context, actor Actor, name string) (cluster.Consequences, error) {
	c, err := s.changeable(actor, name, renewal.action)
	if err != nil {
		return cluster.Consequences{}, err
	}
	if err := askToRenew(c); err != nil { // This record is not stored.
		return cluster.Consequences{}, err
	}
	f := forecast{Cluster: c}
	f.say("k3s is restarted on each node with certificates that last a year: the servers first, one at a time, then the workers.")
	f.say("Pods keep running. The certificate authorities stay, so kubeconfigs keep working.")
	if len(c.RunningServers()) == 1 {
		f.warn("There is one server, so the Kubernetes API is down while k3s restarts there.")
	}
	if c.Paused {
		f.warn(waitsForResume)
	}
	return f.Consequences, nil
}
