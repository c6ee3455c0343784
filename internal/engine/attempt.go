package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

const (
	// shortestAttempt is granted even to an attempt that begins near its deadline.
	shortestAttempt = 30 * time.Second
	// mostFruitless attempts may succeed past the deadline without the step going away.
	mostFruitless = 10
	// mostRefusals attempts may be turned away, or find no host to release, before a person is asked.
	mostRefusals = 3
	// knockAgainAfter keeps a host that comes back from running on with what it should have lost.
	knockAgainAfter = time.Minute
	pollEvery       = 500 * time.Millisecond
)

var errNoEffect = errors.New("it keeps being undone")

// attempt runs a step once, and sorts its end into done, retry, waiting or blocked.
func (r *runner) attempt(ctx context.Context, j job, c *cluster.Cluster) outcome {
	runCtx, cancel := context.WithTimeout(ctx, max(time.Until(j.deadline), shortestAttempt))
	err := r.perform(runCtx, c, j.step)
	cancel()

	overdue := !time.Now().Before(j.deadline)
	if err == nil && overdue && j.attempts > mostFruitless {
		err = errNoEffect
	}
	throttled, isThrottled := errors.AsType[*cloud.ThrottledError](err)
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, errOvertaken):
		return outcome{job: j}
	case isThrottled:
		return outcome{job: j, trouble: throttled.Error(), resumeAt: throttled.Until}
	case overdue || final(err) || hopeless(j, err):
		r.haltVisits(j.step)
		blocked := outcome{job: j, block: r.explain(ctx, c, j.step, err)}
		if errors.Is(err, cloud.ErrUnreachable) || j.step.Action == plan.Adopt || j.step.Action == plan.AwaitIngress || j.step.AwaitsRancher() {
			blocked.resumeAt = time.Now().Add(knockAgainAfter)
		}
		return blocked
	}
	return outcome{job: j, trouble: r.redact(fmt.Sprintf("%v; trying again", err))}
}

// hopeless ends the waiting for a machine that is up, which is any but one that has yet to be secured.
func hopeless(j job, err error) bool {
	return j.step.Action != plan.Secure && (errors.Is(err, remote.ErrHostKey) || j.attempts >= mostRefusals && (turnedAway(err) || errors.Is(err, cloud.ErrUnreachable)))
}

// perform carries a step out. Each is safe to repeat and to interrupt.
func (r *runner) perform(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	if byScript(step) {
		return r.performByScript(ctx, c, step)
	}
	if step.ChangesK3s() {
		// A reset is for a machine that may not answer.
		if err := r.requireOwner(ctx, step.Node); final(err) || err != nil && step.Action != plan.Reset {
			return err
		}
	}
	provider := r.project.Provider()
	switch step.Action {
	case plan.AwaitCloud:
		return r.awaitCloud(ctx)
	case plan.ReportMissing:
		return r.confirmMissing(ctx, step)
	case plan.SeekExisting:
		return r.seekExisting(ctx, step)
	case plan.ReportRouteTaken:
		return r.reportRouteTaken(ctx, step)
	case plan.AddNodes:
		return r.addNodes(ctx, c)
	case plan.CreateNetwork, plan.CreateFirewall, plan.SetRules, plan.ApplyFirewall, plan.CreateSSHKey, plan.CreatePlacementGroup, plan.CreateBalancer, plan.MendBalancer,
		plan.AddRoute, plan.DeleteRoute, plan.Attach:
		return r.build(ctx, c, step)
	case plan.Claim:
		return r.claim(ctx, c, step.Node)
	case plan.CreateMachine:
		return r.createMachine(ctx, step.Node.Name)
	case plan.PowerOn:
		return provider.PowerOn(ctx, step.Resource)
	case plan.ReplaceLost:
		return r.replaceLost(ctx, step.Node)
	case plan.Secure:
		return r.secure(ctx, step.Node)
	case plan.Install:
		return r.install(ctx, c, step.Node)
	case plan.InstallOverSSH:
		return r.installOverSSH(ctx, c, step.Node)
	case plan.PrepareNAT:
		return r.prepareNAT(ctx, c, step.Node)
	case plan.Provide, plan.RunBefore, plan.RunAfter:
		return r.prepare(ctx, c, step)
	case plan.AwaitIngress:
		return r.awaitListed(ctx, cloud.Balancer)
	case plan.SetSSHKeys:
		return r.setSSHKeys(ctx, c, step.Node)
	case plan.Start:
		return r.startK3s(ctx, c, step)
	case plan.Join:
		return r.join(ctx, c, step.Node)
	case plan.Leave:
		return r.leave(ctx, c, step)
	case plan.ApplyAddon, plan.ReportAddonFailed, plan.RemoveAddon:
		return r.performOnAddon(ctx, c, step)
	case plan.SetMetadata, plan.RemoveNode, plan.SetRoles, plan.OpenNamespace, plan.CloseNamespace, plan.GrantAccess, plan.RevokeAccess,
		plan.Cordon, plan.Uncordon:
		return r.performInKube(ctx, step)
	case plan.ReportRancherNameless, plan.SetUpRancher, plan.AwaitRancher, plan.Register, plan.AwaitRancherAgent, plan.CheckRegistration, plan.Deregister:
		return r.performOnRancher(ctx, c, step)
	case plan.DropNode:
		return r.dropNode(ctx, step.Node)
	case plan.Delete, plan.Release:
		return provider.Delete(ctx, step.Resource)
	case plan.Recount:
		return r.recount(ctx)
	case plan.Finish:
		return r.finish(ctx)
	case plan.AwaitBalancer, plan.AwaitMachine, plan.AwaitKubernetes, plan.AwaitNode, plan.AwaitAddon, plan.AwaitAddonGone, plan.AwaitGone, plan.AwaitHealth, plan.AwaitSeed,
		plan.AwaitAutoscaler:
		<-ctx.Done()
		return ctx.Err()
	}
	return r.performUpkeep(ctx, c, step)
}

// performUpkeep carries out the steps that only a running cluster has.
func (r *runner) performUpkeep(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	switch step.Action {
	case plan.ConfirmLost:
		return r.confirmLost(ctx, step.Node)
	case plan.Reset:
		return r.reset(ctx, step)
	case plan.AskConsent:
		return askConsent(c, step.Node)
	case plan.Drain:
		return r.drain(ctx, c, step)
	case plan.RemoveMember:
		return r.removeMember(ctx, c, step.Node)
	case plan.Upgrade, plan.Reboot, plan.Restart:
		return r.visit(ctx, c, step)
	case plan.CheckUp:
		return r.checkUp(ctx, step.Node)
	case plan.Adopt:
		return r.adopt(ctx, step.Node)
	case plan.SeekPatch:
		return r.seekPatch(ctx)
	case plan.Safeguard, plan.TakeSnapshot, plan.StoreSnapshot, plan.DeleteSnapshot:
		return r.onSnapshot(ctx, c, step)
	case plan.ReportSeedLost:
		return errSeedLost
	case plan.FetchSnapshot:
		return r.fetchSnapshot(ctx, c, step)
	case plan.StopServer:
		return r.stopServer(ctx, step)
	case plan.ResetEtcd:
		return r.resetEtcd(ctx, step)
	case plan.Revive:
		return r.revive(ctx, c, step)
	}
	return fmt.Errorf("unknown action %d", step.Action)
}

func (r *runner) performInKube(ctx context.Context, step plan.Step) error {
	client, err := r.kube.awaitClient(ctx)
	if err != nil {
		return err
	}
	switch step.Action {
	case plan.SetMetadata:
		return client.SetMetadata(ctx, step.Node.Name, step.Metadata)
	case plan.RemoveNode:
		return client.RemoveNode(ctx, step.Node.Name)
	case plan.Cordon:
		return client.Hold(ctx, step.Node.Name)
	case plan.Uncordon:
		return client.Release(ctx, step.Node.Name)
	case plan.SetRoles:
		return client.SetRoles(ctx)
	case plan.OpenNamespace:
		return client.OpenNamespace(ctx, step.Subject)
	case plan.CloseNamespace:
		return client.CloseNamespace(ctx, step.Subject)
	case plan.GrantAccess:
		return client.Grant(ctx, step.Subject)
	default:
		return client.Revoke(ctx, step.Subject)
	}
}

// poll repeats a check for something that is expected to take a while. When time
// runs out, it returns the last failure that was not the deadline's own doing.
func poll(ctx context.Context, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil || final(err) {
			return err
		}
		if ctx.Err() == nil || last == nil {
			last = err
		}
		if !sleep(ctx, pollEvery) {
			return last
		}
	}
}

// sleep is false if ctx ends first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
