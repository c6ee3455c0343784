package console

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/k3yard/k3yard/internal/rescue"
)

// Export saves a cluster's archive in a new file. An empty path names it after the cluster.
func (c *Console) Export(ctx context.Context, name, path string) error {
	path = cmp.Or(path, rescue.ArchiveName(url.PathEscape(name)))
	if err := rescue.SaveArchive(path, func() ([]byte, error) { return c.api.Export(ctx, name) }); err != nil {
		return err
	}
	c.sayf("Wrote %s. It gives full control of %s, and k3yard cannot revoke it. Its README.txt says how to use it.", path, name)
	return nil
}

// DetachOptions are the flags of detach.
type DetachOptions struct {
	DryRun  bool
	Consent Consent
}

// Detach says what stops and what stays, and asks for the cluster's name.
func (c *Console) Detach(ctx context.Context, name string, o DetachOptions) error {
	current, err := c.api.Cluster(ctx, name)
	if err != nil {
		return err
	}
	preview, err := c.api.PreviewDetach(ctx, name)
	switch {
	case err != nil:
		return err
	case preview.Obstacle != "":
		return failf(Conflict, "%s", preview.Obstacle)
	case !preview.Exported:
		return failf(Conflict, "%s has no export of its present machines, and detaching erases its keys. Run k3yard export %s first.", name, name)
	}
	const bullet = "\n  - "
	c.sayf("These stop:%s\nThese stay:%s", bullet+strings.Join(preview.Stops, bullet), bullet+strings.Join(preview.Stays, bullet))
	c.sayf("%s exported it on %s. Make sure that you have that archive.", preview.ExportedBy, preview.ExportedAt.UTC().Format("2006-01-02 15:04 MST"))
	if o.DryRun {
		return nil
	}
	if err := c.confirmByName(ctx, o.Consent, "k3yard erases its keys to "+name+", and cannot take it back.", current); err != nil {
		return err
	}
	if err := c.api.Detach(ctx, name); err != nil {
		return err
	}
	c.sayf("%s is detached, and runs on without k3yard.", name)
	return nil
}
