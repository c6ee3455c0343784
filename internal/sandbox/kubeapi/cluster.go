// Package kubeapi simulates the Kubernetes API of one k3s cluster, with the
// controllers that matter to a cluster's creator: k3s's Helm controller, and
// what the charts that it installs would do.
//
// No container runs. A pod counts as running until it is deleted, and a client's jobs are only stored.
package kubeapi

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/k3yard/k3yard/internal/sandbox/rancher"
)

// Config describes a cluster as its first server was configured.
type Config struct {
	// Speed divides every delay. Zero means 1.
	Speed float64
	// Version is the k3s version, such as "v1.36.5+k3s1".
	Version   string
	ClientCAs *x509.CertPool
	// ExternalCloud means that k3s's built-in cloud controller is off.
	ExternalCloud bool
	// Disabled is k3s's `disable` list.
	Disabled []string
	// FlannelBackend is "none" if the nodes wait for another CNI.
	FlannelBackend string
	// ClusterCIDR is the pod range. Empty means k3s's default.
	ClusterCIDR string
	// MoreCIDRs are a dual-stack cluster's other pod ranges.
	MoreCIDRs []netip.Prefix
	// Web is called in-process, and serves Hetzner's API at BaseURL+"/v1".
	BaseURL string
	Web     http.Handler
	// StateFile, if set, keeps the objects across the death of the process.
	StateFile string
	// Restore, if set, is a Dump to start from.
	Restore []byte
	// RemoveMember removes the etcd member that has both this name and this
	// address, if there is one. It is called with no lock held.
	RemoveMember func(name, address string) error
}

// Cluster is an http.Handler to be served behind TLS that asks for client
// certificates. It starts with quorum and with no node alive.
type Cluster struct {
	config  Config
	program program
	version *version.Version
	stop    context.CancelFunc
	loops   sync.WaitGroup
	// rancher answers while its chart runs. It takes mu under a lock of its own.
	rancher *rancher.Server

	// mu guards all below. It is never held during a call to config.Web.
	mu     sync.Mutex
	store  *store
	quorum bool
	closed bool
	// outages counts losses of quorum, so that a watch notices even a short one.
	outages int
	// alive has no entry for a node that was not heard of since New.
	alive         map[string]bool
	failingCharts map[string]bool
	cloud         *cloudSession
	csi           *csiSession
	autoscaler    *autoscalerSession
	// hardware is what each node would read from its metadata service.
	hardware map[string]Hardware
	folders  map[string]Folders
	hosts    map[string]Host
}

// New starts a cluster, or resumes the one in the state file. Close it after use.
func New(config Config) (*Cluster, error) {
	if config.ClientCAs == nil {
		return nil, errors.New("kubeapi: ClientCAs is required")
	}
	if config.Speed < 0 {
		return nil, errors.New("kubeapi: Speed is negative")
	}
	parsed, err := version.ParseSemantic(config.Version)
	if err != nil {
		return nil, fmt.Errorf("kubeapi: %w", err)
	}
	config.Speed = cmp.Or(config.Speed, 1)
	config.ClusterCIDR = cmp.Or(config.ClusterCIDR, "10.42.0.0/16")

	objects, err := openStore(config.StateFile)
	if err == nil {
		err = objects.restore(config.Restore)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeapi: %w", err)
	}
	if err := seed(objects, config.Disabled); err != nil {
		return nil, fmt.Errorf("kubeapi: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Cluster{
		config: config, program: programOf(config.Version), version: parsed, stop: stop, store: objects, quorum: true,
		alive: map[string]bool{}, failingCharts: map[string]bool{}, folders: map[string]Folders{}, hosts: map[string]Host{},
	}
	objects.scaled, c.hardware = c.scaled, map[string]Hardware{}
	c.rancher = rancher.New(rancherStore{c})
	c.startControllers(ctx)
	return c, nil
}

// SetQuorum says whether etcd has quorum. Without it, requests get 503,
// watches end and controllers stop.
func (c *Cluster) SetQuorum(quorum bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.quorum && !quorum {
		c.outages++
	}
	c.quorum = quorum
	c.store.notify()
}

// FailChart makes every install job fail whose HelmChart or chart has this
// name, and the uninstall of its release, until it is called again with false.
func (c *Cluster) FailChart(name string, fail bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failingCharts[name] = fail
	c.store.notify()
}

// Close ends all watches and waits for the controllers to stop. It leaves the
// state file in place, and may be called more than once.
func (c *Cluster) Close() {
	c.mu.Lock()
	c.closed = true
	c.store.notify()
	c.mu.Unlock()
	c.stop()
	c.loops.Wait()
}

func (c *Cluster) serving() bool { return c.quorum && !c.closed }

func (c *Cluster) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) / c.config.Speed)
}
