package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

const (
	// joinWait ends a start that hangs, as one does whose token expired just after it was tried.
	joinWait = 4 * time.Minute
	// leaveWait bounds each part of leaving but the drain. A control plane that is gone must not keep machines billing.
	leaveWait = 30 * time.Second
)

// join is startK3s for a worker of an external control plane.
func (r *runner) join(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	if err := r.requireWelcome(ctx, c, n); err != nil {
		return err
	}
	setup := plan.SetupFor(c, &n, n.Setup.Join)
	if err := r.clearTheWay(ctx, c, n, setup); err != nil {
		return err
	}
	if _, err := r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) { n.Advance(cluster.Configured); n.Setup = setup }); err != nil {
		return err
	}
	if err := r.writeFiles(ctx, c, n, setup.Join); err != nil {
		return err
	}
	joinCtx, cancel := context.WithTimeout(ctx, joinWait)
	defer cancel()
	if _, err := r.exec(joinCtx, n, r.distribution.Join(&n)); err != nil {
		return r.explainJoin(ctx, c, n, err)
	}
	if err := r.awaitAnswer(ctx, c, n); err != nil {
		return err
	}
	return r.reach(n, cluster.Started)
}

func (r *runner) explainJoin(ctx context.Context, c *cluster.Cluster, n cluster.Node, failure error) error {
	if refusal := r.requireWelcome(ctx, c, n); final(refusal) {
		return refusal
	}
	exit, exited := errors.AsType[*remote.ExitError](failure)
	if !exited {
		return failure
	}
	log, _ := r.exec(ctx, n, r.distribution.ServiceLog(n.Role))
	if r.distribution.Name != cluster.Kubeadm {
		return fmt.Errorf("%s exited: %s", r.distribution.Name.Title(), node.LastWords(log))
	}
	// kubeadm has done its own waiting and retrying.
	return &blockedError{message: "kubeadm could not join " + c.ShortName(n.Name) + ".", advice: c.Spec.Can().Advice.Machine, log: log + "\n" + exit.Output}
}

// requireWelcome tries the CA and the token from the worker itself, before either is put there. An agent would try a bad one for ever.
func (r *runner) requireWelcome(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	if _, err := r.exec(ctx, n, r.distribution.CheckAdmitted(&n)); !failedThere(err) {
		return err
	}
	values, err := r.secretValues(c)
	if err != nil {
		return err
	}
	token, err := node.JoinToken(&c.Spec, values)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	address := c.Spec.JoinAddress()
	switch err := kube.TryToken(ctx, &c.Spec, token, r.dialFrom(n)); {
	case errors.Is(err, kube.ErrTokenRefused):
		return &blockedError{
			message: "The control plane refuses the join token: it has expired, or is wrong.", offer: cluster.RenewToken,
			advice: fmt.Sprintf("Get a new token from whoever runs the control plane, and make it the value of secret %s. The work then goes on, and no worker that has joined restarts.",
				c.Spec.ControlPlane.External.TokenSecret),
		}
	case errors.Is(err, kube.ErrOtherCA), errors.Is(err, kube.ErrOtherName):
		return &blockedError{
			message: fmt.Sprintf("k3yard does not trust what answers at %s: %v. The token was not sent.", address, err),
			advice:  "Check the endpoint and the CA under " + cluster.ExternalPath + " with whoever runs the control plane.",
		}
	case err != nil:
		return fmt.Errorf("reach the control plane at %s from the worker: %w", address, err)
	}
	if c.Spec.Blind() {
		return nil
	}
	client, err := r.kube.awaitClient(ctx)
	if err != nil {
		return err
	}
	if err := requireFreeName(ctx, client, c, n); err != nil {
		return err
	}
	return requireNoLead(ctx, client, c, n)
}

// requireFreeName keeps a kubelet from taking over someone else's Node, with its pods.
func requireFreeName(ctx context.Context, client *kube.Client, c *cluster.Cluster, n cluster.Node) error {
	taken, err := client.HasStranger(ctx, n.Name, c.ID)
	if taken {
		return &blockedError{
			message: fmt.Sprintf("The control plane already has a Node named %s, which is not this cluster's.", n.Name),
			advice:  "If it is left over, have it deleted and retry. Otherwise replace the worker, and give an existing host another nodeName.",
		}
	}
	return err
}

// requireNoLead keeps a kubelet from being newer than the API server.
func requireNoLead(ctx context.Context, client *kube.Client, c *cluster.Cluster, n cluster.Node) error {
	minor, err := client.Minor(ctx)
	if err == nil && n.Release.Minor() > minor {
		return &blockedError{
			message: fmt.Sprintf("The control plane runs Kubernetes 1.%d, and %s would be newer, at %s.", minor, c.ShortName(n.Name), n.Release),
			advice:  "Retry once the control plane has been upgraded, or delete this cluster and create it with that release.",
		}
	}
	return err
}

// leave takes the workers of a cluster that is being deleted out of their control plane, as far as that lets it.
func (r *runner) leave(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	outcome := cluster.LeftCleanly
	if err := r.withdrawNodes(ctx, c, step.Timeout); errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	} else if err != nil {
		outcome = cluster.LeftBehind
		r.journal.add(cluster.LogWarning, fmt.Sprintf("The Nodes stay in the control plane: %v", err))
	}
	_, err := r.update(func(c *cluster.Cluster) error {
		c.Deletion.Leaving = outcome
		return nil
	})
	return err
}

func (r *runner) withdrawNodes(ctx context.Context, c *cluster.Cluster, drainLimit time.Duration) error {
	var names []string
	err := r.insist(ctx, leaveWait, func(ctx context.Context, client *kube.Client) (err error) {
		names, err = client.MemberNames(ctx, c.ID)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.insist(ctx, drainLimit, func(ctx context.Context, client *kube.Client) error { return evictAll(ctx, client, names) }); err != nil {
		r.journal.add(cluster.LogWarning, fmt.Sprintf("Not every pod could be evicted: %v", err))
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	r.stopWorkers(ctx, c)
	return r.insist(ctx, leaveWait, func(ctx context.Context, client *kube.Client) (err error) {
		for _, name := range names {
			err = errors.Join(err, client.RemoveNode(ctx, name))
		}
		return err
	})
}

// insist repeats a call to Kubernetes for a while.
func (r *runner) insist(ctx context.Context, limit time.Duration, call func(context.Context, *kube.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return poll(ctx, func() error {
		client, err := r.kube.awaitClient(ctx)
		if err != nil {
			return err
		}
		return call(ctx, client)
	})
}

// evictAll cordons every node first, so that no pod is moved twice. It does not wait for pods that no eviction would remove.
func evictAll(ctx context.Context, client *kube.Client, names []string) (err error) {
	for _, name := range names {
		if err := client.Hold(ctx, name); err != nil {
			return err
		}
	}
	for _, name := range names {
		failure := client.Drain(ctx, name, false)
		stuck, ok := errors.AsType[*kube.DrainError](failure)
		if !ok || slices.ContainsFunc(stuck.Obstacles, func(o kube.Obstacle) bool { return o.Kind != kube.NoController }) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// stopWorkers keeps them from registering again. One that does not answer cannot do that either.
func (r *runner) stopWorkers(ctx context.Context, c *cluster.Cluster) {
	own := r.apart()
	defer own.ssh.Close()
	ctx, cancel := context.WithTimeout(ctx, leaveWait)
	defer cancel()
	var stopping sync.WaitGroup
	for _, n := range c.Nodes {
		if !n.HasRun() || n.Gone || n.Phase == cluster.NodeMissing {
			continue
		}
		stopping.Go(func() {
			if check, marked := own.distribution.CheckOwner(&n); marked {
				if _, err := own.exec(ctx, n, check); err != nil {
					return
				}
			}
			_, _ = own.exec(ctx, n, own.distribution.Stop(n.Role))
		})
	}
	stopping.Wait()
}

// externalAdvice is empty where an external control plane makes no difference.
func externalAdvice(c *cluster.Cluster, step plan.Step) string {
	switch {
	case !c.Spec.External():
	case step.Action == plan.Join:
		return "Check that the control plane is up, and that its firewall lets the worker reach " + c.Spec.JoinAddress() + ". Then retry."
	case step.Action == plan.AwaitNode && !c.Spec.Blind() && !step.Node.Reached(cluster.Joined):
		return "A worker is Ready once the control plane's pod network runs on it. Ask whoever runs that; the cluster then goes on."
	case step.Action == plan.AwaitKubernetes:
		return fmt.Sprintf("Check that the control plane is up, and that secret %s holds a kubeconfig that is still valid and may read Nodes and PersistentVolumes.",
			c.Spec.ControlPlane.External.KubeconfigSecret)
	}
	return ""
}

// secretParts are the texts in a secret's value that no log may show. The other words of a kubeconfig are everywhere.
func secretParts(spec *cluster.Spec, name cluster.SecretName, value string) (parts []string, known bool) {
	switch e := spec.ControlPlane.External; {
	case e == nil:
	case name == e.TokenSecret:
		token, _ := spec.ReadJoinToken(value)
		return []string{value, token.Secret}, true
	case name == e.KubeconfigSecret:
		credentials, _ := e.ReadKubeconfig(value)
		return []string{value, credentials.Token}, true
	}
	return nil, false
}
