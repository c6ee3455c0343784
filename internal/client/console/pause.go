package console

import (
	"context"

	"github.com/k3yard/k3yard/internal/client"
)

// Pause cancels what is under way.
func (c *Console) Pause(ctx context.Context, name string) error {
	if err := c.api.Pause(ctx, name); err != nil {
		return err
	}
	c.sayf("%s is paused. It runs on and bills, but is not changed, repaired or backed up until: k3yard resume %s", name, name)
	return nil
}

// Resume ends a pause, and tries blocked steps again.
func (c *Console) Resume(ctx context.Context, name string, waiting Waiting) error {
	if err := c.api.Resume(ctx, name); err != nil {
		return err
	}
	c.sayf("%s is resumed.", name)
	return c.wait(ctx, waiting, func(ctx context.Context) error {
		var current client.Cluster
		err := c.poll(ctx, c.notef, func() (done bool, err error) {
			current, err = c.api.Cluster(ctx, name)
			return true, err
		})
		// What is resumed may be a deletion, and one that is nearly over.
		if ExitOf(err) == NotFound {
			c.sayf("%s is deleted.", name)
			return nil
		} else if err != nil {
			return err
		}
		return c.untilSettled(ctx, current)
	})
}
