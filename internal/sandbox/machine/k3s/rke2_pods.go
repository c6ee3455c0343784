package k3s

import (
	"context"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// killPodsCommand is no command of RKE2's. It stands for the part of rke2-killall.sh that kills containers.
const killPodsCommand = "sandbox-kill-pods"

// staticPods are etcd and the API server of an RKE2 server whose unit has ended. They go on voting and answering.
type staticPods struct {
	kill          func()
	killed, ended chan struct{}
}

// endControlPlane calls release now on k3s. On RKE2 it does so once the pods are killed or replaced, or the power is cut.
func (d *daemon) endControlPlane(release func(), removed bool) {
	if d.product != k3sconfig.RKE2 || removed {
		release()
		return
	}
	pods := &staticPods{killed: make(chan struct{}), ended: make(chan struct{})}
	pods.kill = sync.OnceFunc(func() { close(pods.killed) })
	d.world.locked(func() { d.world.pods[d.machine()] = pods })
	end := func() {
		release()
		d.world.locked(func() { delete(d.world.pods, d.machine()) })
		close(pods.ended)
	}
	lingering := d.host.Spawn(func(powered context.Context) {
		select {
		case <-powered.Done():
		case <-pods.killed:
		}
		end()
	})
	if !lingering {
		end()
	}
}

// killPods ends when those that an earlier run has left are gone.
func (d *daemon) killPods() {
	var pods *staticPods
	if d.world.locked(func() { pods = d.world.pods[d.machine()] }); pods != nil {
		pods.kill()
		<-pods.ended
	}
}
