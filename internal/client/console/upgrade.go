package console

import (
	"context"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
)

// UpgradeOptions are the flags of upgrade.
type UpgradeOptions struct {
	Wanted  client.UpgradeRequest
	DryRun  bool
	Waiting Waiting
}

// ListUpgrades shows the releases that a cluster can be brought to.
func (c *Console) ListUpgrades(ctx context.Context, name string) error {
	upgrades, err := c.api.Upgrades(ctx, name)
	if err != nil {
		return err
	} else if len(upgrades) == 0 {
		c.notef("There is no newer release for %s.", name)
		return nil
	}
	rows := [][]string{{"VERSION", "ROUTE"}}
	for _, upgrade := range upgrades {
		rows = append(rows, []string{upgrade.Version, strings.Join(upgrade.Route, ", ")})
	}
	err = c.print(table(rows))
	c.notef("Nothing was changed. To upgrade: k3yard upgrade %s VERSION", name)
	return err
}

// Upgrade shows the way to a release, and starts on it.
func (c *Console) Upgrade(ctx context.Context, name string, o UpgradeOptions) error {
	current, err := c.api.Cluster(ctx, name)
	if err != nil {
		return err
	}
	preview, err := c.api.PreviewUpgrade(ctx, current, o.Wanted)
	if err != nil {
		return err
	}
	if err := c.showPreview(name, preview); err != nil {
		return err
	} else if o.DryRun {
		c.sayf("This was a dry run.")
		return nil
	}
	upgraded, err := c.api.Upgrade(ctx, current, o.Wanted)
	if err != nil {
		return err
	} else if len(preview.Route) > 0 {
		c.sayf("Upgrading %s.", name)
	}
	return c.wait(ctx, o.Waiting, func(ctx context.Context) error { return c.untilReady(ctx, upgraded) })
}
