package k3s

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

func (d *daemon) runServer(ctx context.Context) (err error) {
	if err := d.checkManifests(); err != nil {
		return err
	}
	removed := func() bool { return errors.Is(err, errRemoved) || errors.Is(context.Cause(ctx), errRemoved) }
	c, err := d.openDatastore(ctx)
	closeAPI := func() {}
	if c != nil {
		defer func() { d.endControlPlane(func() { closeAPI(); d.leave(c) }, removed()) }()
	}
	if err == nil {
		err = d.serveCluster(ctx, c, &closeAPI)
	} else {
		err = fmt.Errorf("starting kubernetes: preparing server: %w", err)
	}
	if removed() && d.product != k3sconfig.RKE2 { // Only the embedded etcd leaves a tombstone.
		return errors.Join(errRemoved, d.process.Disk.Put(map[string]disk.File{tombstoneFile: {Mode: 0o600}}))
	}
	return err
}

// serveCluster leaves a port that is the API server's alone open, for closeAPI.
func (d *daemon) serveCluster(ctx context.Context, c *cluster, closeAPI *func()) error {
	if err := errors.Join(d.world.releaseDisk(d.machine(), c), d.finishReset(c)); err != nil {
		return err
	}
	s, closePort, err := d.serve(c)
	if err != nil {
		return err
	}
	defer closePort()
	if d.product.SupervisorPort() != apiPort {
		closeOwn, err := s.listen(apiPort, c.api)
		if err != nil {
			return err
		}
		*closeAPI = closeOwn
	}
	own := func() (*cluster, error) { return c, nil }
	k, err := d.register(ctx, own)
	if err != nil {
		return err
	}
	if err := d.process.Disk.RemoveAll(d.at(behindFile)); err != nil {
		k.fallSilent()
		return err
	}
	d.reconcileSnapshots()
	var schedule sync.WaitGroup
	defer schedule.Wait()
	defer d.stop(nil)
	schedule.Go(func() { d.tendSnapshots(ctx) })
	return k.run(ctx, own)
}

// openDatastore returns a cluster once this server is a running member of it,
// and then does so even beside an error.
func (d *daemon) openDatastore(ctx context.Context) (*cluster, error) {
	held, err := d.heldCluster()
	if err != nil {
		return nil, err
	}
	startup := d.config.Startup(d.process.Disk.Snapshot())
	switch {
	case startup == k3sconfig.Join:
		return d.join(ctx)
	case held != nil:
		return d.resume(ctx, held, startup != k3sconfig.SQLite)
	}
	return d.found(ctx, startup == k3sconfig.Init)
}

func (d *daemon) newBootstrap() (bootstrap, error) {
	cas, err := k3sconfig.LoadCAs(d.product.View(d.process.Disk.Snapshot()))
	if err != nil {
		return bootstrap{}, err
	}
	passwords := d.config.Passwords()
	passwords.Server = cmp.Or(passwords.Server, rand.Text())
	passwords.Agent = cmp.Or(passwords.Agent, passwords.Server)
	return bootstrap{CAFiles: cas.Files(), Passwords: passwords},
		errors.Join(d.config.Token.CheckCA(cas.Server.CertPEM), d.config.AgentToken.CheckCA(cas.Server.CertPEM))
}

func (d *daemon) found(ctx context.Context, etcd bool) (*cluster, error) {
	secrets, err := d.newBootstrap()
	if err != nil {
		return nil, err
	}
	if err := d.process.Speed.Sleep(ctx, foundingTime); err != nil {
		return nil, err
	}
	d.member = newMemberName(d.name)
	return d.enter(d.newCluster(secrets, etcd), func() error {
		d.world.state.Founded++
		return nil
	})
}

func (d *daemon) join(ctx context.Context) (*cluster, error) {
	target, err := d.authenticate()
	if err != nil {
		return nil, err
	}
	c := target.cluster
	if err := errors.Join(d.config.Critical.Match(target.config.Critical), d.checkCAFiles(c)); err != nil {
		return nil, fmt.Errorf("failed to validate server configuration: %w", err)
	}
	if _, _, err := d.host.Network.Route(netip.AddrPortFrom(target.ip, etcdPeerPort)); err != nil {
		return nil, fmt.Errorf("failed to get MemberList from the etcd cluster: %w", err)
	}
	d.member = newMemberName(d.name)
	d.log("info", "Adding member %s to the etcd cluster, once no other learner is joining", d.member)
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	d.world.locked(func() {
		if err = d.admissible(c); err == nil {
			c.learner = d
		}
	})
	if err != nil {
		return nil, err
	}
	defer d.world.locked(func() { c.learner = nil })
	if err := d.process.Speed.Sleep(ctx, joiningTime); err != nil {
		return nil, err
	}
	return d.enter(c, func() error { return d.admissible(c) })
}

func (d *daemon) admissible(c *cluster) error {
	switch _, taken := c.Members[d.name]; {
	case !c.Etcd:
		return errors.New("etcd disabled: the target server uses SQLite")
	case taken:
		return errors.New("duplicate node name found, please use a unique name for this node")
	case len(c.running) < len(c.Members):
		return fmt.Errorf("failed to add etcd member: %w", errUnhealthy)
	}
	for _, m := range c.Members {
		if m.IP == d.ip {
			return errors.New("failed to add etcd member: etcdserver: Peer URLs already exists")
		}
	}
	return d.checkServerVersion(c)
}

func (d *daemon) resume(ctx context.Context, c *cluster, etcd bool) (*cluster, error) {
	if err := d.process.Speed.Sleep(ctx, resumingTime); err != nil {
		return nil, err
	}
	return d.enter(c, func() error {
		if err := d.checkBootstrap(c); err != nil {
			return err
		}
		m, isMember := c.memberOn(d.machine())
		switch {
		case !isMember && len(c.running) == 0:
			return errNoQuorum // only a peer can tell it that it was removed
		case !isMember:
			return errRemoved
		case c.Members[d.name] != m || m.IP != d.ip:
			return fmt.Errorf("this server is not a member of the etcd cluster as %s=https://%s:%d", d.name, d.ip, etcdPeerPort)
		}
		if err := d.checkServerVersion(c); err != nil {
			return err
		}
		d.member, c.Etcd = cmp.Or(m.Name, newMemberName(d.name)), etcd
		c.Passwords.Agent = cmp.Or(d.config.AgentToken.Password, c.Passwords.Agent)
		return nil
	})
}
