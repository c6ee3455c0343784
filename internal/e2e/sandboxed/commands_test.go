package sandboxed

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

type ending struct {
	stdout, stderr string
	status         int
}

func command(t *testing.T, stdin string, env []string, args ...string) ending {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &stdout, &stderr, append([]string{"HOME=" + t.TempDir()}, env...)
	if err := cmd.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return ending{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func TestValidatePrintsTheSpecWithItsDefaults(t *testing.T) {
	t.Parallel()
	plain := command(t, "name: shop\naccount: main\ncontrolPlane: {locations: [fsn1]}\n", nil, "validate", "-f", "-")
	require.Zero(t, plain.status, plain.stderr)
	assert.Contains(t, plain.stdout, "range: 10.0.0.0/16")
	assert.Equal(t, plain, command(t, plain.stdout, nil, "validate", "-f", "-"))

	file := filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(file, []byte("\uFEFF---\r\nname: shop # ours\r\naccount: main\r\ncontrolPlane: {locations: [FSN1]}\r\n"), 0o600))
	assert.Equal(t, plain, command(t, "", nil, "validate", "-f", file))
	assert.Equal(t, plain, command(t, "", []string{"K3YARD_FILE=" + file}, "validate"))
}

func TestValidateReportsEveryProblemOnStandardError(t *testing.T) {
	t.Parallel()
	result := command(t, "name: Shop!\naccount: main\ncontrolPlane: {count: 2}\npols: []\n", nil, "validate", "-f", "-")
	assert.Equal(t, 1, result.status)
	assert.Empty(t, result.stdout)
	for _, part := range []string{"name", "controlPlane.count", "line 4", "pools"} {
		assert.Contains(t, result.stderr, part)
	}
}

func TestHealthSaysWhetherTheDashboardAnswers(t *testing.T) {
	t.Parallel()
	w := startK3yard(t, scenario.Options{})
	address := strings.TrimPrefix(w.k3yard.URL, "http://")
	assert.Zero(t, command(t, "", nil, "health", "--listen", address).status)
	require.NoError(t, w.k3yard.Stop())
	assert.Equal(t, 1, command(t, "", nil, "health", "--listen", address).status)
}

func TestAVariableStandsInForAFlagThatIsLeftOut(t *testing.T) {
	t.Parallel()
	overruled := filepath.Join(t.TempDir(), "overruled")
	w := startK3yard(t, scenario.Options{Env: []string{"K3YARD_SANDBOX=true", "K3YARD_DATA_DIR=" + overruled}})
	w.call(http.MethodGet, "/accounts/sandbox", nil, http.StatusOK, nil)
	assert.NoDirExists(t, overruled)

	result := command(t, "", []string{"K3YARD_SPEED=fast"}, "sandbox", "--listen", "127.0.0.1:0")
	assert.Equal(t, 1, result.status)
	assert.Contains(t, result.stderr, "K3YARD_SPEED")
}

func TestSIGTERMEndsK3yardCleanlyInTheMiddleOfACreate(t *testing.T) {
	w := start(t)
	w.put(threeServers)
	w.awaitCount(hetzner.Servers, 3)
	require.NoError(t, w.k3yard.Stop())
	assert.NotContains(t, w.k3yard.Output(), "level=ERROR")
	w.restart()
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}
