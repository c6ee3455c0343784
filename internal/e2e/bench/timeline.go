//go:build bench

package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// logLine is one of a cluster's log.
type logLine struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

func (r *rig) clusterLog(ctx context.Context, name string) ([]logLine, error) {
	var page struct{ Items []logLine }
	err := r.k3yard.Call(ctx, http.MethodGet, "/clusters/"+name+"/log", nil, http.StatusOK, &page)
	return page.Items, err
}

// saveTimeline merges API calls into a cluster's log, to show where the seconds and the calls went.
func (b *bench) saveTimeline(file string, began time.Time, requests []hetzner.LoggedCall, lines []logLine) error {
	for _, r := range requests {
		lines = append(lines, logLine{r.At, fmt.Sprintf("[%s] %s %s %d", r.Client, r.Method, r.Path, r.Status)})
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.Time.Compare(b.Time) })
	var text []byte
	for _, line := range lines {
		text = fmt.Appendf(text, "%7.2f  %s\n", line.Time.Sub(began).Seconds(), line.Text)
	}
	return os.WriteFile(filepath.Join(b.logs, file), text, 0o644)
}
