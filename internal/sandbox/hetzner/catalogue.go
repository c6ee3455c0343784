package hetzner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

const (
	zoneEU        = "eu-central"
	zoneUSEast    = "us-east"
	zoneUSWest    = "us-west"
	zoneSingapore = "ap-southeast"

	archX86 = "x86"
	archArm = "arm"
)

// catalogue is what can be ordered. It is a fixture, not a price list.
type catalogue struct {
	locations     []*location
	serverTypes   []*serverType
	images        []*image
	balancerTypes []*balancerType
}

type location struct {
	ID          int64   `json:"id"`
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Country     string  `json:"country"`
	City        string  `json:"city"`
	Latitude    float64 `json:"latitude"`
	Longitude   float64 `json:"longitude"`
	NetworkZone string  `json:"network_zone"`
}

type deprecation struct {
	Announced        time.Time `json:"announced"`
	UnavailableAfter time.Time `json:"unavailable_after"`
}

type serverType struct {
	ID           int64          `json:"id"`
	Name         string         `json:"name"`
	Description  string         `json:"description"`
	Cores        int            `json:"cores"`
	Memory       int            `json:"memory"`
	Disk         int            `json:"disk"`
	StorageType  string         `json:"storage_type"`
	CPUType      string         `json:"cpu_type"`
	Category     string         `json:"category"`
	Architecture string         `json:"architecture"`
	Deprecation  *deprecation   `json:"deprecation"`
	Locations    []availability `json:"locations"`
	Prices       []typePrice    `json:"prices"`
}

type availability struct {
	ID          int64        `json:"id"`
	Name        string       `json:"name"`
	Available   bool         `json:"available"`
	Recommended bool         `json:"recommended"`
	Deprecation *deprecation `json:"deprecation"`
}

type image struct {
	meta
	Type         string       `json:"type"`
	Status       string       `json:"status"`
	Description  string       `json:"description"`
	ImageSize    *float64     `json:"image_size"`
	DiskSize     int          `json:"disk_size"`
	CreatedFrom  *idRef       `json:"created_from"`
	BoundTo      *int64       `json:"bound_to"`
	OSFlavor     string       `json:"os_flavor"`
	OSVersion    string       `json:"os_version"`
	RapidDeploy  bool         `json:"rapid_deploy"`
	Protection   protection   `json:"protection"`
	Deprecation  *deprecation `json:"deprecation"`
	Deleted      *time.Time   `json:"deleted"`
	Architecture string       `json:"architecture"`
}

type balancerType struct {
	ID              int64        `json:"id"`
	Name            string       `json:"name"`
	Description     string       `json:"description"`
	MaxConnections  int          `json:"max_connections"`
	MaxServices     int          `json:"max_services"`
	MaxTargets      int          `json:"max_targets"`
	MaxCertificates int          `json:"max_assigned_certificates"`
	Deprecation     *deprecation `json:"deprecation"`
	Prices          []typePrice  `json:"prices"`
}

func newCatalogue() catalogue {
	cat := catalogue{locations: []*location{
		{1, "fsn1", "Falkenstein DC Park 1", "DE", "Falkenstein", 50.48, 12.37, zoneEU},
		{2, "nbg1", "Nuremberg DC Park 1", "DE", "Nuremberg", 49.45, 11.08, zoneEU},
		{3, "hel1", "Helsinki DC Park 1", "FI", "Helsinki", 60.17, 24.94, zoneEU},
		{4, "ash", "Ashburn, VA", "US", "Ashburn, VA", 39.05, -77.49, zoneUSEast},
		{5, "hil", "Hillsboro, OR", "US", "Hillsboro, OR", 45.54, -122.95, zoneUSWest},
		{6, "sin", "Singapore", "SG", "Singapore", 1.28, 103.83, zoneSingapore},
	}}
	cat.addServerTypes()
	cat.addImages()
	cat.addBalancerType("lb11", 10_000, 5, 25, 10, "7.49")
	cat.addBalancerType("lb21", 20_000, 15, 75, 25, "21.49")
	cat.addBalancerType("lb31", 40_000, 30, 150, 50, "42.99")
	return cat
}

// family is a line of server types, with the zones that sell it and those
// that still list it as retired.
type family struct {
	arch, cpu, category string
	sold, retired       []string
}

type size struct {
	name                string
	cores, memory, disk int
	monthly             string
}

func (cat *catalogue) addServerTypes() {
	eu, us := []string{zoneEU}, []string{zoneUSEast, zoneUSWest}
	euAndAsia := []string{zoneEU, zoneSingapore}
	cat.addFamily(family{archX86, "shared", "regular_purpose", us, euAndAsia},
		size{"cpx11", 2, 2, 40, "14.49"}, size{"cpx21", 3, 4, 80, "26.49"}, size{"cpx31", 4, 8, 160, "51.49"})
	cat.addFamily(family{archX86, "shared", "cost_optimized", nil, eu},
		size{"cx22", 2, 4, 40, "3.79"})
	cat.addFamily(family{archX86, "shared", "cost_optimized", eu, nil},
		size{"cx23", 2, 4, 40, "5.49"}, size{"cx33", 4, 8, 80, "8.49"},
		size{"cx43", 8, 16, 160, "15.99"}, size{"cx53", 16, 32, 320, "29.49"})
	cat.addFamily(family{archArm, "shared", "cost_optimized", eu, nil},
		size{"cax11", 2, 4, 40, "5.99"}, size{"cax21", 4, 8, 80, "10.49"},
		size{"cax31", 8, 16, 160, "20.99"}, size{"cax41", 16, 32, 320, "40.99"})
	cat.addFamily(family{archX86, "shared", "regular_purpose", euAndAsia, nil},
		size{"cpx12", 1, 2, 40, "11.49"}, size{"cpx22", 2, 4, 80, "19.49"},
		size{"cpx32", 4, 8, 160, "35.49"}, size{"cpx42", 8, 16, 320, "69.49"})
	cat.addFamily(family{archX86, "dedicated", "general_purpose", slices.Concat(euAndAsia, us), nil},
		size{"ccx13", 2, 8, 80, "42.99"}, size{"ccx23", 4, 16, 160, "85.99"}, size{"ccx33", 8, 32, 240, "138.49"})
}

func (cat *catalogue) addFamily(f family, sizes ...size) {
	retirement := &deprecation{
		Announced:        time.Date(2025, time.October, 16, 0, 0, 0, 0, time.UTC),
		UnavailableAfter: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC),
	}
	for _, s := range sizes {
		t := &serverType{
			ID: int64(101 + len(cat.serverTypes)), Name: s.name, Description: strings.ToUpper(s.name),
			Cores: s.cores, Memory: s.memory, Disk: s.disk,
			StorageType: "local", CPUType: f.cpu, Category: f.category, Architecture: f.arch,
		}
		if f.sold == nil {
			t.Deprecation = retirement
		}
		for _, loc := range cat.locations {
			at := availability{ID: loc.ID, Name: loc.Name}
			switch {
			case slices.Contains(f.sold, loc.NetworkZone):
				at.Available, at.Recommended = true, true
			case slices.Contains(f.retired, loc.NetworkZone):
				at.Deprecation = retirement
			default:
				continue
			}
			t.Locations = append(t.Locations, at)
			t.Prices = append(t.Prices, newTypePrice(loc, decimal.RequireFromString(s.monthly).Mul(surcharge(loc))))
		}
		cat.serverTypes = append(cat.serverTypes, t)
	}
}

func (cat *catalogue) addImages() {
	created := time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range []string{"ubuntu-22.04", "ubuntu-24.04", "ubuntu-26.04", "debian-12", "debian-13"} {
		flavor, version, _ := strings.Cut(name, "-")
		for _, arch := range []string{archX86, archArm} {
			cat.images = append(cat.images, &image{
				meta: meta{ID: int64(1001 + len(cat.images)), Name: name, Labels: labels{}, Created: created},
				Type: "system", Status: "available", DiskSize: 5, RapidDeploy: true,
				Description: fmt.Sprintf("%s%s %s", strings.ToUpper(flavor[:1]), flavor[1:], version),
				OSFlavor:    flavor, OSVersion: version, Architecture: arch,
			})
		}
	}
}

func (cat *catalogue) addBalancerType(name string, connections, services, targets, certificates int, monthly string) {
	t := &balancerType{
		ID: int64(1 + len(cat.balancerTypes)), Name: name, Description: strings.ToUpper(name),
		MaxConnections: connections, MaxServices: services, MaxTargets: targets, MaxCertificates: certificates,
	}
	for _, loc := range cat.locations {
		t.Prices = append(t.Prices, newTypePrice(loc, decimal.RequireFromString(monthly)))
	}
	cat.balancerTypes = append(cat.balancerTypes, t)
}

func first[T any](rows []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(rows, match); i >= 0 {
		return rows[i]
	}
	return nil
}

func (cat *catalogue) location(ref idOrName) *location {
	return first(cat.locations, func(l *location) bool { return ref.means(l.ID, l.Name) })
}

func (cat *catalogue) serverType(ref idOrName) *serverType {
	return first(cat.serverTypes, func(t *serverType) bool { return ref.means(t.ID, t.Name) })
}

func (cat *catalogue) image(ref idOrName, arch string) *image {
	return first(cat.images, func(i *image) bool { return ref.means(i.ID, i.Name) && i.Architecture == arch })
}

func (cat *catalogue) balancerType(ref idOrName) *balancerType {
	return first(cat.balancerTypes, func(t *balancerType) bool { return ref.means(t.ID, t.Name) })
}

func (cat *catalogue) firstInZone(zone string) *location {
	return first(cat.locations, func(l *location) bool { return l.NetworkZone == zone })
}
