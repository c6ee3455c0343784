package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

func (r *runner) reach(n cluster.Node, milestone cluster.Milestone) error {
	_, err := r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) { n.Advance(milestone) })
	return err
}

// awaitSSH waits for a machine to answer. An unknown host key ends the attempt,
// so that people see it at once; the next attempt shows whether it lasts.
func (r *runner) awaitSSH(ctx context.Context, n cluster.Node) error {
	var answer error
	err := poll(ctx, func() error {
		if _, answer = r.connect(ctx, n); errors.Is(answer, remote.ErrHostKey) {
			return nil
		}
		return answer
	})
	return cmp.Or(err, answer)
}

// secure replaces the host key that was in the user data. Both keys are stored
// before the switch, and the first is forgotten only once the second has
// answered, so a crash at any point locks nobody out.
func (r *runner) secure(ctx context.Context, n cluster.Node) error {
	if err := r.awaitSSH(ctx, n); err != nil {
		return err
	}
	output, err := r.exec(ctx, n, node.MakeHostKey())
	if err != nil {
		return fmt.Errorf("make a host key: %w", err)
	}
	parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(output))
	if err != nil {
		return fmt.Errorf("read the new host key: %w", err)
	}
	next := pki.AuthorizedKey(parsed)
	if _, err := r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) {
		if !slices.Contains(n.HostKeys, next) {
			n.HostKeys = append(n.HostKeys, next)
		}
	}); err != nil {
		return err
	}
	if _, err := r.exec(ctx, n, node.SwitchHostKey()); err != nil {
		return fmt.Errorf("switch the host key: %w", err)
	}
	n.HostKeys = []string{next}
	if err := r.awaitSSH(ctx, n); err != nil {
		return err
	}
	_, err = r.updateNode(n.Name, func(_ *cluster.Cluster, stored *cluster.Node) {
		stored.HostKeys = n.HostKeys
		stored.Advance(cluster.Secured)
	})
	return err
}

// install checks what cloud-init has done. If that failed, the installer gets
// one more run, which is also what a person's retry comes to.
func (r *runner) install(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	name := c.ShortName(n.Name)
	if _, err := r.exec(ctx, n, node.AwaitCloudInit()); failedThere(err) {
		log, _ := r.exec(ctx, n, node.CloudInitLog())
		// With k3s in place, the failure was another of cloud-init's, and nothing here mends that.
		if _, err := r.exec(ctx, n, node.CheckInstallerFailed()); failedThere(err) {
			return &blockedError{message: "cloud-init failed on " + name + ".", advice: "Replace the machine.", log: log}
		}
		r.journal.add(cluster.LogWarning, "The "+r.distribution.Name.Title()+" installer failed on "+name+"; running it again")
	} else if err != nil {
		return err
	}
	_, err := r.exec(ctx, n, node.InstallAgain())
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		return &blockedError{
			message: fmt.Sprintf("%s could not be installed on %s (%s): %s.", r.distribution.Name.Title(), name, r.egressOf(n), exit.LastLine()),
			advice:  "Retry. If a download host refuses this address, replace the machine to get another, or use an account with a mirror.",
			log:     exit.Output,
		}
	} else if err != nil {
		return err
	}
	if err := r.requireRelease(ctx, c, n, n.Release, "Check the mirror, then replace the machine."); err != nil {
		return err
	}
	if err := awaitPrivateAddress(ctx, r.exec, name, n); err != nil {
		return err
	}
	return r.reach(n, cluster.Installed)
}

// egressOf is the address that the internet sees a node at.
func (r *runner) egressOf(n cluster.Node) netip.Addr {
	if nat := r.latest.Load().NAT; nat != nil {
		return nat.PublicIP
	}
	return n.PublicIP
}

// startK3s hands the node its secrets and configuration, and waits until k3s is up.
func (r *runner) startK3s(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	n := step.Node
	if step.Peer.IsValid() {
		if err := r.checkPath(ctx, c, n, step.Peer); err != nil {
			return err
		}
	}
	setup := plan.SetupFor(c, &n, step.Join)
	if err := r.clearTheWay(ctx, c, n, setup); err != nil {
		return err
	}
	if err := r.markConfigured(step, setup); err != nil {
		return err
	}
	if err := r.writeFiles(ctx, c, n, step.Join); err != nil {
		return err
	}
	if err := r.startService(ctx, n); err != nil {
		return err
	}
	_, err := r.updateNode(n.Name, func(c *cluster.Cluster, n *cluster.Node) {
		n.Advance(cluster.Started)
		c.Founded, n.Rejoining = true, false
	})
	return err
}

// markConfigured stores that the machine may hold secrets, before it is given any.
func (r *runner) markConfigured(step plan.Step, setup cluster.Setup) error {
	_, err := r.nodeChanges.update(func(c *cluster.Cluster) error {
		stored := c.Node(step.Node.Name)
		if stored == nil || stored.Discarded || stored.Reached(cluster.Started) || c.Deletion != nil || !c.MayStart(stored) || c.Founded != step.Join.IsValid() {
			return errOvertaken
		}
		stored.Milestone, stored.Setup = cluster.Configured, setup
		return nil
	})
	return err
}

// clearTheWay wipes what a restore has outdated, or stops a k3s that is still trying an earlier configuration.
func (r *runner) clearTheWay(ctx context.Context, c *cluster.Cluster, n cluster.Node, setup cluster.Setup) (err error) {
	switch {
	case n.Rejoining && !n.Reached(cluster.Configured):
		if _, err = r.exec(ctx, n, r.distribution.WipeEtcd()); err == nil {
			err = r.ensureRelease(ctx, c, n, n.Release)
		}
	case n.Reached(cluster.Configured) && n.Setup != setup:
		_, err = r.exec(ctx, n, r.distribution.Stop(n.Role))
	}
	return err
}

func (r *runner) writeFiles(ctx context.Context, c *cluster.Cluster, n cluster.Node, join netip.Addr) error {
	values, err := r.secretValues(c)
	if err != nil {
		return err
	}
	files, err := node.Files(c, &n, r.secrets, join, values)
	if err != nil {
		return err
	}
	return r.write(ctx, n, files)
}

func (r *runner) write(ctx context.Context, n cluster.Node, files []node.File) error {
	for _, file := range files {
		if _, err := r.exec(ctx, n, file.Write()); err != nil {
			return fmt.Errorf("write %s: %w", file.Path, err)
		}
	}
	return nil
}

func (r *runner) startService(ctx context.Context, n cluster.Node) error {
	_, err := r.exec(ctx, n, r.distribution.Start(n.Role))
	if failedThere(err) {
		log, _ := r.exec(ctx, n, r.distribution.ServiceLog(n.Role))
		return fmt.Errorf("%s exited: %s", r.distribution.Name.Title(), node.LastWords(log))
	}
	return err
}

func (r *runner) setSSHKeys(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	if _, err := r.exec(ctx, n, node.AuthorizeKeys(&c.Spec, r.secrets)); err != nil {
		return err
	}
	_, err := r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) { n.KeysDigest = c.Spec.KeysDigest() })
	return err
}
