package engine

import (
	"context"
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
)

// fillUserData gives each group what its machines boot from.
func (r *runner) fillUserData(c *cluster.Cluster, a *addon.Autoscaling) (err error) {
	a.Groups = slices.Clone(a.Groups)
	for i := range a.Groups {
		group := &a.Groups[i]
		t := plan.TemplateFor(c, group.Pool, group.Join)
		if group.UserData, err = node.AutoscaledUserData(c, t.Group, t.Given, t.Join, r.project.Account().Mirror, t.Needs, r.secrets); err != nil {
			return err
		}
	}
	return nil
}

// followAutoscaler has the machines listed when Kubernetes shows that one has come or gone.
func (r *runner) followAutoscaler(c *cluster.Cluster, kube cluster.KubeState) {
	if trace := plan.AutoscaledTrace(c, kube); kube.Known && trace != r.autoscaled {
		r.autoscaled = trace
		r.project.expect(cloud.Machine)
	}
}

// adopt gives an autoscaled machine a host key of its own, and learns what it has set itself up with.
func (r *runner) adopt(ctx context.Context, n cluster.Node) error {
	if !n.Reached(cluster.Secured) {
		return r.secure(ctx, n)
	}
	var output string
	if err := poll(ctx, func() (err error) {
		output, err = r.exec(ctx, n, r.distribution.ReadGiven())
		return err
	}); err != nil {
		return err
	}
	given, err := node.ParseGiven(output)
	if err != nil {
		return err
	}
	_, err = r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) { plan.Adopted(n, given) })
	return err
}
