package sandboxed

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

// desk is where a person runs the client: a home and working folder outside the checkout, and two variables.
type desk struct {
	w    *world
	home string
	env  []string
}

func (w *world) desk() *desk {
	home := w.t.TempDir()
	return &desk{w: w, home: home, env: []string{"HOME=" + home, "TERM=xterm", "K3YARD_URL=" + w.k3yard.URL, "K3YARD_TOKEN=" + w.k3yard.Token}}
}

func (d *desk) write(name, text string) {
	path := filepath.Join(d.home, name)
	require.NoError(d.w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(d.w.t, os.WriteFile(path, []byte(text), 0o600))
}

func (d *desk) command(program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(d.w.ctx, program, args...)
	cmd.Dir, cmd.Env = d.home, d.env
	return cmd
}

// exits runs the client without a terminal, and with an input that never ends.
func (d *desk) exits(want int, args ...string) ending {
	d.w.t.Helper()
	cmd := d.command(binary, args)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(cmd.StdinPipe())(d.w)
	if err := cmd.Run(); err != nil {
		require.ErrorAs(d.w.t, err, new(*exec.ExitError))
	}
	d.w.t.Logf("$ k3yard %s\n%s", strings.Join(args, " "), &stderr)
	require.Equal(d.w.t, want, cmd.ProcessState.ExitCode(), &stdout)
	require.NotContains(d.w.t, stdout.String()+stderr.String(), "\x1b")
	return ending{stdout.String(), stderr.String(), want}
}

func (d *desk) run(args ...string) string {
	d.w.t.Helper()
	return d.exits(0, args...).stdout
}

func (d *desk) kubectl(args ...string) string {
	d.w.t.Helper()
	output, err := d.command("kubectl", args).CombinedOutput()
	require.NoError(d.w.t, err, string(output))
	return string(output)
}

// terminal is the client running on a pseudo-terminal.
type terminal struct {
	w      *world
	cmd    *exec.Cmd
	keys   *os.File
	closed chan struct{}

	mu     sync.Mutex
	screen strings.Builder
}

func (d *desk) onTerminal(args ...string) *terminal {
	t := &terminal{w: d.w, cmd: d.command(binary, args), closed: make(chan struct{})}
	t.keys = must(pty.StartWithSize(t.cmd, &pty.Winsize{Rows: 24, Cols: 80}))(d.w)
	go func() {
		defer close(t.closed)
		_, _ = io.Copy(t, t.keys) // Linux ends a terminal's output with an error.
	}()
	d.w.t.Cleanup(func() {
		_ = t.keys.Close()
		d.w.t.Logf("$ k3yard %s\n%q", strings.Join(args, " "), t.text())
	})
	return t
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.Write(p)
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

func (t *terminal) await(part string) {
	t.w.t.Helper()
	t.w.eventually(part, func() bool { return strings.Contains(t.text(), part) })
}

func (t *terminal) answer(question, keys string) {
	t.w.t.Helper()
	t.await(question)
	must(t.keys.WriteString(keys))(t.w)
}

func (t *terminal) exits(want int) string {
	t.w.t.Helper()
	<-t.closed
	_ = t.cmd.Wait() // The status says it.
	require.Equal(t.w.t, want, t.cmd.ProcessState.ExitCode(), t.text())
	return t.text()
}
