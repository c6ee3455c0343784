//go:build linux

package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	s3Port = 8333
	// filerURL is SeaweedFS's own view of the buckets. No machine can reach it.
	filerURL = "http://127.0.0.1:8888/buckets/"
	// SeaweedFS keeps sockets with fixed names in /tmp, so it gets its own folder as that.
	weedScript = `mount --no-canonicalize --bind . /tmp && cd /tmp && exec ./weed "$@"`

	identityFormat = `{"identities": [{"name": "lab", "actions": ["Read", "Write", "List"],
  "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`
)

// Bucket is an empty bucket on a real S3 server, and the only keys that open it.
type Bucket struct {
	Endpoint, Name       string
	AccessKey, SecretKey string
}

// StartS3 runs SeaweedFS on the lab's public side, until Close. A lab has room for one.
func (l *Lab) StartS3(ctx context.Context) (Bucket, error) {
	b := Bucket{Endpoint: fmt.Sprintf("http://%s:%d", serviceIP, s3Port), Name: "snapshots", AccessKey: rand.Text(), SecretKey: rand.Text()}
	dir := filepath.Join(l.record.dir, "s3")
	err := errors.Join(os.Mkdir(dir, 0o700),
		os.Link(filepath.Join(l.cache.seaweedfs, "weed"), filepath.Join(dir, "weed")),
		os.WriteFile(filepath.Join(dir, "s3.json"), fmt.Appendf(nil, identityFormat, b.AccessKey, b.SecretKey), 0o600))
	if err != nil {
		return b, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return b, err
	}
	defer log.Close()
	words := slices.Concat(l.network.internet.prefix(), []string{
		"unshare", "--mount", "sh", "-c", weedScript, "weed", "server", "-dir=.", "-ip=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=s3.json", "-s3.ip.bind=" + serviceIP.String(), fmt.Sprint("-s3.port=", s3Port), "-s3.port.iceberg=0",
	})
	cmd := exec.CommandContext(context.WithoutCancel(ctx), words[0], words[1:]...)
	// It would take further keys from AWS_ variables.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH")}, log, log
	if l.s3, err = scenario.StartProcess(cmd); err != nil {
		return b, err
	}
	// In this order: the S3 side remembers a bucket that it was asked for too early as missing.
	if err := l.awaitS3(ctx, http.MethodPost, filerURL+b.Name+"/", http.StatusCreated); err != nil {
		return b, err
	}
	return b, l.awaitS3(ctx, http.MethodGet, b.Endpoint+"/"+b.Name, http.StatusForbidden)
}

func (l *Lab) awaitS3(ctx context.Context, method, url string, status int) error {
	return scenario.Wait(ctx, 200*time.Millisecond, func() error {
		if l.s3.Exited() {
			output, err := os.ReadFile(filepath.Join(l.record.dir, "s3", "log"))
			return scenario.Hopeless(errors.Join(fmt.Errorf("SeaweedFS exited: %s", output), err))
		}
		return l.expect(ctx, method, url, status)
	})
}

func (l *Lab) expect(ctx context.Context, method, url string, status int) error {
	request, err := http.NewRequestWithContext(ctx, method, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := l.Place().HTTPClient().Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != status {
		err = fmt.Errorf("%s %s answers %d", method, url, response.StatusCode)
	}
	return errors.Join(err, response.Body.Close())
}

func (l *Lab) stopS3() {
	if l.s3 != nil {
		_ = l.s3.End(syscall.SIGKILL) // reports only that it was killed
	}
}
