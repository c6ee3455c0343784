//go:build linux && lab

package lab

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	balancerName = "load-balancer.hetzner.cloud/name"
	onlyOwners   = "only the team's owners may set or change"
	namedService = `apiVersion: v1
kind: Service
metadata: {name: named, annotations: {` + balancerName + `: theirs}}
spec: {type: LoadBalancer, ports: [{port: 80}]}
`
)

func (g gatewayTrial) onlyOwnersNameBalancers(t *testing.T) {
	m, named := g.member, saved(t, namedService)
	m.cannot(t, onlyOwners, "-n", "default", "create", "-f", named)
	m.cannot(t, onlyOwners, "-n", "apps", "create", "-f", named)
	m.can(t, "-n", "apps", "create", "service", "loadbalancer", "plain", "--tcp=80")
	m.cannot(t, onlyOwners, "-n", "apps", "annotate", "service", "plain", balancerName+"=theirs")

	g.owner.can(t, "-n", "apps", "create", "-f", named)
	m.can(t, "-n", "apps", "annotate", "service", "named", "note=the name stays")
	m.cannot(t, onlyOwners, "-n", "apps", "annotate", "--overwrite", "service", "named", balancerName+"=another")

	// Only a direct kubeconfig can act as a service account.
	kubeconfig, err := g.api.DirectKubeconfig(g.ctx, "lab")
	require.NoError(t, err)
	kubectl, err := scenario.NewKubectl(g.lab.Place(), g.lab.Kubectl(), t.TempDir(), kubeconfig.Text)
	require.NoError(t, err)
	direct, workload := holder{ctx: g.ctx, kubectl: kubectl}, "--as=system:serviceaccount:apps:default"
	direct.can(t, "-n", "apps", "annotate", "--overwrite", "service", "named", balancerName+"=another")
	direct.can(t, "-n", "apps", "create", "rolebinding", "workload", "--clusterrole=edit", "--serviceaccount=apps:default")
	require.NoError(t, scenario.Wait(g.ctx, time.Second, func() error {
		_, err := kubectl.Run(g.ctx, workload, "-n", "apps", "annotate", "service", "plain", "note=allowed")
		return err
	}))
	direct.cannot(t, onlyOwners, workload, "-n", "apps", "annotate", "service", "plain", balancerName+"=theirs")

	const policy = "validatingadmissionpolicy/k3yard-balancer-names"
	g.owner.can(t, "patch", policy, "--type=merge", `--patch={"spec":{"matchConditions":[{"name":"never","expression":"false"}]}}`)
	require.NoError(t, scenario.Wait(g.ctx, time.Second, func() error {
		if held := m.can(t, "get", policy, "--output=jsonpath={.spec.matchConditions}"); strings.Contains(held, "never") {
			return errors.New("the policy has not been put back")
		}
		if _, err := m.kubectl.Run(g.ctx, "-n", "default", "create", "--dry-run=server", "-f", named); !strings.Contains(fmt.Sprint(err), onlyOwners) {
			return errors.New("the policy is not in force again")
		}
		return nil
	}))
	g.owner.can(t, "-n", "apps", "delete", "service", "plain", "named")
}
