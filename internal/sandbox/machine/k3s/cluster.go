package k3s

import (
	"context"
	"maps"
	"net/netip"
	"testing/fstest"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

// cluster is a datastore and those who share it. World.mu guards what changes.
type cluster struct {
	ID        string              `json:"id"`
	Version   string              `json:"version"`
	Etcd      bool                `json:"etcd"`
	CAFiles   map[string][]byte   `json:"caFiles"`
	Passwords k3sconfig.Passwords `json:"passwords"`
	Critical  k3sconfig.Critical  `json:"critical"`
	Disabled  []string            `json:"disabled"`
	// Members and Nodes are by node name.
	Members map[string]member `json:"members"`
	Nodes   map[string]node   `json:"nodes"`
	// Disks are the machines that hold the datastore.
	Disks []int64 `json:"disks"`

	// The rest is set by open.
	api *kubeapi.Cluster
	cas *k3sconfig.CAs
	// running can stop each member that is up.
	running map[string]context.CancelCauseFunc
	// learner is held by the one server that is joining.
	learner chan struct{}
}

type member struct {
	Machine int64      `json:"machine"`
	IP      netip.Addr `json:"ip"`
}

type node struct {
	Machine  int64  `json:"machine"`
	Password string `json:"password"`
}

// open starts the API when the first server needs it, by when the rest of a
// restarted sandbox is there for its controllers to call.
func (w *World) open(c *cluster) (err error) {
	if c.api != nil {
		return nil
	}
	root := fstest.MapFS{}
	for name, data := range c.CAFiles {
		root[name[1:]] = &fstest.MapFile{Data: data}
	}
	if c.cas, err = k3sconfig.LoadCAs(root); err != nil {
		return err
	}
	c.running, c.learner = map[string]context.CancelCauseFunc{}, make(chan struct{}, 1)
	c.api, err = kubeapi.New(kubeapi.Config{
		Speed:         float64(w.config.Speed),
		Version:       c.Version,
		ClientCAs:     c.cas.Client.Pool(),
		ExternalCloud: c.Critical.DisableCloudController,
		Disabled:      c.Disabled,
		ClusterCIDR:   c.Critical.ClusterCIDRs[0].String(),
		BaseURL:       w.config.BaseURL,
		Web:           w.config.Web,
		StateFile:     string(w.objectsFile(c)),
	})
	if err != nil {
		return err
	}
	c.api.SetQuorum(false)
	for name := range c.Nodes {
		c.api.SetNodeAlive(name, false)
	}
	return nil
}

func (c *cluster) close() {
	if c.api != nil {
		c.api.Close()
	}
}

func (c *cluster) hasQuorum() bool {
	return 2*len(c.running) > len(c.Members)
}

// followDeletions does what k3s's controllers do when a Node is deleted: they
// forget its password and remove its etcd member, unless that is the last.
func (c *cluster) followDeletions() {
	if !c.hasQuorum() {
		return
	}
	maps.DeleteFunc(c.Nodes, func(name string, _ node) bool {
		if c.api.HasNode(name) {
			return false
		}
		if len(c.Members) > 1 {
			if stop := c.running[name]; stop != nil {
				stop(errRemoved)
			}
			delete(c.Members, name)
			delete(c.running, name)
		}
		return true
	})
	c.api.SetQuorum(c.hasQuorum())
}
