package k3s

import (
	"crypto/rand"
	"testing/fstest"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

// bootstrap is the secret part of a datastore, which servers share.
type bootstrap struct {
	CAFiles   map[string][]byte   `json:"caFiles"`
	Passwords k3sconfig.Passwords `json:"passwords"`
}

// cluster is a datastore and those who share it. World.mu guards what changes.
// A reset makes a new one, and leaves the old to the servers that still hold it.
type cluster struct {
	bootstrap
	ID string `json:"id"`
	// Version is that of the oldest API server that runs, or that ran last.
	Version  string             `json:"version"`
	Etcd     bool               `json:"etcd"`
	Critical k3sconfig.Critical `json:"critical"`
	Disabled []string           `json:"disabled"`
	// Members are the voters, by node name.
	Members map[string]member `json:"members"`
	// Disks are the machines that hold the datastore.
	Disks []int64 `json:"disks"`

	// The rest is set by open.
	api *kubeapi.Cluster
	cas *k3sconfig.CAs
	// running holds the members that are up.
	running map[string]*daemon
	// turn is held by the one server that is joining, which is the learner.
	turn    chan struct{}
	learner *daemon
}

func (d *daemon) newCluster(secrets bootstrap, etcd bool) *cluster {
	return &cluster{
		bootstrap: secrets, ID: rand.Text()[:12], Version: d.version, Etcd: etcd,
		Critical: d.config.Critical, Disabled: d.config.Disable, Members: map[string]member{},
	}
}

func (b bootstrap) loadCAs() (*k3sconfig.CAs, error) {
	root := fstest.MapFS{}
	for name, data := range b.CAFiles {
		root[name[1:]] = &fstest.MapFile{Data: data}
	}
	return k3sconfig.LoadCAs(root)
}

// open starts the API when the first server needs it, by when the rest of a
// restarted sandbox is there for its controllers to call. A new cluster may
// start from a dump.
func (w *World) open(c *cluster, dump []byte) (err error) {
	if c.api != nil {
		return nil
	}
	if c.cas, err = c.loadCAs(); err != nil {
		return err
	}
	c.running, c.turn = map[string]*daemon{}, make(chan struct{}, 1)
	c.api, err = kubeapi.New(kubeapi.Config{
		Speed:          float64(w.config.Speed),
		Version:        c.Version,
		ClientCAs:      c.cas.Client.Pool(),
		ExternalCloud:  c.Critical.DisableCloudController,
		Disabled:       c.Disabled,
		ClusterCIDR:    c.Critical.ClusterCIDRs[0].String(),
		MoreCIDRs:      c.Critical.ClusterCIDRs[1:],
		FlannelBackend: c.podNetwork(),
		BaseURL:        w.config.BaseURL,
		Web:            w.config.Web,
		StateFile:      string(w.objectsFile(c)),
		Restore:        dump,
		RemoveMember: func(name, address string) error {
			return w.change(func() error { return c.removeMember(name, address) })
		},
	})
	if err != nil {
		return err
	}
	c.api.SetQuorum(false)
	return nil
}

// podNetwork takes a plugin that RKE2 installs for Flannel, since no container runs.
func (c *cluster) podNetwork() string {
	if plugin := c.Critical.CNI; plugin != "" && plugin != "none" {
		return "vxlan"
	}
	return c.Critical.FlannelBackend
}

func (c *cluster) close() {
	if c.api != nil {
		c.api.Close()
	}
}

func (c *cluster) hasQuorum() bool {
	return 2*len(c.running) > len(c.Members)
}

// publish tells the API what follows from who is running.
func (c *cluster) publish() error {
	c.api.SetQuorum(c.hasQuorum())
	oldest := ""
	for _, d := range c.running {
		if oldest == "" || release(d.version).LessThan(release(oldest)) {
			oldest = d.version
		}
	}
	if oldest == "" {
		return nil
	}
	c.Version = oldest
	return c.api.SetVersion(oldest)
}
