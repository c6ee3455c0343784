package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// DeleteOptions are the flags of delete.
type DeleteOptions struct {
	Volumes cluster.VolumeChoice
	Consent Consent
	Waiting Waiting
}

// Delete deletes a cluster. A person who has not chosen what becomes of its volumes is asked.
func (c *Console) Delete(ctx context.Context, name string, o DeleteOptions) error {
	current, err := c.api.Cluster(ctx, name)
	if err != nil {
		return err
	} else if current.Spec.Protect {
		return failf(Conflict, "%s is protected. Apply its spec with protect: false first.", name)
	}
	loss := fmt.Sprintf("This deletes %s of team %s, with its %s and all that runs there.", name, current.Spec.Team, cluster.Count(len(current.Status.Nodes), "node"))
	switch o.Volumes {
	case cluster.KeepVolumes:
		loss += " Its volumes are kept."
	case cluster.DeleteVolumes:
		loss += " Its volumes are deleted too."
	}
	if err := c.confirmByName(ctx, o.Consent, loss, current); err != nil {
		return err
	}
	err = c.api.Delete(ctx, name, o.Volumes)
	if refusal, ok := errors.AsType[*client.Refusal](err); ok && o.Volumes == "" {
		if at := slices.IndexFunc(refusal.Problems, func(p cluster.Problem) bool { return p.Location == "volumes" }); at >= 0 {
			err = c.deleteWithVolumes(ctx, current, o.Consent, refusal.Problems[at].Message)
		}
	}
	if err != nil {
		return err
	}
	c.sayf("Deleting %s.", name)
	return c.wait(ctx, o.Waiting, func(ctx context.Context) error { return c.untilGone(ctx, current) })
}

func (c *Console) deleteWithVolumes(ctx context.Context, current client.Cluster, given Consent, question string) error {
	if given.Yes {
		return failf(Unconfirmed, "%s Nothing was deleted. Add --volumes keep or --volumes delete.", question)
	}
	answer, err := c.ask(ctx, question+"\nType keep or delete:")
	choice := cluster.VolumeChoice(strings.ToLower(answer))
	if err != nil {
		return err
	} else if choice != cluster.KeepVolumes && choice != cluster.DeleteVolumes {
		return errDeclined
	}
	if err := c.requireSame(ctx, current); err != nil {
		return err
	}
	return c.api.Delete(ctx, current.Spec.Name, choice)
}
