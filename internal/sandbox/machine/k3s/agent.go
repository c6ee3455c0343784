package k3s

import (
	"context"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

// knownServersFile lets an agent restart while the server that it first joined is gone.
const knownServersFile = k3sconfig.DataDir + "/agent/etc/k3s-agent-load-balancer"

func (d *daemon) runAgent(ctx context.Context) error {
	var c *cluster
	err := d.retry(ctx, func() (err error) {
		c, err = d.findCluster()
		return err
	})
	if err != nil {
		return err
	}
	if err := d.process.Speed.Sleep(ctx, agentTime); err != nil {
		return err
	}
	var servers []string
	d.world.locked(func() {
		for _, m := range c.Members {
			servers = append(servers, m.IP.String())
		}
	})
	known := disk.File{Mode: 0o600, Data: []byte(strings.Join(servers, "\n"))}
	if err := d.process.Disk.Put(map[string]disk.File{knownServersFile: known}); err != nil {
		return err
	}
	return d.runKubelet(ctx, c)
}

func (d *daemon) findCluster() (*cluster, error) {
	target, err := d.authenticate()
	if err == nil {
		return target.cluster, nil
	}
	known, _ := d.process.Disk.Read(knownServersFile) // missing before the first join
	for host := range strings.FieldsSeq(string(known)) {
		if other, err := d.reach(host, strconv.Itoa(apiPort)); err == nil {
			return other.cluster, d.presentToken(other.cluster)
		}
	}
	return nil, err
}
