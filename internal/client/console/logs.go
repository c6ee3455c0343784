package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// LogOptions are the flags of logs. A tail of zero shows every line.
type LogOptions struct {
	Follow bool
	Tail   uint
}

// Logs shows what k3yard has done to a cluster. Following ends on a signal, or with the cluster.
func (c *Console) Logs(ctx context.Context, name string, o LogOptions) error {
	start, err := c.api.Cluster(ctx, name)
	if err != nil {
		return err
	}
	lines, err := c.api.Log(ctx, name, 0)
	if err != nil {
		return err
	} else if count := uint(len(lines)); o.Tail > 0 && o.Tail < count {
		lines = lines[count-o.Tail:]
	}
	var last uint64
	show := func(lines []cluster.LogLine) error {
		var text strings.Builder
		for _, line := range lines {
			last = line.Seq
			body := strings.TrimPrefix(indent("    ", line.Text), "    ")
			fmt.Fprintf(&text, "%s %-7s %s", line.Time.Local().Format(time.RFC3339), line.Level, body)
		}
		return c.print(text.String())
	}
	if err := show(lines); err != nil || !o.Follow {
		return err
	}
	err = c.poll(ctx, c.notef, func() (bool, error) {
		now, err := c.api.Cluster(ctx, name)
		if err == nil && now.ID == start.ID {
			if lines, err = c.api.Log(ctx, name, last); err == nil {
				return false, show(lines)
			}
		}
		if err != nil && !client.Refused(err, http.StatusNotFound) {
			return false, err
		}
		c.notef("%s has been deleted.", name)
		return true, nil
	})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
