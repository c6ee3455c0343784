package systemd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const journalLines = 1000

// journal holds a service's latest output.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) Write(data []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for line := range strings.Lines(string(data)) {
		if last := len(j.lines) - 1; last >= 0 && !strings.HasSuffix(j.lines[last], "\n") {
			j.lines[last] += line
		} else {
			j.lines = append(j.lines, line)
		}
	}
	j.lines = j.lines[max(len(j.lines)-journalLines, 0):]
	return len(data), nil
}

func (j *journal) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(j, format+"\n", args...)
}

func (j *journal) tail(n int) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines[max(len(j.lines)-n, 0):], "")
}

// Journalctl prints one unit's messages.
func (m *Manager) Journalctl(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("u|unit= n|lines= o|output= no-pager q|quiet b|boot", 0)
	if err != nil {
		return err
	}
	if !flags.Has("u") || flags.Value("o", "") != "cat" || len(flags.Operands) > 0 {
		return errors.New("only -u UNIT -o cat is simulated")
	}
	n, err := flags.Int("n", journalLines)
	if err != nil {
		return err
	}
	return p.Printf("%s", m.service(unitName(flags.Value("u", ""))).journal.tail(n))
}
