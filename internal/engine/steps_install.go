package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/release"
	"github.com/k3yard/k3yard/internal/remote"
)

// installOverSSH does for a machine without user data what cloud-init does for others.
func (r *runner) installOverSSH(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	_, err := r.exec(ctx, n, r.distribution.Reserve(n.MachineID))
	if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Status == node.Occupied {
		has := "has gained another installation of Kubernetes since it was checked"
		if r.distribution.Name == cluster.Kubeadm { // A host's checks do not mind a container runtime.
			has = "has a container runtime or a Kubernetes of its own"
		} else if strings.Contains(printedPath(exit.Output), "/cni/") {
			has = "has CNI plugins or networks of its own, which releasing it would delete"
		}
		return &blockedError{
			message: fmt.Sprintf("%s %s: %s exists.", n.Name, has, printedPath(exit.Output)),
			advice:  "k3yard has changed nothing there. Uninstall that and retry, or take the host out of the cluster.",
		}
	} else if err != nil {
		return err
	}
	if err := r.ensureRelease(ctx, c, n, n.Release); err != nil {
		return err
	}
	return r.reach(n, cluster.Installed)
}

// printedPath passes over sudo's warnings, which can come after a command's own output.
func printedPath(output string) string {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "/") {
			return strings.TrimSpace(line)
		}
	}
	return "a trace of it"
}

// requireOwner keeps k3yard from working on an installation that is not the one that it made.
func (r *runner) requireOwner(ctx context.Context, n cluster.Node) error {
	check, marked := r.distribution.CheckOwner(&n)
	if !marked {
		return nil
	}
	_, err := r.exec(ctx, n, check)
	if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Status == node.Occupied {
		return &blockedError{
			message: n.Name + " no longer has the " + r.distribution.Name.Title() + " that k3yard installed there.",
			advice:  "k3yard changes nothing on it. Replace the node, or take its host out of the cluster.",
		}
	}
	return err
}

func (r *runner) installedRelease(ctx context.Context, n cluster.Node) (cluster.Version, error) {
	output, err := r.exec(ctx, n, r.distribution.PrintInstalled(n.Role))
	if failedThere(err) {
		return "", nil // A binary that does not run is one to replace.
	}
	return node.ParseVersion(output), err
}

func (r *runner) ensureRelease(ctx context.Context, c *cluster.Cluster, n cluster.Node, wanted cluster.Version) error {
	if installed, err := r.installedRelease(ctx, n); err != nil || installed == wanted {
		return err
	}
	advice := "Retry. If the machine cannot download it, give the account a mirror, or have k3yard upload releases."
	if n.HasRun() {
		advice = visitAdvice
	}
	account := r.project.Account()
	supply := node.Supply{Mirror: account.Mirror, Upload: account.Upload, Plugin: c.Spec.Plugin(), Components: c.Spec.Kubernetes.Components}
	if err := r.write(ctx, n, supply.Files(&n, wanted)); err != nil {
		return err
	}
	if supply.Upload {
		if err := r.upload(ctx, n, wanted, supply.Plugin); err != nil {
			return err
		}
	}
	output, err := r.exec(ctx, n, supply.Install(&n, wanted))
	if strings.Contains(output, node.NoImages) {
		r.journal.add(cluster.LogWarning, fmt.Sprintf("%s for %s, so %s needs to reach their registries", node.NoImages, wanted, n.Name))
	}
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		return &blockedError{message: fmt.Sprintf("%s could not be installed on %s.", wanted.Titled(), c.ShortName(n.Name)), advice: advice, log: exit.Output}
	} else if err != nil {
		return err
	}
	return r.requireRelease(ctx, c, n, wanted, "Check the mirror. "+advice)
}

func (r *runner) requireRelease(ctx context.Context, c *cluster.Cluster, n cluster.Node, wanted cluster.Version, advice string) error {
	installed, err := r.installedRelease(ctx, n)
	if err == nil && installed != wanted {
		return &blockedError{message: fmt.Sprintf("%s has %s %q instead of %s.", c.ShortName(n.Name), r.distribution.Name.Title(), installed, wanted), advice: advice}
	}
	return err
}

func (r *runner) upload(ctx context.Context, n cluster.Node, version cluster.Version, plugin cluster.Plugin) error {
	bundle, err := r.engine.releases.Bundle(ctx, r.project.Releases(r.distribution.Name), version, n.Arch, plugin)
	if errors.Is(err, release.ErrAbsent) || errors.Is(err, release.ErrChecksum) {
		return &blockedError{message: fmt.Sprintf("k3yard could not %v.", err), advice: "Nothing of it was sent to a machine. Mend the mirror or choose another release, then retry."}
	} else if err != nil {
		return err
	}
	for _, artifact := range bundle {
		if err := r.send(ctx, n, artifact); err != nil {
			return fmt.Errorf("upload the %s: %w", artifact.Part, err)
		}
	}
	return nil
}

func (r *runner) send(ctx context.Context, n cluster.Node, artifact release.Artifact) error {
	conn, err := r.connect(ctx, n)
	if err != nil {
		return err
	}
	file, err := os.Open(artifact.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	receive := node.Receive(artifact)
	return conn.Stream(ctx, receive.Script, io.MultiReader(bytes.NewReader(receive.Input), file), io.Discard)
}
