package k3s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const serverDir = k3sconfig.DataDir + "/server"

// daemon is one run of k3s.
type daemon struct {
	world   *World
	host    Host
	process *shell.Process
	product k3sconfig.Product
	version string

	config *k3sconfig.Config
	name   string
	// ips are the node's addresses, and ip is the first of them.
	ips []netip.Addr
	ip  netip.Addr
	// stop ends the run with a reason.
	stop context.CancelCauseFunc
	// member is a server's name in etcd.
	member string
}

func (d *daemon) log(level, format string, args ...any) {
	d.process.Warnf("time=%q level=%s msg=%q", time.Now().UTC().Format(time.RFC3339), level, fmt.Sprintf(format, args...))
}

// at is where this product has the file that k3s has at name.
func (d *daemon) at(name string) string { return d.product.Path(name) }

func (d *daemon) machine() int64 { return d.host.Network.ID }

func (d *daemon) trouble() Trouble { return d.host.Trouble(d.version) }

// run returns the reason why k3s exits. Only a reset ends well.
func (d *daemon) run(ctx context.Context, launch k3sconfig.Launch) (err error) {
	if d.config, err = k3sconfig.Load(d.process.Disk.Snapshot(), launch); err != nil {
		return err
	}
	d.log("info", "Starting %s %s %s", d.product, launch.Role, d.version)
	ctx, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	release, err := d.occupy()
	if err != nil {
		return err
	}
	defer release()
	if err := cmp.Or(d.trouble().Fatal, d.checkCgroups()); err != nil {
		return err
	}
	d.name = cmp.Or(d.config.NodeName, strings.ToLower(d.host.Name))
	if d.ips, err = d.nodeIPs(); err != nil {
		return err
	}
	d.ip = d.ips[0]
	d.killPods() // This run replaces them.
	ports := []uint16{kubeletPort}
	if launch.Role == k3sconfig.Server && d.config.Startup(d.process.Disk.Snapshot()) != k3sconfig.SQLite {
		ports = append(ports, etcdClientPort, etcdPeerPort)
	}
	releasePorts, err := d.holdPorts(ports...)
	if err != nil {
		return err
	}
	defer releasePorts()
	switch {
	case d.config.ClusterReset:
		return d.reset(ctx)
	case launch.Role == k3sconfig.Server:
		return d.runServer(ctx)
	}
	return d.runAgent(ctx)
}

// occupy fails if another k3s runs on the machine.
func (d *daemon) occupy() (release func(), err error) {
	w := d.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.daemons[d.machine()] != nil {
		return nil, errors.New("listen tcp 127.0.0.1:6444: bind: address already in use")
	}
	w.daemons[d.machine()] = d
	return func() { w.locked(func() { delete(w.daemons, d.machine()) }) }, nil
}

// unusedName ends a path with the time. The simulated seconds pass faster than
// the clock's, so it may have to take a later one.
func (d *daemon) unusedName(prefix string) string {
	for second := time.Now().Unix(); ; second++ {
		if name := fmt.Sprintf("%s-%d", prefix, second); !d.process.Disk.Exists(name) {
			return name
		}
	}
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

// reach returns the first server that answers at a name or an address.
func (d *daemon) reach(host, port string) (target *supervisor, err error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, err
	}
	addrs, err := d.host.Network.Resolve(host)
	if err != nil {
		return nil, fmt.Errorf("dial tcp: lookup %s: no such host", host)
	}
	for _, addr := range addrs {
		if target, err = d.reachAt(netip.AddrPortFrom(addr, uint16(number))); err == nil {
			break
		}
	}
	return target, err
}

func (d *daemon) reachAt(to netip.AddrPort) (*supervisor, error) {
	peer, at, err := d.host.Network.Route(to)
	if err != nil {
		return nil, err
	}
	var target *supervisor
	d.world.locked(func() { target = d.world.serving[peer.ID] })
	switch {
	case target != nil && target.product == k3sconfig.RKE2 && at.Port() == apiPort:
		return nil, errors.New("401 Unauthorized") // That is the API server itself.
	case target == nil || at.Port() != target.product.SupervisorPort():
		return nil, memnet.DialError(to, syscall.ECONNREFUSED)
	case target.product != d.product:
		return nil, fmt.Errorf("/v1-%s/config: 404 Not Found", d.product)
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
	var passwords k3sconfig.Passwords
	d.world.locked(func() { passwords = c.Passwords })
	if err := passwords.Admit(d.config); err != nil && !d.admitted(c) {
		return fmt.Errorf("failed to retrieve configuration from server: %w", err)
	}
	return nil
}
