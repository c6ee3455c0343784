package k3s

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const (
	etcdDir = serverDir + "/db/etcd"
	// These two name the cluster whose data a server holds.
	etcdFile   = k3sconfig.WALDir + "/cluster"
	sqliteFile = serverDir + "/db/state.db"

	tombstoneFile = etcdDir + "/tombstone"
	// behindFile holds the objects as they were when a member stopped and the
	// others carried on. They are all that a reset of that member recovers.
	behindFile = etcdDir + "/member/snap/db"
)

// heldCluster returns the cluster whose data is on the disk. It sets aside the
// data under a tombstone, and discards that of a start that was cut short.
func (d *daemon) heldCluster() (held *cluster, err error) {
	if d.process.Disk.Exists(d.at(tombstoneFile)) {
		d.log("info", "tombstone file has been detected, removing data dir to rejoin the cluster")
		if err := d.process.Disk.Rename(d.at(etcdDir), d.unusedName(d.at(etcdDir)+"-backup")); err != nil {
			return nil, err
		}
	}
	for _, file := range []string{d.at(sqliteFile), d.at(etcdFile)} {
		id, _ := d.process.Disk.Read(file) // missing on a first start
		d.world.locked(func() {
			if c := d.world.state.Clusters[string(id)]; c != nil && slices.Contains(c.Disks, d.machine()) {
				held = c
			}
		})
	}
	if held != nil {
		return held, nil
	}
	return nil, d.process.Disk.RemoveAll(d.at(etcdDir))
}

func (d *daemon) checkBootstrap(c *cluster) error {
	if password := d.config.Token.Password; password != "" && password != c.Passwords.Server {
		return errWrongToken
	}
	return d.checkCAFiles(c)
}

func (d *daemon) checkCAFiles(c *cluster) error {
	for name, stored := range c.CAFiles {
		if data, err := d.process.Disk.Read(d.at(name)); err == nil && !bytes.Equal(data, stored) {
			return fmt.Errorf("%s newer than datastore and could cause a cluster outage", d.at(name))
		}
	}
	return nil
}

// enter makes this server a running member if admit agrees.
func (d *daemon) enter(c *cluster, admit func() error) (entered *cluster, err error) {
	err = d.world.change(func() error {
		if err := d.world.open(c, nil); err != nil {
			return err
		}
		if err := admit(); err != nil {
			return err
		}
		if err := d.settle(c); err != nil {
			return err
		}
		c.running[d.name], entered = d, c
		return c.publish()
	})
	return entered, err
}

// settle makes this server a member. The disk is saved before the membership,
// so that a crash between the two is harmless.
func (d *daemon) settle(c *cluster) error {
	if err := d.renewCertificates(c.cas, serverCertificates); err != nil {
		return err
	}
	files, err := d.serverFiles(c)
	if err != nil {
		return err
	}
	datastore := d.at(sqliteFile)
	if c.Etcd {
		datastore = d.at(etcdFile)
		files[d.at(etcdDir)+"/name"] = disk.File{Mode: 0o600, Data: []byte(d.member)}
	}
	files[datastore] = disk.File{Mode: 0o600, Data: []byte(c.ID)}
	if err := d.process.Disk.Put(files); err != nil {
		return err
	}
	if !slices.Contains(c.Disks, d.machine()) {
		c.Disks = append(c.Disks, d.machine())
	}
	c.Members[d.name] = d.asMember()
	d.world.state.Clusters[c.ID], d.world.state.Homes[d.machine()] = c, c.ID
	return nil
}

func (d *daemon) leave(c *cluster) {
	err := d.world.change(func() error {
		if c.running[d.name] != d {
			return nil
		}
		hadQuorum := c.hasQuorum()
		delete(c.running, d.name)
		err := c.publish()
		switch {
		case !c.hasQuorum() && hadQuorum:
			d.report(QuorumLost, c)
		case c.hasQuorum() && !d.world.closing && d.process.Disk.Exists(d.at(etcdFile)):
			err = errors.Join(err, d.process.Disk.Put(map[string]disk.File{d.at(behindFile): {Mode: 0o600, Data: c.api.Dump()}}))
		}
		return err
	})
	if err != nil {
		d.log("error", "%v", err)
	}
}
