package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// DeleteOptions are the flags of delete.
type DeleteOptions struct {
	Volumes cluster.VolumeChoice
	DryRun  bool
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
	// A k3yard that is older than this client has no such preview.
	preview, err := c.api.PreviewDeletion(ctx, name)
	if err != nil && !client.Refused(err, http.StatusNotFound) {
		return err
	}
	if err := c.showDeletion(preview, o.Volumes); err != nil || o.DryRun {
		return err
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
	err = c.api.Delete(ctx, current, o.Volumes)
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

func (c *Console) showDeletion(d client.Deletion, volumes cluster.VolumeChoice) error {
	var rows [][]string
	for _, r := range d.Goes {
		rows = append(rows, []string{"- destroy", r.Resource, r.Name})
	}
	fate := map[cluster.VolumeChoice]string{"": "? choose", cluster.KeepVolumes: "= keep", cluster.DeleteVolumes: "- destroy"}[volumes]
	for _, r := range d.Volumes {
		rows = append(rows, []string{fate, "volume", r.Name})
	}
	for _, r := range d.LocalVolumes {
		rows = append(rows, []string{fate, "local volume", r.Name, "on " + r.Host})
	}
	for _, r := range d.Stays {
		rows = append(rows, []string{"= keep", r.Resource, r.Name, r.Reason})
	}
	err := c.print(table(rows))
	if c.warn(d.Warnings); d.Unknown {
		c.warn([]string{"The cloud or the cluster does not answer, so this list may be short."})
	}
	return err
}

func (c *Console) untilGone(ctx context.Context, start client.Cluster) error {
	err := c.watch(ctx, start, func(client.Status) (bool, error) { return false, nil })
	if !errors.Is(err, errGone) {
		return err
	}
	c.sayf("%s is deleted.", start.Spec.Name)
	left, _ := c.api.Leftovers(ctx, start.ID) // The deletion has succeeded whether or not they can be listed.
	for _, r := range left {
		c.sayf("Left: %s", oneLine(r.Resource+" "+r.Name+". "+r.Reason))
	}
	return nil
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
	return c.api.Delete(ctx, current, choice)
}
