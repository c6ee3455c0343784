package machine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const jobFile = "/etc/systemd/system/job.service"

func TestDropInsApplyOnlyAfterDaemonReload(t *testing.T) {
	g := newSite(t, "").boot(1, "")
	g.write(jobFile, "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo \"main $WORD\"'\n")
	assert.Equal(t, 5, g.status("systemctl start job"))
	g.must("systemctl daemon-reload")
	g.write(jobFile+".d/a.conf", "[Service]\nEnvironmentFile=-/run/job\nExecStartPre=-/bin/false\nExecStartPre=/bin/sh -c 'echo WORD=new >/run/job'\n")
	const startAndRead = "systemctl start job && journalctl -u job -n 1 -o cat"
	assert.Equal(t, "main \n", g.must(startAndRead))
	assert.Equal(t, "main new\n", g.must("systemctl daemon-reload; "+startAndRead))

	g.write(jobFile+".d/b.conf", "[Service]\nExecStartPer=/bin/true\n")
	assert.Contains(t, g.run("systemctl daemon-reload; systemctl start job", "").Stderr, "ExecStartPer")
}

func TestFailedStartKeepsBeingRetried(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	g.write(jobFile, "[Service]\nRestart=always\nRestartSec=5s\nExecStartPre=/bin/cat /ready\nExecStart=/bin/sleep 9000h\n[Install]\nWantedBy=multi-user.target\n")
	assert.Equal(t, 1, g.status("systemctl enable --now job"))
	assert.Equal(t, "activating\n", g.run("systemctl is-active job", "").Stdout)
	g.must("touch /ready; until systemctl is-active -q job; do sleep 1; done")
	assert.Equal(t, 3, g.status("systemctl stop job; systemctl is-active job"))

	require.NoError(t, s.PowerOff(1))
	g = s.boot(1, "")
	g.must("until systemctl is-active -q job; do sleep 1; done; systemctl disable --now job")
	assert.Equal(t, "disabled\ninactive\n", g.run("systemctl is-enabled job; systemctl is-active job", "").Stdout)
}

func TestStartBlocksUntilTheServiceNotifies(t *testing.T) {
	g := newSite(t, "").boot(1, "")
	g.write(jobFile, "[Service]\nType=notify\nExecStart=/bin/sleep 9000h\n")
	g.must("systemctl daemon-reload; systemctl start --no-block job")
	assert.Equal(t, 124, g.status("timeout 0.05 systemctl start job"))
	assert.Equal(t, "activating\n", g.run("systemctl is-active job", "").Stdout)
}
