package service

import (
	"cmp"
	"context"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/plan"
)

var errBlind = refuse(Conflict, "k3yard has no kubeconfig for this cluster's control plane, so it cannot see or change anything in Kubernetes.")

// checkExternal refuses what the account cannot supply, and an upgrade that would take the workers past their control plane.
func (s *Service) checkExternal(ctx context.Context, p *Preview, account *cloud.Account) {
	if p.Spec.Distribution() == cluster.Kubeadm && account.Upload {
		p.fail("kubernetes.distribution", "Account %s has k3yard upload releases, which it does only for k3s and RKE2. kubeadm's workers download theirs.", account.Name)
	}
	if !p.current.Spec.External() || p.Version == p.current.Target() {
		return
	}
	if why := cmp.Or(plan.WhyNoUpgrade(&p.Spec), plan.WhyNoUpgrade(&p.current.Spec)); why != "" {
		p.fail(versionField, "%s", why)
		return
	}
	var minor int
	err := s.askKube(ctx, p.current, func(ctx context.Context, client *kube.Client) (err error) {
		minor, err = client.Minor(ctx)
		return err
	})
	if err != nil {
		p.fail(versionField, "k3yard has to see the control plane's release first. %v", err)
	} else if p.Version.Minor() > minor {
		p.fail(versionField, "The control plane runs Kubernetes 1.%d, and a worker must not be newer. Have it upgraded first.", minor)
	}
}

// effectOfExternalValue is empty for a use that has nothing to do with an external control plane.
func effectOfExternalValue(use cluster.SecretUse) string {
	switch use.Path {
	case cluster.TokenPath:
		return "is for the workers that have yet to join, and restarts none"
	case cluster.KubeconfigPath:
		return "is what k3yard then watches the workers with"
	}
	return ""
}
