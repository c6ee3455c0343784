package console

import (
	"context"
	"net/http"

	"github.com/k3yard/k3yard/internal/client"
)

// ApplyOptions are the flags of apply.
type ApplyOptions struct {
	File                                string
	DryRun, CreateOnly, RequestApproval bool
	Consent                             Consent
	Waiting                             Waiting
}

// Apply shows what a spec would do, and then does exactly that or nothing.
func (c *Console) Apply(ctx context.Context, o ApplyOptions) error {
	spec, err := c.readSpec(ctx, o.File)
	if err != nil {
		return err
	}
	return spec.locate(c.apply(ctx, client.Edit{Name: spec.name(), Spec: spec.text}, o))
}

func (c *Console) apply(ctx context.Context, edit client.Edit, o ApplyOptions) error {
	if !o.CreateOnly {
		current, err := c.api.Cluster(ctx, edit.Name)
		if err != nil && !client.Refused(err, http.StatusNotFound) {
			return err
		}
		edit.Generation = current.Generation
	}
	preview, err := c.api.Preview(ctx, edit)
	if err != nil {
		return err
	}
	if err := c.showPreview(edit.Name, preview); err != nil {
		return err
	}
	switch {
	case o.DryRun && preview.NeedsApproval:
		c.sayf("This was a dry run. Applying it needs an admin's approval.")
		return nil
	case o.DryRun:
		c.sayf("This was a dry run.")
		return nil
	case preview.NeedsApproval && !o.RequestApproval:
		return c.overLimit(ctx, edit.Name)
	}
	if err := c.confirmEdit(ctx, o.Consent, preview); err != nil {
		return err
	}
	if preview.NeedsApproval {
		return c.requestApproval(ctx, edit, preview, o.Waiting)
	}
	applied, err := c.api.Apply(ctx, edit, preview)
	if err != nil {
		return c.overtaken(ctx, err, edit, preview)
	}
	switch edit.Generation {
	case 0:
		c.sayf("Creating %s.", edit.Name)
	case applied.Generation:
	default:
		c.sayf("Updating %s to generation %d.", edit.Name, applied.Generation)
	}
	return c.wait(ctx, o.Waiting, func(ctx context.Context) error { return c.untilBothReady(ctx, applied, preview.Companion) })
}

func (c *Console) confirmEdit(ctx context.Context, given Consent, p client.Preview) error {
	if p.Confirm == "" {
		return nil
	}
	if err := c.confirm(ctx, given, lossOf(p)); err != nil {
		return err
	}
	return c.confirmVolumes(ctx, given, p.LoseVolumes)
}

// overtaken replaces the API's advice to send the edit again, where the preview no longer holds.
func (c *Console) overtaken(ctx context.Context, refusal error, edit client.Edit, shown client.Preview) error {
	stale := client.Refused(refusal, http.StatusPreconditionFailed)
	if client.Refused(refusal, http.StatusConflict) {
		fresh, err := c.api.Preview(ctx, edit)
		stale = err == nil && fresh.Confirm != shown.Confirm
	}
	if stale {
		return failf(Conflict, "%s has changed since this preview, so nothing was applied. Run the command again for a new one.", edit.Name)
	}
	return refusal
}

// untilBothReady also waits for the second cluster of Rancher's quick start.
func (c *Console) untilBothReady(ctx context.Context, first client.Cluster, companion *client.Identity) error {
	if err := c.untilReady(ctx, first); err != nil || companion == nil {
		return err
	}
	return c.untilReady(ctx, client.Cluster{Spec: *companion})
}
