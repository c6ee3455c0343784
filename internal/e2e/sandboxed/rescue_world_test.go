package sandboxed

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// folder is where a person works with the files of a rescue or an export.
type folder struct {
	*world
	dir string
	env []string
}

func (w *world) newFolder() folder {
	own := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "K3YARD_") || strings.HasPrefix(variable, "SSH_")
	})
	return folder{w, w.t.TempDir(), append(own, "K3YARD_URL="+w.k3yard.URL, "K3YARD_TOKEN="+w.k3yard.Token)}
}

func (f folder) inside(name string) folder {
	f.dir = filepath.Join(f.dir, name)
	return f
}

func (f folder) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.ctx, program, args...)
	cmd.Dir, cmd.Env = f.dir, f.env
	return cmd
}

func (f folder) succeeds(program string, args ...string) string {
	f.t.Helper()
	output, err := f.command(program, args...).CombinedOutput()
	require.NoError(f.t, err, "%s", output)
	return string(output)
}

func (f folder) fails(program string, args ...string) string {
	f.t.Helper()
	output, err := f.command(program, args...).CombinedOutput()
	require.Error(f.t, err, "%s", output)
	return string(output)
}

func (f folder) file(name string) string {
	f.t.Helper()
	return string(must(os.ReadFile(filepath.Join(f.dir, name)))(f.world))
}

func (f folder) ssh(machine, command string) string {
	f.t.Helper()
	return strings.TrimSpace(f.succeeds("ssh", "-F", "ssh_config", machine, command))
}

// readyNodes waits for the folder's kubeconfig to work.
func (f folder) readyNodes() (ready []string) {
	f.t.Helper()
	kubectl := must(scenario.NewKubectl(scenario.Place{}, "kubectl", f.t.TempDir(), f.file("kubeconfig")))(f.world)
	f.until(func() (err error) {
		ready, err = kubectl.ReadyNodes(f.ctx)
		return err
	})
	return ready
}

func (f folder) keepRunning(cmd *exec.Cmd) *scenario.Process {
	f.t.Helper()
	process := must(scenario.StartProcess(cmd))(f.world)
	f.t.Cleanup(func() { _ = process.End(syscall.SIGKILL) })
	return process
}

// runForward starts the command for a forward that a guide has printed.
func (f folder) runForward(guide string) {
	f.t.Helper()
	lines := strings.Split(guide, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, " -N -L ") })
	require.NotEqual(f.t, -1, i, guide)
	words := strings.Fields(lines[i])
	f.keepRunning(f.command(words[0], words[1:]...))
}

// openTunnel runs k3yard rescue with a tunnel, and returns once that is open.
func (f folder) openTunnel(args ...string) *scenario.Process {
	f.t.Helper()
	printed, printer, err := os.Pipe()
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = printed.Close() })
	cmd := f.command(binary, append([]string{"rescue", shop, "--tunnel", "--tunnel-port", "0"}, args...)...)
	cmd.Stdout, cmd.Stderr = printer, printer
	process := f.keepRunning(cmd)
	require.NoError(f.t, printer.Close())
	var said string
	for lines := bufio.NewScanner(printed); !strings.Contains(said, "The tunnel is open at 127.0.0.1:"); said += lines.Text() + "\n" {
		require.True(f.t, lines.Scan(), said)
	}
	require.NotContains(f.t, said, "Warning")
	return process
}

func (w *world) freePort() string {
	_, port, err := net.SplitHostPort(must(scenario.FreeAddress(w.ctx))(w))
	require.NoError(w.t, err)
	return port
}

// contents has every file below a folder, by its path there.
func (w *world) contents(dir string) map[string]string {
	w.t.Helper()
	files := map[string]string{}
	require.NoError(w.t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, dir+"/")] = string(must(os.ReadFile(path))(w))
		}
		return err
	}))
	return files
}
