package console

import (
	"context"
	"errors"
	"time"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/client/kubeconfig"
)

// KubeconfigOptions are the flags of kubeconfig.
type KubeconfigOptions struct {
	Direct bool
	TTL    string
	Merge  bool
	// File and Context, unless empty, say where to merge and under which name.
	File, Context string
}

// Kubeconfig issues a kubeconfig, and prints it or merges it into the user's.
func (c *Console) Kubeconfig(ctx context.Context, name string, o KubeconfigOptions) error {
	if !o.Merge && (o.File != "" || o.Context != "") {
		c.warn([]string{"--kubeconfig and --context count only with --merge."})
	}
	request := client.KubeconfigRequest{Type: "personal", TTL: o.TTL}
	if o.Direct {
		request.Type = "direct"
	}
	issued, err := c.api.IssueKubeconfig(ctx, name, request)
	if err != nil {
		return err
	}
	if o.Merge {
		err = c.merge(ctx, issued, o)
	} else {
		err = c.print(issued.Text)
	}
	if err != nil && !o.Direct {
		// Nobody holds the credential. If it cannot be revoked, it expires.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = c.api.RevokeKubeconfig(ctx, name, issued.ID)
	}
	return err
}

func (c *Console) merge(ctx context.Context, issued client.Kubeconfig, o KubeconfigOptions) error {
	files, err := kubeconfig.Files(o.File)
	if err != nil {
		return err
	}
	merged, err := kubeconfig.Merge(ctx, files, kubeconfig.Issued{Text: []byte(issued.Text), Dashboard: c.api.URL(), Rename: o.Context})
	if clash, ok := errors.AsType[*kubeconfig.ClashError](err); ok {
		return failf(Conflict, "%v, so nothing was changed. Choose another name with --context.", clash)
	} else if err != nil {
		return err
	}
	c.sayf("Merged the context %s into %s. It expires %s.", merged.Context, merged.File, moment(issued.Expires))
	if !merged.Current {
		c.sayf("To switch to it: kubectl config use-context %s", merged.Context)
	}
	return nil
}
