package k3s

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/systemd"
)

const nodePasswordFile = "/etc/rancher/node/password"

// daemon is one run of `k3s server` or `k3s agent`.
type daemon struct {
	world   *World
	host    Host
	process *shell.Process
	version string

	config *k3sconfig.Config
	name   string
	ip     netip.Addr
}

func (d *daemon) log(level, format string, args ...any) {
	d.process.Warnf("time=%q level=%s msg=%q", time.Now().UTC().Format(time.RFC3339), level, fmt.Sprintf(format, args...))
}

func (d *daemon) machine() int64 { return d.host.Network.ID }

// run returns the reason why k3s exits.
func (d *daemon) run(ctx context.Context, launch k3sconfig.Launch) (err error) {
	if d.config, err = k3sconfig.Load(d.process.Disk.Snapshot(), launch); err != nil {
		return err
	}
	d.log("info", "Starting k3s %s %s", launch.Role, d.version)
	d.name = cmp.Or(d.config.NodeName, strings.ToLower(d.host.Name))
	if d.ip, err = d.nodeIP(); err != nil {
		return err
	}
	if launch.Role == k3sconfig.Server {
		return d.runServer(ctx)
	}
	return d.runAgent(ctx)
}

func (d *daemon) nodeIP() (netip.Addr, error) {
	stack := d.host.Network
	flannel, exists := stack.Named(d.config.FlannelIface)
	if name := d.config.FlannelIface; name != "" && !exists {
		return netip.Addr{}, fmt.Errorf("unable to find interface %s: route ip+net: no such network interface", name)
	} else if exists && !flannel.Addr.IsValid() {
		return netip.Addr{}, fmt.Errorf("can't find ip for interface %s", name)
	}
	for _, ip := range d.config.NodeIPs {
		if _, held := stack.Holding(ip); !held {
			return ip, fmt.Errorf("failed to validate nodeIP: node IP: %q not found in the host's network interfaces", ip)
		}
	}
	switch {
	case len(d.config.NodeIPs) > 0:
		return d.config.NodeIPs[0], nil
	case exists:
		return flannel.Addr, nil
	case stack.PublicIP.IsValid():
		return stack.PublicIP, nil
	}
	return netip.Addr{}, errors.New("no default routes found in \"/proc/net/route\"")
}

// retry logs each failure and tries again, until success or the end of ctx.
func (d *daemon) retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		d.log("error", "%v", err)
		if d.process.Speed.Sleep(ctx, retryPause) != nil {
			return context.Cause(ctx)
		}
	}
}

// reach returns the server that answers at an address.
func (d *daemon) reach(host, port string) (*supervisor, error) {
	if host == "localhost" {
		host = network.Loopback.String()
	}
	to, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("dial tcp: lookup %s: no such host", host)
	}
	peer, at, err := d.host.Network.Route(to)
	if err != nil {
		return nil, err
	}
	var target *supervisor
	d.world.locked(func() { target = d.world.serving[peer.ID] })
	if target == nil || at.Port() != apiPort {
		return nil, memnet.DialError(to, syscall.ECONNREFUSED)
	}
	return target, nil
}

// authenticate makes the checks of a first contact with the configured server.
func (d *daemon) authenticate() (*supervisor, error) {
	address := d.config.Server
	target, err := d.reach(address.Hostname(), cmp.Or(address.Port(), "443"))
	if err != nil {
		return nil, fmt.Errorf("failed to get CA certs: Get \"%s/cacerts\": %w", address, err)
	}
	if err := target.certificate.Leaf.VerifyHostname(address.Hostname()); err != nil {
		return nil, fmt.Errorf("CA cert validation failed: tls: failed to verify certificate: %w", err)
	}
	return target, d.presentToken(target.cluster)
}

func (d *daemon) presentToken(c *cluster) error {
	if err := d.config.Token.CheckCA(c.cas.Server.CertPEM); err != nil {
		return err
	}
	if err := c.Passwords.Admit(d.config); err != nil {
		return fmt.Errorf("failed to retrieve configuration from server: %w", err)
	}
	return nil
}

// runKubelet registers the node and keeps it alive until ctx ends.
func (d *daemon) runKubelet(ctx context.Context, c *cluster) error {
	password, err := d.process.Disk.Read(nodePasswordFile)
	if err != nil {
		password = []byte(rand.Text())
		if err := d.process.Disk.Put(map[string]disk.File{nodePasswordFile: {Mode: 0o600, Data: password}}); err != nil {
			return err
		}
	}
	register := func() error { return d.register(c, string(password)) }
	if err := d.retry(ctx, func() error { return d.world.change(register) }); err != nil {
		return err
	}
	defer c.api.SetNodeAlive(d.name, false)
	d.log("info", "k3s is up and running")
	systemd.Notify(ctx, nil)
	<-ctx.Done()
	return context.Cause(ctx)
}

var errNoQuorum = errors.New("waiting for the API server: etcdserver: no leader")

func (d *daemon) register(c *cluster, password string) error {
	if !c.hasQuorum() {
		return errNoQuorum
	}
	c.followDeletions()
	if old, known := c.Nodes[d.name]; known && old.Password != password {
		//nolint:staticcheck // k3s's own wording
		return fmt.Errorf("Node password rejected, duplicate hostname or contents of '%s' may not match server node-passwd entry", nodePasswordFile)
	}
	err := c.api.RegisterNode(kubeapi.Kubelet{
		Name:          d.name,
		Version:       d.version,
		Arch:          d.host.Arch,
		Server:        d.config.Role == k3sconfig.Server,
		ExternalCloud: d.config.ExternalCloud(),
		InternalIP:    d.ip,
		Labels:        d.config.Labels,
		Taints:        d.config.Taints,
	})
	if err != nil {
		return fmt.Errorf("unable to register node with API server: %w", err)
	}
	c.Nodes[d.name] = node{Machine: d.machine(), Password: password}
	return nil
}
