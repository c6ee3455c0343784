//go:build linux && lab

package lab

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// `make lab` leaves out the tests whose names start with TestFurther.

func TestFurtherThreeServersSurviveRestoresAndLostQuorum(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	r.addStorage(t)
	r.stage(t, "three servers", func(t *testing.T) {
		r.put(t, withServers(3)+"backups: {storage: lab}")
		r.settle(t, 3, 1)
	})
	r.stage(t, "restores onto the same machines", r.restoresInPlace)
	r.stage(t, "recovers from the loss of two servers", r.recoversQuorum)
}

func TestFurtherOneServerSurvivesRebootsAndItsLoss(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	r.addStorage(t)
	r.stage(t, "one server", func(t *testing.T) {
		r.put(t, withServers(1)+"backups: {storage: lab}")
		r.settle(t, 1, 1)
	})
	r.stage(t, "restores onto a new machine", r.restoresOntoNewMachines)
	r.stage(t, "reboots the worker", func(t *testing.T) { r.reboots(t, r.workers()[0]) })
	r.stage(t, "reboots the server", func(t *testing.T) { r.reboots(t, r.servers()[0]) })
}

const printBoot = "cat /proc/sys/kernel/random/boot_id"

func (r *trial) reboots(t *testing.T, node scenario.Node) {
	before := r.shell(t, node, printBoot)
	r.post(t, "/nodes/"+node.Name+"/reboot")
	r.await(t, func(scenario.Cluster) error {
		boot, err := r.lab.Shell(node.Name, printBoot)
		if boot == before {
			return errors.New("the machine has not gone down")
		}
		return err
	})
	r.settle(t, len(r.servers()), len(r.workers()))
	assert.Equal(t, r.shell(t, node, printBoot), r.fields(t, "node/"+node.Name, "{.status.nodeInfo.bootID}")[0]+"\n")
	r.runsPods(t)
}
