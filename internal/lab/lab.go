//go:build linux

package lab

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/mirror"
)

// PodImage is on every node, and has busybox's commands.
const PodImage = "localhost/busybox:1"

// callerPath, at serviceIP, answers with the address that the request came from.
const callerPath = "/caller"

// cloudSpeed shortens the simulated API's delays. The machines take their real time.
const cloudSpeed = 5

// image is laid over the cached root filesystem, so changing it needs no rebuild.
//
//go:embed image
var image embed.FS

// Lab is one simulated Hetzner whose servers are real machines, and a site with hosts of no cloud.
type Lab struct {
	cache     cache
	record    *record
	network   *network
	fleet     *fleet
	balancers *balancers
	cloud     *hetzner.Cloud
	server    *http.Server
	resolvers []*net.UDPConn
	s3        *scenario.Process

	kubeadm    kubeadmMirror
	hostsAdded atomic.Int64

	mu         sync.Mutex
	networkErr error // from firewalls, routes and balancers, which have no caller to tell
}

// Start clears up after killed runs and opens a lab. The caller must Close it.
func Start(ctx context.Context) (*Lab, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("the lab needs root, to make namespaces and cgroups")
	}
	c, err := openCache()
	if err != nil {
		return nil, err
	}
	l := &Lab{cache: c}
	if l.record, err = startRecord(c.runs); err != nil {
		return nil, err
	}
	if err := l.open(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Lab) open(ctx context.Context) error {
	releases, err := buildReleases(ctx, l.record.dir, l.cache)
	if err != nil {
		return err
	}
	layer := filepath.Join(l.record.dir, "image")
	files, err := fs.Sub(image, "image")
	if err != nil {
		return err
	}
	if err := os.CopyFS(layer, files); err != nil {
		return err
	}
	if l.network, err = newNetwork(l.record); err != nil {
		return err
	}
	l.fleet = &fleet{
		network: l.network, layers: layer + ":" + l.cache.rootfs, kubernetes: l.cache.kubernetes,
		running: map[int64]*machine{}, hosts: map[int64]*Host{},
	}
	l.balancers = &balancers{network: l.network, running: map[int64]*balancer{}}
	l.cloud, err = hetzner.New(hetzner.Config{Speed: cloudSpeed, Backend: l.fleet, PublicRange: publicRange, Observe: l.observe})
	if err != nil {
		return err
	}
	for _, address := range resolverIPs {
		resolver, err := l.network.startResolver(address)
		if err != nil {
			return err
		}
		l.resolvers = append(l.resolvers, resolver)
	}
	return l.serve(releases)
}

func (l *Lab) serve(releases mirror.Config) error {
	listener, err := l.network.internet.listen(netip.AddrPortFrom(serviceIP, 80))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", l.cloud)
	mux.Handle("/mirror/", http.StripPrefix("/mirror", mirror.New(releases)))
	l.kubeadm.route(mux, l.cache)
	mux.HandleFunc(callerPath, func(w http.ResponseWriter, r *http.Request) {
		caller, _, _ := net.SplitHostPort(r.RemoteAddr)
		fmt.Fprint(w, caller)
	})
	l.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = l.server.Serve(listener) }() // until Close
	return nil
}

func (l *Lab) observe(topology hetzner.Topology) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.networkErr = errors.Join(l.networkErr,
		l.network.setFirewalls(topology.Servers), l.network.setRoutes(topology.Routes), l.balancers.set(topology.Balancers))
}

func (l *Lab) networkErrors() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.networkErr
}

// Close removes everything that the lab made, whatever still runs in it.
func (l *Lab) Close() error {
	l.stopS3()
	var err error
	if l.server != nil {
		err = l.server.Close()
	}
	for _, resolver := range l.resolvers {
		err = errors.Join(err, resolver.Close())
	}
	if l.cloud != nil {
		err = errors.Join(err, l.cloud.Close())
		l.observe(hetzner.Topology{})
		err = errors.Join(err, l.fleet.close(), l.networkErrors())
	}
	return errors.Join(err, l.record.clear())
}

func cloudEndpoint() string { return fmt.Sprintf("http://%s/v1", serviceIP) }

// Mirror is the URL that k3s's releases are under.
func (l *Lab) Mirror() string { return fmt.Sprintf("http://%s/mirror", serviceIP) }

// Account returns the account of a new, empty project.
func (l *Lab) Account() scenario.Account {
	return scenario.Account{
		Name: "lab", Provider: "hetzner", Token: (rand.Text() + rand.Text() + rand.Text())[:64],
		Endpoint: cloudEndpoint(), Mirror: l.Mirror(),
	}
}

// Place is the lab's public side, from which the cloud and its machines can be reached.
func (l *Lab) Place() scenario.Place { return l.network.internet.place() }

// Kubectl is the path of the stable channel's kubectl, which is within one minor of every release.
func (l *Lab) Kubectl() string {
	return filepath.Join(l.cache.kubernetes, l.cache.stable(), "kubectl")
}
