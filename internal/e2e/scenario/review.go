package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
)

// Review is the answer to GET /review.
type Review struct {
	Open     bool
	Clusters []ReviewedCluster
	Accounts []struct {
		Name, Trouble   string
		UnknownClusters []struct{ ID string }
	}
	Access *struct{ Tokens []struct{ ID, Name string } }
}

// ReviewedCluster is one restored cluster that waits.
type ReviewedCluster struct {
	Name, Outcome string
	Differences   []struct{ Kind, Text string }
	HostKeys      []PresentedKey
	SSHKeys       []struct{ Fingerprint, Comment string }
}

// PresentedKey is a host key that an admin may confirm.
type PresentedKey struct {
	Machine     string `json:"machine"`
	Fingerprint string `json:"fingerprint"`
}

// Review compares the restored data with the clusters.
func (c *Client) Review(ctx context.Context) (review Review, err error) {
	err = c.Call(ctx, http.MethodGet, "/review", nil, http.StatusOK, &review)
	return review, err
}

// BackUpTo has the client write a backup of the running dashboard to a file.
func (d *Dashboard) BackUpTo(ctx context.Context, file string) error {
	return d.runBeside(ctx, []string{"K3YARD_URL=" + d.URL, "K3YARD_TOKEN=" + d.Token}, "backup", file)
}

// MoveTo kills the dashboard, and starts it in an empty folder from a backup and the sealing key alone.
func (d *Dashboard) MoveTo(ctx context.Context, dir, backup string) error {
	const keyFile = "sealing.key"
	d.Kill()
	key, err := os.ReadFile(filepath.Join(d.options.DataDir, keyFile))
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, keyFile), key, 0o600)); err != nil {
		return err
	}
	if err := d.runBeside(ctx, nil, "restore", backup, "--data-dir", dir); err != nil {
		return err
	}
	d.options.DataDir = dir
	return d.Start(ctx)
}

func (d *Dashboard) runBeside(ctx context.Context, env []string, args ...string) error {
	cmd := d.options.Place.Command(ctx, d.options.Binary, args...)
	cmd.Env = append(cleanEnvironment(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("k3yard %s: %w: %s", args[0], err, output)
	}
	return nil
}

var reviewKeys = regexp.MustCompile(`(\S+/review/enter\?token=\S+)\s+K3YARD_TOKEN=(\S+)\n`)

// Reviewer waits for the link and the token that the dashboard prints at its nth start as a restored one.
func (d *Dashboard) Reviewer(ctx context.Context, nth int) (link string, api *Client, err error) {
	err = Wait(ctx, pollInterval, func() error {
		printed := reviewKeys.FindAllStringSubmatch(d.Output(), -1)
		if len(printed) < nth {
			return errors.New("the review's link has not been printed")
		}
		link, api = printed[nth-1][1], &Client{URL: d.URL, Token: printed[nth-1][2], HTTP: d.HTTP}
		return nil
	})
	return link, api, err
}
