package powershell_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine/powershell"
)

func simulate(t *testing.T, script string, parameters map[string]string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	absent := powershell.Cmdlet{Parameters: "Path=", Run: func(context.Context, powershell.Arguments) (powershell.Value, error) {
		return nil, errors.New("no such path")
	}}
	session := powershell.Session{Cmdlets: map[string]powershell.Cmdlet{"Get-Content": absent}, Stdout: &out, Stderr: &errs}
	status = session.Run(t.Context(), script, parameters)
	return strings.ReplaceAll(out.String(), "\r", ""), errs.String(), status
}

func TestAScriptEndsAsItDoesInPowerShell(t *testing.T) {
	const script = `# A comment.
param([string]$Version)
$lines = @('rke2.exe version v1+r (x)', 'go version 1')
$lines -like "* VERSION $version *"
$lines -eq 'neither'
'A' -eq 'a'
'a.b' -like 'a?b'
'axb' -eq 'a.b'
$nothing = Get-Content -Path absent -ErrorAction SilentlyContinue
$nothing -eq 'a'
$nothing -ne 'a'
-not $nothing
-not ($lines -like 'x*')
Get-Content -Path absent
foreach ($n in 1..5) {
    if ($n -eq 3) { break } else { Write-Output "C:\dir\$n.crt: $lines" }
}
'hidden' | Out-Null
$ErrorActionPreference = 'Stop'
Get-Content -Path absent
exit 0
`
	file := filepath.Join(t.TempDir(), "script.ps1")
	require.NoError(t, os.WriteFile(file, []byte(script), 0o600))
	genuine := exec.CommandContext(t.Context(), "pwsh", "-NoProfile", "-NonInteractive", "-File", file, "-Version", "v1+r")
	genuine.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1")
	want, err := genuine.Output()
	ended, ran := errors.AsType[*exec.ExitError](err)
	require.True(t, ran, "make test-tools installs pwsh: %v", err)

	got, _, status := simulate(t, script, map[string]string{"Version": "v1+r"})
	assert.Equal(t, string(want), got)
	assert.Equal(t, ended.ExitCode(), status)
}

func TestWhatIsNotSimulatedFails(t *testing.T) {
	for _, script := range []string{
		"while ($true) { }", "'a' + 'b'", `"$($true)"`, `"$env:PATH"`, "Get-Content -Path a$true", "if ($true) {", "[Math]::Abs(1)", "'a'.Length",
		"Get-Date -ErrorAction SilentlyContinue", "Get-Content -Raw -ErrorAction SilentlyContinue", "Get-Content absent",
	} {
		_, complaint, status := simulate(t, script+"\nexit 0\n", nil)
		assert.Equal(t, 1, status, script)
		assert.Contains(t, complaint, "is not simulated", script)
	}
	_, complaint, _ := simulate(t, "exit 0", map[string]string{"Token": "x"})
	assert.Contains(t, complaint, "no parameter Token")
}
