package k3s

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const resetFlag = serverDir + "/db/reset-flag"

// reset is `k3s server --cluster-reset`: it leaves this server the only member
// of a cluster that does not run yet.
func (d *daemon) reset(ctx context.Context) error {
	if d.config.RestorePath == "" && d.process.Disk.Exists(d.at(resetFlag)) {
		return fmt.Errorf("managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start k3s normally. "+
			"If you need to perform another cluster reset, you must first manually delete the %s file", d.at(resetFlag))
	}
	if err := d.process.Speed.Sleep(ctx, resetTime); err != nil {
		return err
	}
	read := d.ownContents
	if d.config.RestorePath != "" {
		read = d.snapshotContents
	}
	data, err := read()
	if err != nil {
		return fmt.Errorf("starting kubernetes: preparing server: start managed database: %w", err)
	}
	c := d.newCluster(data.bootstrap, true)
	d.member = newMemberName(d.name)
	err = d.world.change(func() error {
		if err := d.world.open(c, data.Objects); err != nil {
			return err
		}
		if data.Objects == nil {
			d.world.state.Founded++
		}
		return errors.Join(
			d.process.Disk.Put(map[string]disk.File{d.at(resetFlag): {Mode: 0o600}}), d.process.Disk.RemoveAll(d.at(behindFile)), d.settle(c))
	})
	if err := errors.Join(err, d.world.releaseDisk(d.machine(), c)); err != nil {
		return err
	}
	d.log("info", "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. "+
		"Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes")
	return nil
}

// ownContents are those of the server's disk. Without any, a reset founds an empty cluster.
func (d *daemon) ownContents() (data contents, err error) {
	held, err := d.heldCluster()
	if err != nil {
		return data, err
	}
	if held == nil {
		data.bootstrap, err = d.newBootstrap()
		return data, err
	}
	err = d.world.change(func() error {
		if err := errors.Join(d.world.open(held, nil), d.checkBootstrap(held)); err != nil {
			return err
		}
		data = contents{bootstrap: held.bootstrap, Objects: held.api.Dump()}
		return nil
	})
	if behind, missing := d.process.Disk.Read(d.at(behindFile)); missing == nil {
		data.Objects = behind
	}
	return data, err
}

// snapshotContents sets the old data aside before it looks into the file, as
// k3s does. So a failed restore leaves a server without its datastore.
func (d *daemon) snapshotContents() (data contents, err error) {
	token, err := d.restoreToken()
	if err != nil {
		return data, err
	}
	// k3s changes into its data folder first.
	inDataDir := d.process.Child()
	inDataDir.Dir = d.at(serverDir)
	file, err := d.process.Disk.Read(inDataDir.Path(d.config.RestorePath))
	if err != nil {
		return data, fmt.Errorf("etcd: snapshot path does not exist: %s", d.config.RestorePath)
	}
	if d.process.Disk.Exists(d.at(etcdDir)) {
		if err := d.process.Disk.Rename(d.at(etcdDir), d.unusedName(d.at(etcdDir)+"-old")); err != nil {
			return data, err
		}
	}
	if data, err = unseal(file, token.Password); err != nil {
		return data, err
	}
	if minor(data.Version) > minor(d.version) {
		return data, fmt.Errorf("k3s %s cannot restore a snapshot of %s", d.version, data.Version)
	}
	return data, token.CheckCA(data.CAFiles[k3sconfig.TLSDir+"/server-ca.crt"])
}

func (d *daemon) restoreToken() (k3sconfig.Token, error) {
	if d.config.Token.Password != "" {
		return d.config.Token, nil
	}
	saved, err := d.process.Disk.Read(d.at(tokenFile))
	if err != nil {
		return k3sconfig.Token{}, errors.New(d.at(tokenFile) + " does not exist, please pass --token to complete the restoration")
	}
	return k3sconfig.ParseToken(strings.TrimSpace(string(saved)))
}

// finishReset is the part of a reset that falls to the next start.
func (d *daemon) finishReset(c *cluster) error {
	if !d.process.Disk.Exists(d.at(resetFlag)) {
		return nil
	}
	if err := c.api.FinishReset(d.name); err != nil {
		return err
	}
	return d.process.Disk.RemoveAll(d.at(resetFlag))
}
