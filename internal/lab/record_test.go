//go:build linux && lab

package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestNextRunClearsAKilledRunAndSparesALiveOne(t *testing.T) {
	runs := t.TempDir()
	live, killed := newRecord(t, runs), newRecord(t, runs)
	livePaths, liveProcess := populate(t, live)
	killedPaths, killedProcess := populate(t, killed)
	require.NoError(t, killed.file.Close(), "a killed run lets go of its lock and nothing else")

	newRecord(t, runs)

	assert.Empty(t, slices.DeleteFunc(killedPaths, func(path string) bool { return !exists(path) }))
	require.EqualError(t, killedProcess.End(syscall.SIGTERM), "signal: killed")
	assert.Empty(t, slices.DeleteFunc(livePaths, exists))
	assert.EqualError(t, liveProcess.End(syscall.SIGTERM), "signal: terminated")
}

func TestRecordRemovesNothingWithAnotherName(t *testing.T) {
	runs := t.TempDir()
	damaged, err := startRecord(runs)
	require.NoError(t, err)
	foreign := filepath.Join(t.TempDir(), "someone-elses")
	require.NoError(t, os.Mkdir(foreign, 0o700))
	require.NoError(t, damaged.add(kindCgroup, foreign))

	require.ErrorContains(t, damaged.clear(), "not that run's")
	assert.DirExists(t, foreign)
}

func newRecord(t *testing.T, runs string) *record {
	r, err := startRecord(runs)
	require.NoError(t, err)
	t.Cleanup(func() {
		if exists(r.dir) {
			assert.NoError(t, r.clear())
		}
	})
	return r
}

// populate gives a run a namespace and cgroups, with a process inside.
func populate(t *testing.T, r *record) ([]string, *scenario.Process) {
	n, err := makeNamespace(r, "test")
	require.NoError(t, err)
	cgroups, err := makeCgroups(r, "test")
	require.NoError(t, err)
	require.NotEmpty(t, cgroups)

	inside := filepath.Join(r.dir, "inside")
	args := slices.Concat([]string{"-ec", enterCgroups, "sh"}, cgroups, []string{"--"}, n.prefix(),
		[]string{"sh", "-c", fmt.Sprintf("touch %q; exec sleep infinity", inside)})
	process, err := scenario.StartProcess(exec.CommandContext(context.Background(), "sh", args...))
	require.NoError(t, err)
	require.NoError(t, scenario.Wait(t.Context(), 10*time.Millisecond, func() error {
		_, err := os.Stat(inside)
		if process.Exited() {
			return scenario.Hopeless(process.End(syscall.SIGKILL))
		}
		return err
	}))
	return append(cgroups, n.path(), r.dir), process
}
