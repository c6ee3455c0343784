package hosts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts/checks"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/remote"
)

// ErrNothingToClean refuses to clean a host that no cluster has given up.
var ErrNothingToClean = errors.New("the host is not marked as not cleaned")

// Delete uninstalls what k3yard has put on a lent host, checks the host and gives it back.
func (p *Provider) Delete(ctx context.Context, r cloud.Resource) error {
	h, err := p.lentAs(r.ID)
	if h == nil {
		return err
	}
	lease := *h.Lease
	lease.KeepVolumes = r.KeepData
	return p.undo(ctx, h, &lease)
}

// Clean uninstalls Kubernetes from a host that was forgotten, checks the host and returns it. The local volumes go
// too, unless their cluster was to keep them. It fails with ErrNothingToClean, or with a *cloud.StuckError
// if the host cannot be entered or cleaned; the host then stays marked.
func (p *Provider) Clean(ctx context.Context, name string) (*inventory.Host, error) {
	h, err := p.store.Host(p.account, name)
	if err != nil {
		return nil, err
	}
	if h.Unclean == nil || h.Lease != nil {
		return nil, ErrNothingToClean
	}
	err = p.undo(ctx, h, h.Unclean)
	if shut, ok := errors.AsType[*entryError](err); ok {
		return nil, &cloud.StuckError{Message: name + " could not be cleaned. " + shut.finding.Detail, Advice: shut.finding.Fix}
	} else if err != nil {
		return nil, err
	}
	return p.store.Host(p.account, name)
}

// entryError is a host that could not be entered, with the check that says why.
type entryError struct {
	cause   error
	finding inventory.Finding
}

func (e *entryError) Error() string { return checks.Printable(e.cause.Error()) }

func (e *entryError) Unwrap() error { return e.cause }

// undo ends a lease, present or forgotten. The report is stored with its end, so that the host is free at once.
func (p *Provider) undo(ctx context.Context, h *inventory.Host, lease *inventory.Lease) error {
	v, err := p.enter(ctx, h, remote.Connect)
	if err != nil {
		return err
	}
	defer v.leave()
	if v.conn == nil {
		// The report shows a changed key to whoever may confirm it. The refusal stands without it.
		_, _ = p.record(ctx, v)
		findings := v.Findings(h)
		return &entryError{cause: v.refusal(), finding: findings[len(findings)-1]}
	}
	if err := uninstall(ctx, v, lease); err != nil {
		return err
	}
	free := *h
	free.Lease, free.Unclean = nil, nil
	v.began = time.Now().UTC() // What a check saw during the uninstall is older than this.
	v.examine(ctx, &free)
	_, err = p.changeLease(h.Name, func(h *inventory.Host, all []*inventory.Host) error {
		if ctx.Err() == nil {
			v.writeTo(h, all)
		}
		if leaseID(h.Lease) == lease.ID {
			h.Lease = nil
		}
		if leaseID(h.Unclean) == lease.ID {
			h.Unclean = nil
		}
		return nil
	})
	return err
}

func uninstall(ctx context.Context, v *visit, lease *inventory.Lease) error {
	keepAs := ""
	if lease.KeepVolumes {
		keepAs = lease.ClusterID + "-" + lease.Node
	}
	command := node.Of(lease.Distribution).Uninstall(lease.ID, keepAs)
	_, err := v.conn.Run(ctx, command.Script, command.Input)
	if exit, ran := errors.AsType[*remote.ExitError](err); ran {
		// An earlier attempt that ends meanwhile takes this one's lock away with the rest.
		if _, err := v.conn.Run(ctx, node.CheckUninstalled().Script, nil); err == nil {
			return nil
		}
		return &cloud.StuckError{
			Message: fmt.Sprintf("%s could not be uninstalled from %s: %s.", lease.Distribution.Title(), v.host.Name, checks.Printable(exit.Error())),
			Advice:  "Mend that on the host, then try again.", Log: exit.Output,
		}
	} else if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", cloud.ErrUnreachable, err)
	}
	return err
}

// Forget gives up a lease without touching its host, which is marked as not cleaned.
// A lease that has ended counts as forgotten.
func (p *Provider) Forget(machineID string) error {
	h, err := p.lentAs(machineID)
	if h == nil {
		return err
	}
	c, err := p.clusterOf(h.Lease)
	if err != nil {
		return err
	}
	_, err = p.changeLease(h.Name, func(h *inventory.Host, _ []*inventory.Host) error {
		if leaseID(h.Lease) == machineID {
			h.Unclean, h.Lease = h.Lease, nil
			h.Unclean.KeepVolumes = keepsVolumes(c, h.Unclean.Node)
		}
		return nil
	})
	return err
}

// keepsVolumes is false only where a person has agreed to lose them.
func keepsVolumes(c *cluster.Cluster, nodeName string) bool {
	if c == nil {
		return true
	}
	n := c.Node(nodeName)
	return c.Deletion != nil && c.Deletion.Volumes != cluster.DeleteVolumes && (n == nil || !n.Discarded)
}
