package k3s

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/clock"
	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// Config is what the clusters' APIs need of the sandbox.
type Config struct {
	Speed    clock.Speed
	StateDir string
	BaseURL  string
	Web      http.Handler
	Gate     *disturb.Gate
}

// World holds every cluster that the machines have founded.
type World struct {
	config Config
	file   statefile.File

	// mu also guards the clusters.
	mu    sync.Mutex
	state struct {
		Founded  int                 `json:"founded"`
		Clusters map[string]*cluster `json:"clusters"`
		// Homes name the cluster that each machine was last part of.
		Homes      map[int64]string `json:"homes"`
		Incidents  []Incident       `json:"incidents"`
		Registries []Registry       `json:"registries"`
	}
	// daemons holds the k3s that runs on each machine.
	daemons map[int64]*daemon
	// closing is set when the machines stop only because the sandbox does.
	closing bool
	// serving holds the servers that answer on their port, by machine.
	serving map[int64]*supervisor
	// pods holds those that outlive their unit, by machine.
	pods map[int64]*staticPods
}

// NewWorld loads the clusters from the state folder.
func NewWorld(config Config) (*World, error) {
	w := &World{config: config, file: statefile.In(config.StateDir, "clusters.json"), serving: map[int64]*supervisor{}, pods: map[int64]*staticPods{}}
	w.daemons, w.state.Clusters, w.state.Homes = map[int64]*daemon{}, map[string]*cluster{}, map[int64]string{}
	return w, w.file.Load(&w.state)
}

// change applies a change under the lock, and saves it if it succeeds.
func (w *World) change(apply func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := apply(); err != nil {
		return err
	}
	return w.file.Save(&w.state)
}

func (w *World) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// Founded counts the clusters ever founded. A reset of existing data founds none.
func (w *World) Founded() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state.Founded
}

// Kubernetes returns the API of the cluster that a machine is a node of, or nil.
func (w *World) Kubernetes(machine int64) *kubeapi.Cluster {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.home(machine); c != nil {
		return c.api
	}
	return nil
}

func (w *World) home(machine int64) *cluster { return w.state.Clusters[w.state.Homes[machine]] }

// Crash ends the k3s that runs on a machine, if any.
func (w *World) Crash(machine int64, reason error) {
	w.locked(func() {
		if d := w.daemons[machine]; d != nil {
			d.stop(reason)
		}
	})
}

// Forget notes that a machine's disk is gone. Its etcd member and its Node
// stay, as they would.
func (w *World) Forget(machine int64) error {
	w.locked(func() { delete(w.state.Homes, machine) })
	return w.releaseDisk(machine, nil)
}

// releaseDisk notes that a machine holds no cluster's data but keep's. A cluster
// goes with the last disk that held its data.
func (w *World) releaseDisk(machine int64, keep *cluster) error {
	var gone []*cluster
	err := w.change(func() error {
		for id, c := range w.state.Clusters {
			c.Disks = slices.DeleteFunc(c.Disks, func(other int64) bool { return other == machine && c != keep })
			if len(c.Disks) == 0 {
				delete(w.state.Clusters, id)
				gone = append(gone, c)
			}
		}
		return nil
	})
	for _, c := range gone {
		c.close()
		err = errors.Join(err, w.objectsFile(c).Remove())
	}
	return err
}

func (w *World) objectsFile(c *cluster) statefile.File {
	return statefile.In(w.config.StateDir, "kubernetes-"+c.ID+".json")
}

// BeginClose says that what stops from now on is no incident.
func (w *World) BeginClose() { w.locked(func() { w.closing = true }) }

// Close stops the APIs. Every machine must be off.
func (w *World) Close() {
	var all []*cluster
	w.locked(func() { all = slices.Collect(maps.Values(w.state.Clusters)) })
	for _, c := range all {
		c.close()
	}
}
