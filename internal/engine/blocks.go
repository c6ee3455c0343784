package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

const (
	evidenceTimeout = 15 * time.Second
	maxLogLines     = 25
	maxLineBytes    = 500
)

// blockedError is a failure that repeating cannot mend, in words for people.
type blockedError struct {
	message, advice string
	log             string
	offer           cluster.Remedy
}

func (e *blockedError) Error() string { return e.message }

type remedy struct {
	cause  error
	advice string
}

// remedies covers the cloud's answers that repeating cannot change.
var remedies = []remedy{
	{cloud.ErrFamilyLimit, "Add a type of another family to the spec, or ask the provider to raise that quota, and retry."},
	{cloud.ErrLimit, "Ask the provider to raise that limit, or free some of it, and retry. You can also make the pools smaller, or delete the cluster."},
	{cloud.ErrCredentials, "Give the cloud account a token that may read and write."},
	{cloud.ErrProtected, "Lift the protection at the provider, then retry."},
	{cloud.ErrNameTaken, "k3yard leaves that resource alone. Rename it if the provider allows that, or else delete it, and retry."},
	{cloud.ErrRefused, "Edit the spec, or delete the cluster."},
}

func remedyFor(err error) string {
	if i := slices.IndexFunc(remedies, func(r remedy) bool { return errors.Is(err, r.cause) }); i >= 0 {
		return remedies[i].advice
	}
	return ""
}

func final(err error) bool {
	_, blocked := errors.AsType[*blockedError](err)
	_, stuck := errors.AsType[*cloud.StuckError](err)
	return blocked || stuck || remedyFor(err) != ""
}

// explain says what happened and what to do, with the node's or the job's own last words.
func (r *runner) explain(ctx context.Context, c *cluster.Cluster, step plan.Step, err error) *cluster.Block {
	ctx, cancel := context.WithTimeout(ctx, patienceWith(step.Node))
	defer cancel()
	blocked, ok := errors.AsType[*blockedError](err)
	if stuck, said := errors.AsType[*cloud.StuckError](err); said {
		blocked = &blockedError{message: stuck.Message, advice: stuck.Advice, log: stuck.Log}
	} else if !ok {
		if step.Action == plan.AwaitKubernetes {
			err = cmp.Or(r.kube.state().Err, err)
		}
		blocked = &blockedError{message: failure(step, err), advice: cmp.Or(remedyFor(err), rancherAdvice(step, err), advice(c, step, err)), log: r.evidence(ctx, step)}
		if step.Action == plan.AwaitKubernetes && c.SettledGeneration > 0 && !c.Spec.External() || c.Restore.Underway() {
			blocked.offer = cluster.Recover
		}
	}
	if step.Action == plan.Release {
		blocked.offer = cluster.ForgetHost
	}
	return &cluster.Block{
		Step: step.Title(), Node: step.Node.Name, LockedOut: errors.Is(err, cloud.ErrCredentials),
		Message: r.redact(blocked.message), Advice: blocked.advice, Offer: blocked.offer, Log: lastLines(r.redact(blocked.log)),
	}
}

func failure(step plan.Step, err error) string {
	if final(err) || step.Action != plan.Secure && turnedAway(err) || errors.Is(err, cloud.ErrUnreachable) {
		return fmt.Sprintf("%s failed: %v.", step.Title(), err)
	}
	message := fmt.Sprintf("%s did not succeed within %.0f minutes", step.Title(), step.Deadline().Minutes())
	if err == context.DeadlineExceeded { //nolint:errorlint // A wrapped one says what timed out.
		return message + "."
	}
	return fmt.Sprintf("%s: %v.", message, err)
}

func advice(c *cluster.Cluster, step plan.Step, err error) string {
	switch {
	case errors.Is(err, remote.ErrHostKey):
		return c.Spec.Can().Advice.HostKey
	case step.Action != plan.Secure && turnedAway(err):
		return c.Spec.Can().Advice.SignIn
	case externalAdvice(c, step) != "":
		return externalAdvice(c, step)
	case step.Action == plan.Release:
		return c.Spec.Distribution().Reword("Bring the host back, or forget it. k3s then stays there, and the host is marked as not cleaned.")
	case step.Action == plan.Secure && !cluster.Open(c.Spec.Network.Allow.SSH):
		return "Check that k3yard's own public address is in the SSH allow-list; an edit reaches the firewall without SSH. Otherwise replace the machine."
	case step.Action == plan.AwaitBalancer:
		return "Attach it to the cluster's network in " + c.Spec.Can().Console + ", or delete it there and k3yard makes another."
	case step.Action == plan.AwaitNode && plan.AwaitsOwnCNI(c):
		return "No node is Ready until your CNI runs. Add it under addons, or install it with a kubeconfig; the cluster then goes on."
	case step.Action == plan.AwaitIngress:
		return "The cloud controller makes it, and the cluster goes on once it has. The events of Traefik's Service say why it has not; the project may be at its limit."
	case step.Action == plan.AwaitAutoscaler:
		return "The autoscaler keeps trying, and its pod's log says why it fails. If the type is sold out, choose another or lower the pool's min."
	case step.Action == plan.Adopt:
		return "k3yard keeps trying, and cannot upgrade the node until then. The autoscaler deletes a machine that does not join."
	case step.Action == plan.AwaitAddon:
		return "Its job keeps trying, and the cluster goes on once it succeeds. Check that the nodes can reach the chart and its images."
	case step.Action == plan.AwaitAddonGone:
		return "The cluster goes on once the job that uninstalls it has run. Check that a node can take that job."
	case step.Action == plan.StopServer:
		return "Retry, or start the restore again and give this server up."
	case step.Action == plan.Safeguard:
		return "The change waits for this snapshot. See that the servers have disk space, then retry."
	case step.Node.Visit != nil:
		return visitAdvice
	case c.Deletion != nil:
		return "Look at it in " + c.Spec.Can().Console + ", then retry."
	case c.Restore.Underway():
		return otherSnapshotAdvice
	case step.Node.Name != "" && !step.Node.Leaving():
		return c.Spec.Can().Advice.Machine
	case step.Action == plan.AwaitKubernetes && c.SettledGeneration > 0:
		return "See the recovery guide for what the servers say."
	case c.SettledGeneration > 0:
		return "Retry when the cause is mended."
	}
	return "Retry, or delete the cluster."
}

func (r *runner) evidence(ctx context.Context, step plan.Step) string {
	var log string
	switch step.Action {
	case plan.Install:
		log, _ = r.exec(ctx, step.Node, node.CloudInitLog())
	case plan.Start, plan.Join, plan.AwaitNode, plan.Upgrade, plan.Reboot, plan.Restart, plan.AwaitHealth, plan.Revive:
		log, _ = r.ask(ctx, step.Node, r.distribution.ServiceLog(step.Node.Role), node.WindowsLog(maxLogLines))
	case plan.AwaitAddon, plan.AwaitAddonGone:
		if client, err := r.kube.awaitClient(ctx); err == nil {
			log, _ = client.ChartLog(ctx, step.Chart.Addon, maxLogLines)
		}
	}
	return log
}

func lastLines(log string) []string {
	lines := strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(0, len(lines)-maxLogLines):]
	for i, line := range lines {
		lines[i] = strings.ToValidUTF8(line[:min(len(line), maxLineBytes)], "")
	}
	return lines
}
