//go:build linux && lab

package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/kube"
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

// noMemberTakesRanchersName has a real API server evaluate the policy, since the lab has no Rancher to bring it along.
func (g gatewayTrial) noMemberTakesRanchersName(t *testing.T) {
	const refusal = "needs a host that does not cover rancher.example.com"
	policy := kube.RancherPolicy("rancher.example.com")
	policy.APIVersion, policy.Kind, policy.Name = "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "trial"
	text, err := json.Marshal(policy)
	require.NoError(t, err)
	both := saved(t, "# both\n"+string(text)+`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: trial}
spec: {policyName: trial, validationActions: [Deny]}
`)
	g.owner.can(t, "create", "-f", both)
	ingress := func(flag string) []string {
		return []string{"-n", "apps", "create", "ingress", "web", "--dry-run=server", flag}
	}
	require.NoError(t, scenario.Wait(g.ctx, time.Second, func() error {
		if _, err := g.member.kubectl.Run(g.ctx, ingress("--rule=rancher.example.com/v1-public=web:80")...); !strings.Contains(fmt.Sprint(err), refusal) {
			return fmt.Errorf("the policy is not in force: %w", err)
		}
		return nil
	}))
	for _, flag := range []string{"--rule=*.example.com/=web:80", "--rule=/=web:80", "--default-backend=web:80"} {
		g.member.cannot(t, refusal, ingress(flag)...)
	}
	g.member.can(t, ingress("--rule=shop.example.com/=web:80")...)
	g.owner.can(t, "delete", "-f", both)
}
