package console

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	barWidth = 20
	// With wrapping off a line takes one row whatever its width, so the rows to erase are known.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	eraseRows       = "\r\x1b[%dA\x1b[J"
)

// progress redraws a few rows on a terminal, and elsewhere writes a line for each change.
type progress struct {
	console *Console
	began   time.Time
	drawn   int
	// headline and nodes are as last written.
	headline string
	nodes    map[string]cluster.NodePhase
}

func (c *Console) newProgress() *progress {
	return &progress{console: c, began: time.Now(), nodes: map[string]cluster.NodePhase{}}
}

func (p *progress) elapsed() string {
	seconds := int(time.Since(p.began).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

func (p *progress) update(now client.Cluster) {
	if p.console.rows > 0 {
		p.draw(now)
	} else {
		p.writeChanges(now)
	}
}

func (p *progress) writeChanges(now client.Cluster) {
	status := now.Status
	for _, node := range status.Nodes {
		before, known := p.nodes[node.Name]
		if before != node.Phase && (known || node.Phase != cluster.NodeReady) {
			p.console.notef("[%s]   %s", p.elapsed(), oneLine(node.Name+": "+string(node.Phase)))
		}
		p.nodes[node.Name] = node.Phase
	}
	if headline := oneLine(fmt.Sprintf("%s %s %d%%: %s", now.Spec.Name, status.Phase, status.Percent, status.Message)); headline != p.headline {
		p.headline = headline
		p.console.notef("[%s] %s", p.elapsed(), headline)
	}
}

func (p *progress) draw(now client.Cluster) {
	status := now.Status
	filled := min(max(status.Percent, 0), 100) * barWidth / 100
	bar := strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled)
	text := fmt.Sprintf("%s [%s] %d%% %s\n%s\n", oneLine(now.Spec.Name+" "+string(status.Phase)), bar, status.Percent, p.elapsed(), oneLine(status.Message))

	var busy, ready [][]string
	for _, node := range status.Nodes {
		if row := []string{node.Name, string(node.Phase)}; node.Phase == cluster.NodeReady {
			ready = append(ready, row)
		} else {
			busy = append(busy, row)
		}
	}
	rows := slices.Concat(busy, ready) // The busy ones stay when the list is cut.
	if room := max(p.console.rows-4, 0); len(rows) > room {
		rows = append(rows[:room], []string{fmt.Sprintf("and %d more", len(rows)-room)})
	}
	if len(rows) > 0 {
		text += indent("  ", table(rows))
	}
	_, _ = io.WriteString(p.console.notes, p.eraser()+wrapOff+text+wrapOn)
	p.drawn = strings.Count(text, "\n")
}

func (p *progress) eraser() string {
	if p.drawn == 0 {
		return ""
	}
	return fmt.Sprintf(eraseRows, p.drawn)
}

func (p *progress) erase() {
	_, _ = io.WriteString(p.console.notes, p.eraser())
	p.drawn = 0
}

// notef writes a line that stays.
func (p *progress) notef(format string, args ...any) {
	p.erase()
	p.console.notef(format, args...)
}
