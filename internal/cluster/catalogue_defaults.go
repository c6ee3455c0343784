package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const defaultCores = 2

// FillFrom fills in the locations, server types and images that the spec leaves out.
// A spec whose lists are too long to be valid stays as it is.
func (s *Spec) FillFrom(c *Catalogue) {
	if s.Can().Inventory || !s.validateSizes(new(Problems)) {
		return
	}
	control := &s.ControlPlane
	if s.External() { // The pools still take after one server, which is never built.
		control = &ControlPlane{Machines: Machines{Count: new(1)}}
	}
	zone := c.LocationsIn(s.Zone(c))
	if len(control.Locations) == 0 {
		control.Locations = c.having(control.ServerTypes, zone)
		if control.Size() == 1 {
			// Volumes stay in their location, so a small cluster is simplest in one.
			control.Locations = c.bestStocked(control.ServerTypes, control.Locations, s.poolLocations())
		}
	}
	defaultImage, _ := find(c.Images, func(i Image) bool { return i.Default })
	control.Image = cmp.Or(control.Image, defaultImage.Name)

	// A wrong location is reported where it was written, and not again in each pool.
	inherited := slices.DeleteFunc(slices.Clone(control.Locations), func(name string) bool { return !slices.Contains(zone, name) })
	if len(inherited) == 0 {
		inherited = zone
	}
	preset := s.preset()
	for _, group := range s.Groups() {
		placed := len(group.Locations) > 0
		if !placed {
			group.Locations = c.having(group.ServerTypes, inherited)
		}
		if len(group.ServerTypes) == 0 {
			memory := preset.WorkerMemoryGB
			if group.Role == RoleControlPlane {
				memory = defaultMemoryGB
			}
			if group.OnWindows() {
				memory = max(memory, windowsMemoryGB)
			}
			group.ServerTypes = c.defaultTypes(group.Locations, memory)
			if group.Autoscale.On() {
				group.ServerTypes = group.Narrow(c.stockedFirst(group.ServerTypes, group.Locations))
			}
		}
		if group.Autoscale.On() && !placed {
			group.Locations = c.bestStocked(group.ServerTypes, c.having(group.ServerTypes, group.Locations), nil)
		}
		if group.OnWindows() {
			group.Image = cmp.Or(group.Image, WindowsImage)
		}
		group.Image = cmp.Or(group.Image, control.Image)
	}
	s.Network.NAT.fillFrom(c, inherited, control.Image)
}

func (n *NAT) fillFrom(c *Catalogue, beside []string, image string) {
	if !n.On() {
		return
	}
	placed := len(n.Locations) > 0
	if !placed {
		n.Locations = beside
	}
	if len(n.ServerTypes) == 0 {
		// It only forwards packets, so any size will do.
		suitable := c.lastingTypes(n.Locations, func(t ServerType) bool {
			_, built := c.Image(image, t.Arch)
			return (built || t.Arch == ArchX86) && !slices.ContainsFunc(n.Locations, func(name string) bool { return !t.OfferedIn(name) })
		})
		n.ServerTypes = withFallback(c.stockedFirst(suitable, n.Locations))
	}
	if !placed {
		n.Locations = c.having(n.ServerTypes, beside)
	}
}

// stockedFirst moves the types that are sold out in all the locations to the end.
func (c *Catalogue) stockedFirst(types, locations []string) []string {
	var stocked, soldOut []string
	for _, name := range types {
		serverType, _ := c.ServerType(name)
		if slices.ContainsFunc(serverType.Offers, func(o Offer) bool { return o.InStock && slices.Contains(locations, o.Location) }) {
			stocked = append(stocked, name)
		} else {
			soldOut = append(soldOut, name)
		}
	}
	return append(stocked, soldOut...)
}

// Zone is the network zone of the spec's first known location. Without one it
// is the zone with the most locations, or the account's first region, that has the spec's server types.
func (s *Spec) Zone(c *Catalogue) string {
	mentions := map[string]int{}
	for _, group := range s.Groups() {
		for _, name := range group.Locations {
			if location, ok := c.Location(name); ok {
				return location.Zone
			}
		}
		for _, name := range group.ServerTypes {
			mentions[name]++
		}
	}
	for _, name := range slices.Concat(s.Network.APIBalancers.Locations, s.Ingress.Locations, s.Network.NAT.Locations) {
		if location, ok := c.Location(name); ok {
			return location.Zone
		}
	}
	best, bestScore := "", -1
	for _, location := range c.Locations {
		inZone := c.LocationsIn(location.Zone)
		score := len(inZone)
		if s.Can().Regions {
			score = 0
		}
		for _, serverType := range c.ServerTypes {
			if serverType.OfferedIn(inZone...) {
				score += mentions[serverType.Name] * len(c.Locations)
			}
		}
		if score > bestScore {
			best, bestScore = location.Zone, score
		}
	}
	return best
}

func (s *Spec) poolLocations() []string {
	var locations []string
	for _, pool := range s.Pools {
		locations = append(locations, pool.Locations...)
	}
	return locations
}

// having keeps the locations that offer one of the types, or all if none does.
func (c *Catalogue) having(types, locations []string) []string {
	kept := slices.DeleteFunc(slices.Clone(locations), func(location string) bool { return !c.offersAny(types, location) })
	if len(kept) == 0 {
		return slices.Clone(locations)
	}
	return kept
}

func (c *Catalogue) offersAny(types []string, location string) bool {
	return slices.ContainsFunc(types, func(name string) bool {
		_, ok := c.Offer(name, location)
		return ok
	})
}

// bestStocked picks one location: beside the workers if they name one, and
// otherwise the first that has the most preferred type in stock.
func (c *Catalogue) bestStocked(types, locations, preferred []string) []string {
	if beside, ok := find(preferred, func(name string) bool { return slices.Contains(locations, name) }); ok {
		return []string{beside}
	}
	if len(types) == 0 {
		types = c.defaultTypes(locations, defaultMemoryGB)
	}
	for _, name := range types {
		for _, location := range locations {
			if offer, _ := c.Offer(name, location); offer.InStock {
				return []string{location}
			}
		}
	}
	return locations[:min(1, len(locations))]
}

// usualFamilies are general-purpose ones, the best first. Among a large cloud's hundreds of types the
// cheapest is a burstable or a special one, which etcd and Windows do badly on.
var usualFamilies = []string{"standard_ds_v5", "standard_das_v5", "e2-standard-", "n2d-standard-", "n2-standard-"}

// defaultTypes picks the cheapest x86 type that is large enough, from a usual family if there is one, and a fallback.
func (c *Catalogue) defaultTypes(locations []string, memoryGB float64) []string {
	suitable := c.lastingTypes(locations, func(t ServerType) bool { return t.Arch == ArchX86 && t.Cores >= defaultCores && t.MemoryGB >= memoryGB })
	var usual []string
	for _, wanted := range usualFamilies {
		if name, ok := find(suitable, func(name string) bool { return family(name) == wanted && c.stockedInAll(name, locations) }); ok {
			usual = append(usual, name)
		}
	}
	return withFallback(append(usual, suitable...))
}

func (c *Catalogue) stockedInAll(serverType string, locations []string) bool {
	return !slices.ContainsFunc(locations, func(location string) bool {
		offer, _ := c.Offer(serverType, location)
		return !offer.InStock
	})
}

// lastingTypes lists the suitable types that one of the locations is not about to retire, cheapest first.
func (c *Catalogue) lastingTypes(locations []string, suits func(ServerType) bool) []string {
	var found []string
	for _, t := range c.ServerTypes {
		if suits(t) && slices.ContainsFunc(t.Offers, func(o Offer) bool { return o.RetiresAt.IsZero() && slices.Contains(locations, o.Location) }) {
			found = append(found, t.Name)
		}
	}
	return found
}

// withFallback keeps the first type and the first of another family, since a family sells out as a whole.
func withFallback(types []string) []string {
	if other, ok := find(types, func(name string) bool { return family(name) != family(types[0]) }); ok {
		return []string{types[0], other}
	}
	return types[:min(1, len(types))]
}

// family is a type's name without its size: cx of cx23, e2-standard- of e2-standard-2, and standard_ds_v5 of standard_d2s_v5.
func family(serverType string) string {
	if rest := strings.TrimRight(serverType, "0123456789"); !strings.HasSuffix(rest, "_v") {
		return rest
	}
	return sizeInName.ReplaceAllString(serverType, "$1")
}

var sizeInName = regexp.MustCompile(`(_[a-uw-z][a-z]*)\d+`)
