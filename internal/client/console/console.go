// Package console carries out the client's commands: what is called, shown, asked and waited for.
package console

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/k3yard/k3yard/internal/client"
)

// Console is one run of a command. Results go to out; questions, progress and warnings to notes.
type Console struct {
	api        *client.Client
	in         *bufio.Reader
	out, notes io.Writer
	// attended says that a person sees a question and can answer it.
	attended bool
	// rows is the height of a terminal on which progress is redrawn, or zero for plain lines.
	rows     int
	patience patience
}

// patience is how long a wait puts up with each state before it ends.
type patience struct{ poll, blocked, degraded, away time.Duration }

// New looks at the streams to tell whether a person is there.
func New(api *client.Client, in io.Reader, out, notes io.Writer) *Console {
	c := &Console{
		api: api, in: bufio.NewReader(in), out: out, notes: notes,
		// A block that has just been answered lasts until the engine's next pass.
		patience: patience{poll: 500 * time.Millisecond, blocked: 2 * time.Second, degraded: 5 * time.Minute, away: 5 * time.Minute},
	}
	screen, ok := notes.(*os.File)
	if !ok || !IsTerminal(screen) {
		return c
	}
	keyboard, ok := in.(*os.File)
	c.attended = ok && IsTerminal(keyboard)
	// Some CI systems give each job a terminal, and keep all that is drawn on it.
	if inCI := os.Getenv("CI") != "" && os.Getenv("CI") != "false"; !inCI && os.Getenv("TERM") != "dumb" {
		if _, c.rows, _ = term.GetSize(int(screen.Fd())); c.rows <= 0 {
			c.rows = 24
		}
	}
	return c
}

// IsTerminal reports whether a file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// print writes a result.
func (c *Console) print(text string) error {
	_, err := io.WriteString(c.out, Printable(text))
	return err
}

// sayf reports what has been done. That it is done does not depend on the report.
func (c *Console) sayf(format string, args ...any) { _ = c.print(fmt.Sprintf(format+"\n", args...)) }

func (c *Console) notef(format string, args ...any) {
	fmt.Fprintln(c.notes, Printable(fmt.Sprintf(format, args...)))
}
