package cluster

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Arch is a processor architecture.
type Arch string

// The architectures.
const (
	ArchX86 Arch = "x86"
	ArchArm Arch = "arm"
)

// Catalogue is what an account can order now. It is never changed once built.
type Catalogue struct {
	Currency  string
	Locations []Location
	// ServerTypes is sorted by price, cheapest first.
	ServerTypes []ServerType
	// Images holds only those that k3yard can set up.
	Images        []Image
	VolumeGBMonth decimal.Decimal
	// Hosts are all that a provider with an inventory has, by name.
	Hosts []HostOffer
}

// Location is a place where servers can run. One network stays within one zone.
type Location struct {
	Name string
	City string
	Zone string
	// Latitude and Longitude are in degrees.
	Latitude, Longitude float64
	IPv4                Price
	// BalancerType is the cheapest load balancer here that can front the API.
	BalancerType  string
	BalancerPrice Price
	// Disks are the sizes that a machine's disk is billed at, smallest first, where its type does not include one.
	Disks []DiskTier
}

// DiskTier is the price of a disk of up to some size.
type DiskTier struct {
	SizeGB int
	Price  Price
}

// DiskPrice is unknown for a size that no tier holds.
func (l Location) DiskPrice(sizeGB int) Price {
	if tier, ok := find(l.Disks, func(t DiskTier) bool { return t.SizeGB >= sizeGB }); ok {
		return tier.Price
	}
	return Price{Unknown: true}
}

// ServerType is a size of machine.
type ServerType struct {
	Name      string
	Cores     int
	MemoryGB  float64
	DiskGB    int
	Arch      Arch
	Dedicated bool
	Offers    []Offer
}

// Offer is a server type in one location.
type Offer struct {
	Location string
	Price    Price
	// WindowsPrice includes the licence, where the provider has Windows.
	WindowsPrice Price
	// InStock is advice: an order can fail with it and succeed without.
	InStock bool
	// RetiresAt is the last day to order, or zero if none is announced.
	RetiresAt time.Time
}

// Image is an operating system for one architecture.
type Image struct {
	Name        string
	Description string
	Arch        Arch
	// Default marks the image that a spec gets if it names none.
	Default   bool
	RetiresAt time.Time
}

// Location finds a location by name.
func (c *Catalogue) Location(name string) (Location, bool) {
	return find(c.Locations, func(l Location) bool { return l.Name == name })
}

// ServerType finds a server type by name.
func (c *Catalogue) ServerType(name string) (ServerType, bool) {
	return find(c.ServerTypes, func(t ServerType) bool { return t.Name == name })
}

// Image finds an image by name and architecture.
func (c *Catalogue) Image(name string, arch Arch) (Image, bool) {
	return find(c.Images, func(i Image) bool { return i.Name == name && i.Arch == arch })
}

// Offer finds a server type's offer in a location.
func (c *Catalogue) Offer(serverType, location string) (Offer, bool) {
	found, _ := c.ServerType(serverType)
	return found.Offer(location)
}

// Offer finds the type's offer in a location.
func (t ServerType) Offer(location string) (Offer, bool) {
	return find(t.Offers, func(o Offer) bool { return o.Location == location })
}

// OfferedIn reports whether any of the locations has the type.
func (t ServerType) OfferedIn(locations ...string) bool {
	return slices.ContainsFunc(t.Offers, func(o Offer) bool { return slices.Contains(locations, o.Location) })
}

// ImageNames lists each image once.
func (c *Catalogue) ImageNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(names(c.Images, func(i Image) string { return i.Name }))))
}

// LocationsIn lists the names of a zone's locations.
func (c *Catalogue) LocationsIn(zone string) []string {
	var found []string
	for _, location := range c.Locations {
		if location.Zone == zone {
			found = append(found, location.Name)
		}
	}
	return found
}

func find[T any](items []T, match func(T) bool) (T, bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	var none T
	return none, false
}

func names[T any](items []T, name func(T) string) []string {
	out := make([]string, len(items))
	for i, it := range items {
		out[i] = name(it)
	}
	return out
}
