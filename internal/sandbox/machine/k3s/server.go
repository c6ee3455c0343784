package k3s

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

// These files name the cluster whose data a server holds.
const (
	etcdFile   = k3sconfig.WALDir + "/cluster"
	sqliteFile = k3sconfig.DataDir + "/server/db/state.db"
)

const etcdPeerPort = 2380

var errRemoved = errors.New("this node has been removed from the cluster - please restart k3s to rejoin the cluster")

func (d *daemon) runServer(ctx context.Context) error {
	if manifests, _ := d.process.Disk.ReadDir(k3sconfig.DataDir + "/server/manifests"); len(manifests) > 0 {
		return errors.New("the manifests folder is not simulated")
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c, err := d.openDatastore(ctx, stop)
	if c != nil {
		defer d.leave(c)
	}
	if err != nil {
		return fmt.Errorf("starting kubernetes: preparing server: %w", err)
	}
	closePort, err := d.serve(c)
	if err != nil {
		return err
	}
	defer closePort()
	return d.runKubelet(ctx, c)
}

// openDatastore returns a cluster once this server is a running member of it,
// and then does so even beside an error.
func (d *daemon) openDatastore(ctx context.Context, stop context.CancelCauseFunc) (*cluster, error) {
	held, err := d.heldCluster()
	if err != nil {
		return nil, err
	}
	startup := d.config.Startup(d.process.Disk.Snapshot())
	switch {
	case startup == k3sconfig.Join:
		return d.join(ctx, stop)
	case held != nil:
		return d.resume(ctx, held, startup != k3sconfig.SQLite, stop)
	}
	return d.found(ctx, startup == k3sconfig.Init, stop)
}

// heldCluster returns the cluster whose data is on the disk. It discards the
// data of a removed member, and of a start that was cut short.
func (d *daemon) heldCluster() (held *cluster, err error) {
	for _, file := range []string{etcdFile, sqliteFile} {
		id, _ := d.process.Disk.Read(file) // missing on a first start
		d.world.locked(func() {
			if c := d.world.state.Clusters[string(id)]; c != nil && c.memberOn(d.machine()) != "" {
				held = c
			}
		})
	}
	if held != nil {
		return held, nil
	}
	return nil, d.process.Disk.RemoveAll(k3sconfig.DataDir + "/server/db/etcd")
}

func (c *cluster) memberOn(machine int64) string {
	for name, m := range c.Members {
		if m.Machine == machine {
			return name
		}
	}
	return ""
}

func (d *daemon) found(ctx context.Context, etcd bool, stop context.CancelCauseFunc) (*cluster, error) {
	cas, err := k3sconfig.LoadCAs(d.process.Disk.Snapshot())
	if err != nil {
		return nil, err
	}
	if err := errors.Join(d.config.Token.CheckCA(cas.Server.CertPEM), d.config.AgentToken.CheckCA(cas.Server.CertPEM)); err != nil {
		return nil, err
	}
	if err := d.process.Speed.Sleep(ctx, foundingTime); err != nil {
		return nil, err
	}
	passwords := d.config.Passwords()
	passwords.Server = cmp.Or(passwords.Server, rand.Text())
	passwords.Agent = cmp.Or(passwords.Agent, passwords.Server)
	c := &cluster{
		ID: rand.Text()[:12], Version: d.version, Etcd: etcd, CAFiles: cas.Files(), Passwords: passwords,
		Critical: d.config.Critical, Disabled: d.config.Disable, Members: map[string]member{}, Nodes: map[string]node{},
	}
	return d.enter(c, stop, func() error {
		d.world.state.Clusters[c.ID] = c
		d.world.state.Founded++
		return nil
	})
}

func (d *daemon) join(ctx context.Context, stop context.CancelCauseFunc) (*cluster, error) {
	target, err := d.authenticate()
	if err != nil {
		return nil, err
	}
	c := target.cluster
	if err := errors.Join(d.config.Critical.Match(c.Critical), d.checkCAFiles(c)); err != nil {
		return nil, fmt.Errorf("failed to validate server configuration: %w", err)
	}
	if _, _, err := d.host.Network.Route(netip.AddrPortFrom(target.ip, etcdPeerPort)); err != nil {
		return nil, fmt.Errorf("failed to get MemberList from the etcd cluster: %w", err)
	}
	if err := d.world.change(func() error { return d.admissible(c) }); err != nil {
		return nil, err
	}
	d.log("info", "Adding member %s to the etcd cluster, once no other learner is joining", d.name)
	select {
	case c.learner <- struct{}{}:
		defer func() { <-c.learner }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := d.process.Speed.Sleep(ctx, joiningTime); err != nil {
		return nil, err
	}
	return d.enter(c, stop, func() error { return d.admissible(c) })
}

func (d *daemon) admissible(c *cluster) error {
	c.followDeletions()
	switch _, taken := c.Members[d.name]; {
	case !c.Etcd:
		return errors.New("etcd disabled: the target server uses SQLite")
	case !c.hasQuorum():
		return errors.New("failed to add etcd member: etcdserver: unhealthy cluster")
	case taken:
		return errors.New("duplicate node name found, please use a unique name for this node")
	}
	return nil
}

func (d *daemon) resume(ctx context.Context, c *cluster, etcd bool, stop context.CancelCauseFunc) (*cluster, error) {
	if password := d.config.Token.Password; password != "" && password != c.Passwords.Server {
		return nil, errors.New("bootstrap data already found and encrypted with different token")
	}
	if err := d.checkCAFiles(c); err != nil {
		return nil, err
	}
	if err := d.process.Speed.Sleep(ctx, resumingTime); err != nil {
		return nil, err
	}
	return d.enter(c, stop, func() error {
		if c.Members[d.name] != (member{Machine: d.machine(), IP: d.ip}) {
			return fmt.Errorf("this server is not a member of the etcd cluster as %s=https://%s:%d", d.name, d.ip, etcdPeerPort)
		}
		c.Etcd = etcd
		return nil
	})
}

func (d *daemon) checkCAFiles(c *cluster) error {
	for name, stored := range c.CAFiles {
		if data, err := d.process.Disk.Read(name); err == nil && !bytes.Equal(data, stored) {
			return fmt.Errorf("%s newer than datastore and could cause a cluster outage", name)
		}
	}
	return nil
}

// enter makes this server a running member if admit agrees. The disk is saved
// before the membership, so that a crash between the two is harmless.
func (d *daemon) enter(c *cluster, stop context.CancelCauseFunc, admit func() error) (entered *cluster, err error) {
	err = d.world.change(func() error {
		if err := d.world.open(c); err != nil {
			return err
		}
		if err := admit(); err != nil {
			return err
		}
		files, err := serverFiles(c)
		if err != nil {
			return err
		}
		datastore := sqliteFile
		if c.Etcd {
			datastore = etcdFile
		}
		files[datastore] = disk.File{Mode: 0o600, Data: []byte(c.ID)}
		if err := d.process.Disk.Put(files); err != nil {
			return err
		}
		if _, known := c.Members[d.name]; !known {
			c.Members[d.name] = member{Machine: d.machine(), IP: d.ip}
			c.Disks = append(c.Disks, d.machine())
		}
		c.running[d.name], entered = stop, c
		c.api.SetQuorum(c.hasQuorum())
		return nil
	})
	return entered, err
}

func (d *daemon) leave(c *cluster) {
	err := d.world.change(func() error {
		c.followDeletions()
		if c.memberOn(d.machine()) == d.name {
			delete(c.running, d.name)
		}
		c.api.SetQuorum(c.hasQuorum())
		return nil
	})
	if err != nil {
		d.log("error", "%v", err)
	}
}
