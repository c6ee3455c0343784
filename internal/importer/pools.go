package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const mostServers = 7

// pool is the masters' or a worker pool of the file.
type pool struct {
	*entry
	// at is its place among the spec's pools, and negative for the masters.
	at         int
	autoscaled bool
}

func (p *pool) in(s *cluster.Spec) *cluster.Machines {
	if p.at < 0 {
		return &s.ControlPlane.Machines
	}
	return &s.Pools[p.at].Machines
}

func (c *converter) pools() []*pool { return append([]*pool{c.masters}, c.workers...) }

func (c *converter) autoscales() bool {
	return slices.ContainsFunc(c.workers, func(p *pool) bool { return p.autoscaled })
}

func (c *converter) findPools() {
	c.masters = &pool{entry: c.file.get("masters_pool"), at: -1}
	if records := c.masters.records(); len(records) > 0 {
		c.masters.entry = records[0]
	}
	c.masters.leave("Only worker pools autoscale.", "autoscaling")
	c.masters.leave("k3yard names the servers itself.", "name")
	hasAutoscaler := c.addonOn("cluster_autoscaler", true)
	for _, e := range c.file.get("worker_node_pools").records() {
		if e.get("instance_type").value == "external" {
			e.taken = true
			c.warn(e, "Left out with all its keys: a cluster on Hetzner Cloud takes no machines of your own. Those can form a cluster on existing hosts.")
			continue
		}
		enabled := e.get("autoscaling.enabled")
		wanted := c.flag(enabled, false)
		if wanted && !hasAutoscaler {
			c.warn(enabled, "The file switches the autoscaler off, so the pool has a fixed count.")
		}
		e.leave("The pool does not autoscale.", "autoscaling")
		c.workers = append(c.workers, &pool{entry: e, autoscaled: wanted && hasAutoscaler})
	}
	for _, p := range c.pools() {
		p.leave("k3yard names machines after the cluster and the pool.", "legacy_instance_type", "include_cluster_name_as_prefix")
		p.leave("k3yard leaves the root partition to the image, which grows it to the whole disk.", "grow_root_partition_automatically")
	}
}

func (c *converter) convertMasters() {
	p, e := c.masters, c.masters.get("instance_count")
	written := c.number(e, 1)
	count := min(written|1, mostServers)
	if count != written {
		c.warn(e, "The spec has %s, not %d: etcd takes 1, 3, 5 or 7.", cluster.Count(count, "server"), written)
	}
	c.spec.ControlPlane.Count = &count
	c.spec.ControlPlane.Dedicated = new(!c.flag(c.file.get("schedule_workloads_on_masters"), false))

	if e := p.get("location"); e.present() && !p.get("locations").present() && (c.release >= firstWithLocations || c.release == lastV0) {
		c.warn(e, "hetzner-k3s %s ignored this key for the masters. The import reads it as it was meant.", c.release)
	}
	shared := c.file.get("location")
	if shared.present() && c.release != lastV0 {
		c.warn(shared, "Only hetzner-k3s v0 read this key here. The import takes it for the pools that name no location.")
	}
	c.usual.location = cmp.Or(c.word(shared), defaultLocation)
	if c.usual.image = c.image(c.file.get("image")); c.usual.image == "" {
		c.usual.image = c.defaultImage()
	}
	c.convertMachines(p, c.usual.image)
}

func (c *converter) convertWorkers() {
	autoscalingImage := ""
	if c.file.leave("No pool autoscales.", "autoscaling_image"); c.autoscales() {
		autoscalingImage = c.image(c.file.get("autoscaling_image"))
	}
	found := c.workers
	c.workers = nil
	for _, p := range found {
		name := c.poolName(p)
		p.at = len(c.spec.Pools)
		if p.taken = !c.apply(p.entry, func(s *cluster.Spec) {
			s.Pools = append(s.Pools, cluster.Pool{Name: name, Machines: cluster.Machines{Count: new(0)}})
		}); p.taken {
			continue
		}
		c.workers = append(c.workers, p)
		if e := p.get("locations"); e.present() {
			c.warn(e, "hetzner-k3s ignored this key in a worker pool, which has one location. The import reads it as it was meant.")
		}
		image := c.usual.image
		if p.autoscaled = p.autoscaled && c.convertAutoscaling(p); p.autoscaled {
			image = cmp.Or(autoscalingImage, image)
		} else {
			c.convertCount(p)
		}
		c.convertMachines(p, image)
	}
}

func (c *converter) poolName(p *pool) string {
	e, longest := p.get("name"), min(longestName, longestPair-len(c.spec.Name))
	if p.autoscaled {
		longest = longestAutoscaledPair - len(c.spec.Name)
	}
	written := c.text(e)
	base := cmp.Or(tidyName(written, longest), tidyName("workers", longest))
	taken := []string{cluster.ControlPool, cluster.NATPool}
	for _, other := range c.spec.Pools {
		taken = append(taken, other.Name)
	}
	name := base
	for number := 2; slices.Contains(taken, name); number++ {
		suffix := "-" + strconv.Itoa(number)
		name = tidyName(base, longest-len(suffix)) + suffix
	}
	if name != written {
		c.warn(e, "The pool is named %s: here a name is unique, neither control nor nat, and has up to %d lower-case letters, digits and hyphens.", name, longest)
	}
	return name
}

// fit cuts a number of nodes down to the room that the network has left.
func (c *converter) fit(e *entry, nodes int) int {
	room := cluster.MaxNetworkMembers - c.spec.Members()
	if nodes > room {
		c.warn(e, "The spec has %d, not %d: a Hetzner network holds %d servers and load balancers, with every pool at its largest.", room, nodes, cluster.MaxNetworkMembers)
	}
	return min(nodes, room)
}

func (c *converter) convertCount(p *pool) {
	e := p.get("instance_count")
	count := c.fit(e, c.number(e, 1))
	c.apply(e, func(s *cluster.Spec) { p.in(s).Count = &count })
}

func (c *converter) convertAutoscaling(p *pool) bool {
	from, to := p.get("autoscaling.min_instances"), p.get("autoscaling.max_instances")
	least, most := c.number(from, 0), c.fit(to, c.number(to, 0))
	refusal := c.try(func(s *cluster.Spec) {
		p.in(s).Count, p.in(s).Autoscale = nil, cluster.Autoscale{Min: new(min(least, most)), Max: &most}
	})
	if refusal != "" {
		c.warn(p.get("autoscaling"), "The pool has a fixed count, since it cannot autoscale. %s", refusal)
		return false
	}
	if least > most {
		c.warn(from, "The spec has %d, which is the pool's most.", most)
	}
	if e := p.get("image"); e.present() {
		c.warn(e, "hetzner-k3s ignored the image of a pool that autoscales. The import reads it as it was meant.")
	}
	p.leave("The autoscaler decides the pool's size, as it did with hetzner-k3s.", "instance_count")
	return true
}

func (c *converter) convertMachines(p *pool, usualImage string) {
	c.convertLocations(p)
	e := p.get("instance_type")
	if serverType := c.serverType(e, c.home()); serverType != "" {
		c.apply(e, func(s *cluster.Spec) { p.in(s).ServerTypes = []string{serverType} })
	}
	// A pool that names no image has the servers'.
	if image := cmp.Or(c.image(p.get("image")), usualImage); image != c.spec.ControlPlane.Image {
		p.in(&c.spec).Image = image
	}
}

// home is the first server's location, which decides the network's zone.
func (c *converter) home() string {
	return cmp.Or(cmp.Or(c.spec.ControlPlane.Locations...), defaultLocation)
}

func (c *converter) convertLocations(p *pool) {
	named := p.get("locations").or(p.get("location"))
	p.leave("locations says where the pool is.", "location")
	add := func(from *entry, location string) {
		location = strings.ToLower(location)
		switch {
		case slices.Contains(p.in(&c.spec).Locations, location):
		case len(c.spec.ControlPlane.Locations) > 0 && zoneOf(location) != zoneOf(c.home()):
			c.warn(from, "The location %s is left out: all nodes share one network, which is in the zone of %s.", cluster.Quote(location), c.home())
		default:
			c.apply(from, func(s *cluster.Spec) { p.in(s).Locations = append(p.in(s).Locations, location) })
		}
	}
	if c.eachWord(named, add); !named.present() {
		add(named, c.usual.location)
	}
	if machines := p.in(&c.spec); len(machines.Locations) == 0 {
		machines.Locations = []string{c.home()}
	}
}
