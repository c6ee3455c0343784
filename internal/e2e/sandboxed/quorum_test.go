package sandboxed

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A Node shows a lost server late. Here one stays Ready for good, while its server does not answer k3yard.
func TestAServerIsNotRestartedOnTheWordOfAnothersNode(t *testing.T) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	w := start(t)
	servers := w.create(threeServers).nodeNames()
	boot := w.shell(servers[0], bootID)
	w.shell(servers[2], "mv /root/.ssh/authorized_keys /root/aside")
	w.restart()

	w.ask("nodes/" + servers[0] + "/reboot")
	w.awaitMessage("etcd cannot spare it, since only 1 of the other 2 members answer")
	assert.Equal(t, boot, w.shell(servers[0], bootID))

	w.shell(servers[2], "mv /root/aside /root/.ssh/authorized_keys")
	w.awaitPhase("Ready")
	assert.NotEqual(t, boot, w.shell(servers[0], bootID))
	assert.Empty(t, w.box.Machines().Incidents())
}
