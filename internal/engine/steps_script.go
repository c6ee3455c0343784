package engine

import (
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
	"github.com/k3yard/k3yard/internal/release"
)

const (
	// scriptTries allows for a download that fails once, or an RKE2 that exits once.
	scriptTries = 2
	// scriptWait bounds a question to a Windows machine, which the cloud's agent takes a while to fetch and to answer.
	scriptWait = 3 * time.Minute
)

var errNoSSH = &blockedError{message: "A Windows machine has no SSH.", advice: "Replace the machine."}

// byScript reports whether the step is one that would reach a Linux machine through SSH.
func byScript(step plan.Step) bool {
	return step.Node.OnWindows() && slices.Contains([]plan.Action{plan.EnableContainers, plan.Install, plan.Start, plan.Upgrade, plan.Reboot, plan.Restart}, step.Action)
}

func (r *runner) performByScript(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	switch n := step.Node; step.Action {
	case plan.EnableContainers:
		return r.enableContainers(ctx, c, n)
	case plan.Install:
		if err := r.installOnWindows(ctx, c, n, n.Release); err != nil {
			return err
		}
		return r.reach(n, cluster.Installed)
	case plan.Start:
		return r.joinWindows(ctx, c, step)
	}
	return r.visitWindows(ctx, c, step)
}

func (r *runner) windowsSetup(n *cluster.Node) *cloud.WindowsSetup {
	return &cloud.WindowsSetup{ComputerName: n.ComputerName(), User: cluster.WindowsUser, Password: r.secrets.WindowsPassword()}
}

// enableContainers lets the machine say whether it has restarted, so that a repeated attempt does not restart it again.
func (r *runner) enableContainers(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	for restarted := false; ; restarted = true {
		output, err := r.insistOn(ctx, c, n, node.EnableContainers(), "The Containers feature could not be switched on")
		switch {
		case err != nil:
			return err
		case !strings.Contains(output, node.RestartNeeded):
			return r.reach(n, cluster.Secured)
		case restarted:
			return errors.New("the machine has not restarted")
		}
		r.journal.add(cluster.LogInfo, "Restarting "+c.ShortName(n.Name)+" for the Containers feature")
		if err := r.restartWindows(ctx, n); err != nil {
			return err
		}
	}
}

func (r *runner) installOnWindows(ctx context.Context, c *cluster.Cluster, n cluster.Node, version cluster.Version) error {
	source := release.Locate(cluster.RKE2, r.project.Account().Mirror).Release(version)
	_, err := r.insistOn(ctx, c, n, node.InstallOnWindows(version, source), fmt.Sprintf("RKE2 %s could not be installed", version))
	return err
}

func (r *runner) joinWindows(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	if err := r.markConfigured(step, plan.SetupFor(c, &step.Node, step.Join)); err != nil {
		return err
	}
	if err := r.startOnWindows(ctx, c, step.Node, step); err != nil {
		return err
	}
	return r.reach(step.Node, cluster.Started)
}

func (r *runner) startOnWindows(ctx context.Context, c *cluster.Cluster, n cluster.Node, step plan.Step) error {
	values, err := r.secretValues(c)
	if err != nil {
		return err
	}
	files, err := node.Files(c, &n, r.secrets, step.Join, values)
	if err != nil {
		return err
	}
	script, err := node.StartOnWindows(files)
	if errors.Is(err, node.ErrTooLargeForWindows) {
		return &blockedError{message: fmt.Sprintf("%s cannot be configured: %v.", c.ShortName(n.Name), err), advice: "Shorten them in the spec."}
	} else if err != nil {
		return err
	}
	_, err = r.insistOn(ctx, c, n, script, "RKE2 does not come up")
	return err
}

// visitWindows is visit by script. It rotates no certificates, since a worker gets new ones at each start.
func (r *runner) visitWindows(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	c, err := r.beginVisit(ctx, c, step.Node)
	if err != nil {
		return err
	}
	n := *c.Node(step.Node.Name)
	if err := r.installOnWindows(ctx, c, n, n.Visit.Release); err != nil {
		return err
	}
	if err := r.rebootWindowsOnce(ctx, n); err != nil {
		return err
	}
	if err := r.startOnWindows(ctx, c, n, step); err != nil {
		return err
	}
	return r.endVisit(ctx, c, n, step)
}

func (r *runner) rebootWindowsOnce(ctx context.Context, n cluster.Node) error {
	if !n.Visit.Reboot {
		return nil
	}
	if now, err := r.examine(ctx, n); err != nil || now.BootID != n.Visit.BootID {
		return err
	}
	return r.restartWindows(ctx, n)
}

// insistOn blocks the step if a script keeps failing. Any other failure is the cloud's, and is left to the step's retries.
func (a access) insistOn(ctx context.Context, c *cluster.Cluster, n cluster.Node, script cloud.Script, trouble string) (string, error) {
	for try := 1; ; try++ {
		output, err := a.runScript(ctx, n, script)
		failed, ran := errors.AsType[*cloud.ScriptError](err)
		if !ran {
			return output, err
		}
		if try == scriptTries {
			advice := c.Spec.Can().Advice.Machine
			if n.Visit != nil {
				advice = visitAdvice
			}
			return "", &blockedError{message: fmt.Sprintf("%s on %s: %v.", trouble, c.ShortName(n.Name), failed), advice: advice, log: failed.Output}
		}
	}
}

// runScript gives its output the line ends of Linux, and takes out what PowerShell may quote of its command line.
func (a access) runScript(ctx context.Context, n cluster.Node, script cloud.Script) (string, error) {
	scripter, machine, err := a.scripterOf(n)
	if err != nil {
		return "", err
	}
	replacements := []string{"\r\n", "\n"}
	for _, secret := range script.Protected {
		replacements = append(replacements, secret.Value, "[secret]")
	}
	tidy := strings.NewReplacer(replacements...).Replace
	output, err := scripter.RunScript(ctx, machine, script)
	if failed, ran := errors.AsType[*cloud.ScriptError](err); ran {
		failed.Output = tidy(failed.Output)
	}
	return tidy(output), err
}

func (a access) restartWindows(ctx context.Context, n cluster.Node) error {
	scripter, machine, err := a.scripterOf(n)
	if err != nil {
		return err
	}
	return scripter.Restart(ctx, machine)
}

func (a access) scripterOf(n cluster.Node) (cloud.Scripter, cloud.Resource, error) {
	provider := a.project.Provider()
	scripter, able := provider.(cloud.Scripter)
	machine, listed := provider.Listing().Resources.Find(cloud.Ref{Kind: cloud.Machine, ID: n.MachineID})
	switch {
	case !able:
		return nil, machine, errors.New("the provider cannot run scripts")
	case !listed:
		return nil, machine, errors.New("the cloud does not list the machine")
	}
	return scripter, machine, nil
}

// ask puts a question to a node in the language of its system.
func (a access) ask(ctx context.Context, n cluster.Node, onLinux node.Command, onWindows cloud.Script) (string, error) {
	if n.OnWindows() {
		return a.runScript(ctx, n, onWindows)
	}
	return a.exec(ctx, n, onLinux)
}

// patienceWith is how long a node gets to answer a question.
func patienceWith(n cluster.Node) time.Duration {
	if n.OnWindows() {
		return scriptWait
	}
	return evidenceTimeout
}
