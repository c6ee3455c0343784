package node

import (
	"fmt"
	"maps"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// JoinToken opens the token for an external control plane.
func JoinToken(spec *cluster.Spec, values cluster.SecretValues) (cluster.JoinToken, error) {
	name := spec.ControlPlane.External.TokenSecret
	token, err := spec.ReadJoinToken(values[name])
	if err != nil {
		return token, fmt.Errorf("secret %s %w", name, err)
	}
	return token, nil
}

// joinExternal points an agent at someone else's control plane, with the CA pinned.
func (config *nodeConfig) joinExternal(c *cluster.Cluster, n *cluster.Node, values cluster.SecretValues) error {
	token, err := JoinToken(&c.Spec, values)
	config.Server, config.Token = "https://"+c.Spec.JoinAddress(), token.Pinned(c.Spec.ControlPlane.External)
	config.NodeLabels = registeredLabels(c, n)
	return err
}

// registeredLabels are those that a worker brings along: the one by which k3yard knows it, and its pool's if k3yard cannot set them later.
func registeredLabels(c *cluster.Cluster, n *cluster.Node) []string {
	labels := []string{cluster.MemberLabel + "=" + c.ID}
	if group, ok := c.Spec.GroupOf(n); ok && c.Spec.Blind() {
		labels = append(labels, cluster.OwnPrefix+"pool="+n.Pool)
		for _, key := range slices.Sorted(maps.Keys(group.Labels)) {
			labels = append(labels, key+"="+group.Labels[key])
		}
	}
	return labels
}

// CheckAdmitted succeeds if a worker has its own certificate, and so needs the token no more.
// k3s and RKE2 accept that certificate only once the Node exists, which takes a kubelet.
func (d Distribution) CheckAdmitted(n *cluster.Node) Command {
	if d.Name == cluster.Kubeadm {
		return Command{Script: `[ -e ` + stateDir + `/joined ]`}
	}
	return Command{Script: `[ -e ` + d.agentDir() + `/client-kubelet.crt ] && { ` + CheckKubelet(n).Script + `; } >/dev/null 2>&1`}
}

// Join is a worker's first start with an external control plane. An agent that still tries an earlier token is stopped first.
func (d Distribution) Join(n *cluster.Node) Command {
	if d.Name == cluster.Kubeadm {
		return Command{Script: `status=0
` + alone + `sh ` + joinScriptPath + ` >` + lastOutput + ` 2>&1 </dev/null || status=$?
cat ` + lastOutput + `
exit "$status"`}
	}
	return Command{Script: d.CheckAdmitted(n).Script + ` || systemctl stop ` + d.AgentUnit + "\n" + d.Start(cluster.RoleWorker).Script}
}
