package k3s

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const (
	agentDir     = k3sconfig.DataDir + "/agent"
	balancerFile = agentDir + "/etc/k3s-agent-load-balancer.json"
)

var errNoServer = errors.New("no known server answers")

// balancer lets an agent carry on, and restart, while its configured server is
// gone. What it learnt under another `server` does not count.
type balancer struct {
	ServerURL string
	Servers   []string
}

type agent struct {
	*daemon
	known balancer
}

func (d *daemon) runAgent(ctx context.Context) error {
	a := &agent{daemon: d}
	saved, _ := d.process.Disk.Read(d.at(balancerFile)) // missing before the first join
	if url := d.config.Server.String(); json.Unmarshal(saved, &a.known) != nil || a.known.ServerURL != url {
		a.known = balancer{ServerURL: url}
	}
	if err := d.retry(ctx, func() error { _, err := a.findCluster(); return err }); err != nil {
		return err
	}
	if err := d.process.Speed.Sleep(ctx, agentTime); err != nil {
		return err
	}
	k, err := d.register(ctx, a.findCluster)
	if err != nil {
		return err
	}
	if err := a.learnServers(k.cluster); err != nil {
		k.fallSilent()
		return err
	}
	return k.run(ctx, func() (*cluster, error) { return a.follow(k) })
}

func (a *agent) findCluster() (*cluster, error) {
	target, err := a.authenticate()
	if err == nil {
		return target.cluster, nil
	}
	if c := a.firstKnown(func(*cluster) bool { return true }); c != nil {
		return c, a.presentToken(c)
	}
	return nil, err
}

func (a *agent) firstKnown(usable func(*cluster) bool) *cluster {
	for _, host := range a.known.Servers {
		if server, err := a.reach(host, strconv.Itoa(int(a.product.SupervisorPort()))); err == nil && usable(server.cluster) {
			return server.cluster
		}
	}
	return nil
}

// follow finds the cluster that a running agent reaches. It cannot tell a
// restored cluster from its own, since the two have the same CAs.
func (a *agent) follow(k *kubelet) (*cluster, error) {
	if k.heard {
		if err := a.learnServers(k.cluster); err != nil {
			return nil, err
		}
	}
	usable := func(c *cluster) (ok bool) {
		a.world.locked(func() {
			ok = c.hasQuorum() && bytes.Equal(c.cas.Server.CertPEM, k.cluster.cas.Server.CertPEM) && a.checkKubeletVersion(c) == nil
		})
		return ok
	}
	if c := a.firstKnown(usable); c != nil {
		return c, nil
	}
	if server, err := a.reach(a.config.Server.Hostname(), cmp.Or(a.config.Server.Port(), "443")); err == nil && usable(server.cluster) {
		return server.cluster, nil
	}
	return nil, errNoServer
}

func (a *agent) learnServers(c *cluster) error {
	var servers []string
	a.world.locked(func() {
		for _, m := range c.Members {
			servers = append(servers, m.IP.String())
		}
	})
	if slices.Sort(servers); slices.Equal(servers, a.known.Servers) {
		return nil
	}
	a.known.Servers = servers
	data, err := json.Marshal(a.known)
	if err != nil {
		return err
	}
	return a.process.Disk.Put(map[string]disk.File{a.at(balancerFile): {Mode: 0o600, Data: data}})
}
