package specform

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// maxHosts bounds the hosts that the form draws for a group. It is above what a valid spec can have.
const maxHosts = 256

// Host is a host that a group names.
type Host struct {
	Name, NodeName string
	// Labels, Annotations, Taints and Settings hold an item a line.
	Labels, Annotations, Taints, Settings string
}

// HostPath is the path in the spec of a group's host.
func HostPath(group string, index int) string { return fmt.Sprintf("%s.hosts[%d]", group, index) }

func readHosts(values url.Values, group string) []Host {
	var hosts []Host
	for i := 0; values.Has(HostPath(group, i) + ".name"); i++ {
		get := func(key string) string { return values.Get(HostPath(group, i) + "." + key) }
		hosts = append(hosts, Host{
			Name: get("name"), NodeName: get("nodeName"), Labels: get("labels"), Annotations: get("annotations"), Taints: get("taints"), Settings: get("settings"),
		})
	}
	return hosts
}

func hostsOf(named []cluster.Host) []Host {
	var hosts []Host
	for _, h := range named {
		hosts = append(hosts, Host{
			Name: h.Name, NodeName: h.NodeName,
			Labels: writePairs(h.Labels), Annotations: writePairs(h.Annotations), Taints: writeItems(h.Taints), Settings: writeSettings(h.Settings),
		})
	}
	return hosts
}

func (h Host) host(path string, problems *cluster.Problems) cluster.Host {
	return cluster.Host{
		Name: h.Name, NodeName: h.NodeName, Taints: Items(h.Taints), Settings: readSettings(h.Settings),
		Labels: readMap(h.Labels, path+".labels", problems), Annotations: readMap(h.Annotations, path+".annotations", problems),
	}
}

// nameHosts puts the picked hosts in place of the count. With none picked, the group has no node.
func (g *Group) nameHosts(m *cluster.Machines, path string, problems *cluster.Problems) {
	for i, h := range g.Hosts {
		m.Hosts = append(m.Hosts, h.host(HostPath(path, i), problems))
	}
	if len(g.Hosts) == 0 {
		m.Count = new(0)
	}
}

// Names reports whether the host is among the group's, whether or not those are in use.
func (g *Group) Names(host string) bool {
	return slices.ContainsFunc(g.Hosts, func(h Host) bool { return h.Name == host })
}

func (g *Group) toggleHost(name string) {
	if g.Names(name) {
		g.Hosts = slices.DeleteFunc(g.Hosts, func(h Host) bool { return h.Name == name })
	} else {
		g.Hosts = append(g.Hosts, Host{Name: name})
	}
	if len(g.Hosts) > 0 {
		g.Count = strconv.Itoa(len(g.Hosts))
	}
}

// KeepHosts has a group that has picked none start from the hosts that its nodes are on.
func (f *Form) KeepHosts(path string, c *cluster.Cluster) {
	g := f.groupAt(path)
	if g == nil || len(g.Hosts) > 0 {
		return
	}
	pool := g.Name
	if path == ControlPath {
		pool = cluster.ControlPool
	}
	for _, n := range c.Members(pool) {
		g.toggleHost(n.Host)
	}
}
