package cluster

import "slices"

// MinServerMemoryGB is k3s's own requirement for a server.
const MinServerMemoryGB = 2

// ValidateAgainst finds what the catalogue cannot supply. The catalogue binds
// only machines that are still to be made, so groups that complete says are
// fully built are passed over.
func (s *Spec) ValidateAgainst(c *Catalogue, complete func(Group) bool) Problems {
	var ps Problems
	if !s.validateSizes(&ps) || s.Can().Inventory {
		return ps
	}
	zone := s.Zone(c)
	checkPlaces(&ps, balancersPath+".locations", s.Network.APIBalancers.Locations, c, zone)
	checkPlaces(&ps, "ingress.locations", s.Ingress.Locations, c, zone)
	groups := s.Groups()
	if s.Network.NAT.On() {
		groups = append(groups, s.NATGroup())
	}
	for _, group := range groups {
		if complete(group) {
			continue
		}
		placed := group.checkLocations(&ps, c, zone)
		typed := group.checkTypes(&ps, c, placed, s.Distribution())
		if placed && typed {
			group.checkEveryLocationServed(&ps, c)
		}
		group.checkWindowsTypes(&ps, c)
		group.checkImage(&ps, c)
	}
	return ps
}

func checkPlaces(ps *Problems, listPath string, places []string, c *Catalogue, zone string) {
	for i, name := range places {
		location, known := c.Location(name)
		switch path := item(listPath, i); {
		case !known:
			ps.Addf(path, "This account has no location %s. Use %s.", Quote(name), Either(names(c.Locations, func(l Location) string { return l.Name })))
		case location.Zone != zone:
			ps.Addf(path, "%s is in the zone %s, and the cluster's network is in %s. Use %s.", name, location.Zone, zone, Either(c.LocationsIn(zone)))
		}
	}
}

func (g Group) checkLocations(ps *Problems, c *Catalogue, zone string) bool {
	before := len(*ps)
	checkPlaces(ps, g.Path+".locations", g.Locations, c, zone)
	if len(g.Locations) == 0 {
		ps.Addf(g.Path+".locations", "The account's catalogue lists no location.")
	}
	return len(*ps) == before
}

func (g Group) checkTypes(ps *Problems, c *Catalogue, placed bool, d Distribution) bool {
	before := len(*ps)
	for i, name := range g.ServerTypes {
		serverType, known := c.ServerType(name)
		switch path := item(g.Path+".serverTypes", i); {
		case !known:
			nearest := Nearest(name, names(c.ServerTypes, func(t ServerType) string { return t.Name }))
			ps.Addf(path, "This account cannot order %s. The nearest type that it can is %s.", Quote(name), nearest)
		case placed && !serverType.OfferedIn(g.Locations...):
			offered := names(serverType.Offers, func(o Offer) string { return o.Location })
			ps.Addf(path, "%s is not offered in %s, only in %s.", name, Either(g.Locations), All(offered))
		case g.Role == RoleControlPlane && serverType.MemoryGB < float64(d.ServerMemoryGB()):
			ps.Addf(path, d.Reword("%s has %g GB of memory, and a k3s server needs %d GB."), name, serverType.MemoryGB, d.ServerMemoryGB())
		}
	}
	if placed && len(g.ServerTypes) == 0 {
		ps.Addf(g.Path+".serverTypes", "No type in %s suits as a default. Name one.", Either(g.Locations))
	}
	return len(*ps) == before
}

func (g Group) checkEveryLocationServed(ps *Problems, c *Catalogue) {
	for i, location := range g.Locations {
		if !c.offersAny(g.ServerTypes, location) {
			ps.Addf(item(g.Path+".locations", i), "%s does not offer %s. Add a type that it has, or remove the location.", location, Either(g.ServerTypes))
		}
	}
}

func (g Group) checkImage(ps *Problems, c *Catalogue) {
	if known := c.ImagesFor(g.OS); !slices.Contains(known, g.Image) {
		kinds := "Ubuntu and Debian"
		if g.OnWindows() {
			kinds = "Windows"
		}
		if g.Role != RoleNAT { // It has the control plane's image.
			ps.Addf(g.Path+".image", "%s is not among this account's %s images. Use %s.", Quote(g.Image), kinds, Either(known))
		}
		return
	}
	for i, name := range g.ServerTypes {
		serverType, known := c.ServerType(name)
		switch _, built := c.Image(g.Image, serverType.Arch); {
		case !known || built || g.OnWindows():
		case g.Role == RoleNAT:
			ps.Addf(item(g.Path+".serverTypes", i), "The NAT machine runs the control plane's image, and %s is not built for %s, which %s needs.", g.Image, serverType.Arch, name)
		default:
			ps.Addf(g.Path+".image", "%s is not built for %s, which %s needs.", g.Image, serverType.Arch, name)
			return
		}
	}
}

// ShownMemoryShare is how much of the memory that a machine is sold with its kernel shows as the total.
const ShownMemoryShare = 0.85
