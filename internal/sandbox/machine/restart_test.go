package machine_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	victimStateVariable = "MACHINE_TEST_VICTIM_STATE"
	slowCloudInit       = "runcmd:\n- until [ -f /go ]; do sleep 1; done\n- touch /finished\n"
)

// beVictim builds a cluster in a child process and waits to be killed.
func beVictim(s *site) {
	s.threeServersAndAnAgent()
	s.boot(5, slowCloudInit)
	require.NoError(s, s.Inject(machine.Fault{Kind: machine.WrongMTU, Match: "m5"}))
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func killVictim(t *testing.T, stateDir string) {
	t.Helper()
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimStateVariable+"="+stateDir)
	_, err := victim.StdinPipe()
	require.NoError(t, err)
	output, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "ready\n", line)
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
}

func TestEverythingSurvivesAKill(t *testing.T) {
	if stateDir := os.Getenv(victimStateVariable); stateDir != "" {
		beVictim(newSite(t, stateDir))
		return
	}
	stateDir := t.TempDir()
	killVictim(t, stateDir)

	s := newSite(t, stateDir)
	first := s.boot(1, "")
	seeded := fstest.MapFS{}
	for path := range s.cas.Files() {
		seeded[path[1:]] = &fstest.MapFile{Data: []byte(first.must("cat " + path))}
	}
	var err error
	s.cas, err = k3sconfig.LoadCAs(seeded)
	require.NoError(t, err)
	first.awaitAPI("/api/v1/nodes", 503, "")

	s.boot(2, "")
	s.boot(4, "")
	first.awaitReady(1, 2, 4)
	first.awaitAPI("/api/v1/nodes/m3", 200, "NodeStatusUnknown")
	assert.Equal(t, 1, s.ClustersFounded())
	assert.Len(t, s.Faults(), 1)
	s.boot(5, slowCloudInit).must("touch /go; cloud-init status --wait && test -f /finished")

	for id := range int64(5) {
		require.NoError(t, s.Destroy(id+1))
	}
	left, err := os.ReadDir(stateDir)
	require.NoError(t, err)
	assert.Len(t, left, 2, "only the faults and the count of clusters stay: %v", left)
}
