package plan

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// apiBalancers are the cluster's own, and not a cloud controller's.
func (s situation) apiBalancers() cloud.Resources {
	return s.owned.Where(func(r cloud.Resource) bool { return r.Kind == cloud.Balancer && r.ServiceUID == "" })
}

// balancer also finds one that someone has renamed, or that has been made again under its name.
func (s situation) balancer(b cluster.Balancer) (cloud.Resource, bool) {
	all := s.apiBalancers()
	if r, ok := first(all, func(r cloud.Resource) bool {
		return r.ID == b.ID || b.ID == "" && b.PublicIP.IsValid() && r.PublicIP == b.PublicIP
	}); ok {
		return r, true
	}
	return all.Named(cloud.Balancer, b.Name)
}

func wants(wanted []cluster.Balancer, b cluster.Balancer) bool {
	return slices.ContainsFunc(wanted, func(other cluster.Balancer) bool { return other.Name == b.Name })
}

// absorbBalancers keeps the record of a wanted one that has gone, since nodes point at it until there is another.
func (s situation) absorbBalancers() {
	for _, r := range s.apiBalancers() {
		i := slices.IndexFunc(s.Balancers, func(b cluster.Balancer) bool {
			found, _ := s.balancer(b)
			return found.ID == r.ID
		})
		if i < 0 {
			i, s.Balancers = len(s.Balancers), append(s.Balancers, cluster.Balancer{Name: r.Name})
		}
		before, seen := s.Balancers[i], s.describeBalancer(r)
		// One that was detached keeps its private address, to be given it back.
		if seen.Name = before.Name; !seen.PrivateIP.IsValid() && (before.ID == r.ID || before.ID == "") {
			seen.PrivateIP = before.PrivateIP
		}
		s.Balancers[i], s.AddressIDs = seen, union(s.AddressIDs, r.AddressIDs)
	}
	wanted := s.WantedBalancers()
	s.Balancers = slices.DeleteFunc(s.Balancers, func(b cluster.Balancer) bool {
		_, exists := s.balancer(b)
		return !exists && !wants(wanted, b)
	})
}

func (s situation) describeBalancer(r cloud.Resource) cluster.Balancer {
	b := cluster.Balancer{
		Name: r.Name, ID: r.ID, Location: r.Location, Private: r.Private,
		PublicIP: r.PublicIP, PublicIPv6: r.PublicIPv6, PrivateIP: r.Link(s.NetworkID).IP,
	}
	if r.Front.Port != cluster.APIPort {
		b.Port = r.Front.Port
	}
	return b
}

// balancerTitle names a location only if the spec does.
func (s situation) balancerTitle(b cluster.Balancer) string {
	if len(s.Spec.Network.APIBalancers.Locations) == 0 {
		return balancerLine
	}
	return balancerLine + " in " + b.Location
}

func frontOf(spec *cluster.Spec) cloud.Front {
	return cloud.Front{Port: spec.BalancerPort(), Private: !spec.HasPublicBalancer()}
}

func (s situation) balancerSteps() []Step {
	var steps []Step
	wanted := s.WantedBalancers()
	for _, b := range s.Balancers {
		if r, exists := s.balancer(b); exists && !wants(wanted, b) && s.balancerUnused(b) {
			steps = append(steps, s.removal(r))
		}
	}
	for _, b := range wanted {
		if next, needed := s.balancerStep(b); needed {
			steps = append(steps, next)
		}
	}
	return steps
}

func (s situation) balancerStep(b cluster.Balancer) (Step, bool) {
	network, hasNetwork := s.base(cloud.Network)
	r, exists := s.balancer(b)
	next := step(AwaitBalancer, s.balancerTitle(b)).on(r)
	next.Balancer = cloud.BalancerOrder{
		Order: cloud.Order{Name: b.Name, Owner: s.ID}, Network: network, Front: frontOf(&s.Spec),
		Subnet: s.Spec.Network.Subnets.ForBalancers(), Address: cmp.Or(b.PrivateIP, s.addressFor(b.Name)),
	}
	if len(s.Spec.Network.APIBalancers.Locations) > 0 {
		next.Balancer.Location = b.Location
	}
	outside := r.Link(network.ID).NetworkID == "" && (len(r.Links) > 0 || s.Spec.Network.Subnets.On())
	switch {
	case !hasNetwork:
		return next, false
	case !exists:
		next.Action = CreateBalancer
	case r.State != cloud.Deleting && (len(r.Faults) > 0 || outside || r.Front != next.Balancer.Front):
		next.Action = MendBalancer
	default:
		return next, r.State != cloud.Available
	}
	return next, true
}

// balancerUnused is true once what takes its place is ready, and the workers and the autoscaler point at that.
func (s situation) balancerUnused(b cluster.Balancer) bool {
	succeeded := len(s.Servers()) <= s.Spec.ControlPlane.Size()
	if s.Spec.HasBalancer() {
		succeeded = len(s.servingBalancers()) > 0
	}
	return !s.Founded || s.Kube.Known && succeeded && !s.reliedOn(b.PrivateIP) && s.chartCurrent(cluster.Autoscaler)
}

func (s situation) addressed(b cluster.Balancer) bool {
	r, exists := s.balancer(b)
	return exists && r.State == cloud.Available && b.PrivateIP.IsValid() && (b.Private || b.PublicIP.IsValid())
}

// balancersAddressed reports whether all is known that goes into a server's certificate.
func (s situation) balancersAddressed() bool {
	return !slices.ContainsFunc(s.WantedBalancers(), func(b cluster.Balancer) bool { return !s.addressed(b) })
}

// servingBalancers are those of the wanted ones through which a node could join now.
func (s situation) servingBalancers() []cluster.Balancer {
	return slices.DeleteFunc(s.WantedBalancers(), func(b cluster.Balancer) bool { return !s.addressed(b) || !s.Certified(b) })
}

// balancerFor is the private address of the balancer that a worker is to use, if any. It moves from one that stays only to
// one in its own location, so that no restart hangs on whether the catalogue has been read.
func (s situation) balancerFor(worker *cluster.Node) netip.Addr {
	current, usesOne := s.BalancerAt(worker.Setup.Join)
	serving := s.servingBalancers()
	if own, ok := first(serving, func(b cluster.Balancer) bool { return b.Location == worker.Location }); ok {
		return own.PrivateIP
	}
	if len(serving) == 0 || usesOne && wants(s.WantedBalancers(), current) {
		return current.PrivateIP
	}
	return slices.MinFunc(serving, func(a, b cluster.Balancer) int {
		return cmp.Compare(s.distance(worker.Location, a.Location), s.distance(worker.Location, b.Location))
	}).PrivateIP
}

// distance is on a flat map, which is close enough to rank the locations of one zone.
func (s situation) distance(from, to string) float64 {
	if s.Catalogue == nil {
		return 0
	}
	a, _ := s.Catalogue.Location(from)
	b, _ := s.Catalogue.Location(to)
	return math.Hypot(a.Latitude-b.Latitude, (a.Longitude-b.Longitude)*math.Cos(a.Latitude*math.Pi/180))
}

// BalancerLocations lists where an API load balancer could go, the best place first. The place is empty if any will do.
func BalancerLocations(spec *cluster.Spec, place string, catalogue *cluster.Catalogue) []cluster.Location {
	names := []string{place}
	if place == "" {
		names = union(slices.Clone(spec.ControlPlane.Locations), catalogue.LocationsIn(spec.Zone(catalogue)))
	}
	var locations []cluster.Location
	for _, name := range names {
		if location, _ := catalogue.Location(name); location.BalancerType != "" {
			locations = append(locations, location)
		}
	}
	return locations
}
