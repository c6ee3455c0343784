package azure

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	x86     = "x86"
	arm     = "arm"
	linux   = "Linux"
	windows = "Windows"
)

type region struct {
	name, title, place string
	zones              []string
	// markup is on the prices of the cheapest region.
	markup float64
}

var regions = []region{
	{"westeurope", "West Europe", "Netherlands", []string{"1", "2", "3"}, 1.2},
	{"eastus", "East US", "Virginia", []string{"1", "2", "3"}, 1},
	{"northcentralus", "North Central US", "Illinois", nil, 1},
}

func findRegion(name string) (region, bool) {
	return find(regions, func(r region) bool { return strings.EqualFold(r.name, strings.ReplaceAll(name, " ", "")) })
}

type size struct {
	name, arch string
	cores      int
	memoryGB   float64
	// hourly is in dollars, and zero for a size that the price list lacks.
	hourly                                   float64
	firstGeneration, noPremium, confidential bool
	// oddlyNamed gives its products the names that a few of the real ones have in the price list.
	oddlyNamed bool
	// restricted has the regions and zones that the subscription may not use, and only the one region that has it.
	restricted []string
	only       string
	retires    string
}

// The prices are near the real ones, and not copied from any list.
var sizes = []size{
	{name: "Standard_B1s", arch: x86, cores: 1, memoryGB: 1, hourly: 0.01},
	{name: "Standard_B2s", arch: x86, cores: 2, memoryGB: 4, hourly: 0.04},
	{name: "Standard_D2as_v5", arch: x86, cores: 2, memoryGB: 8, hourly: 0.09},
	{name: "Standard_D2s_v5", arch: x86, cores: 2, memoryGB: 8, hourly: 0.1},
	{name: "Standard_D4as_v5", arch: x86, cores: 4, memoryGB: 16, hourly: 0.18, oddlyNamed: true},
	{name: "Standard_D4s_v5", arch: x86, cores: 4, memoryGB: 16, hourly: 0.2},
	{name: "Standard_D8s_v5", arch: x86, cores: 8, memoryGB: 32, hourly: 0.4, restricted: []string{"westeurope-3", "eastus"}},
	{name: "Standard_D2ps_v5", arch: arm, cores: 2, memoryGB: 8, hourly: 0.08, only: "westeurope"},
	{name: "Standard_DS2_v2", arch: x86, cores: 2, memoryGB: 7, hourly: 0.15, retires: "05/01/2028"},
	{name: "Standard_E2s_v6", arch: x86, cores: 2, memoryGB: 16},
	{name: "Standard_A2_v2", arch: x86, cores: 2, memoryGB: 4, hourly: 0.09, firstGeneration: true, noPremium: true},
	{name: "Standard_D2_v5", arch: x86, cores: 2, memoryGB: 8, hourly: 0.1, noPremium: true},
	{name: "Standard_DC2as_v5", arch: x86, cores: 2, memoryGB: 8, hourly: 0.09, confidential: true},
}

// notOfFamily is what a size's name has and its family's lacks: the tier, the cores and the underscores.
var notOfFamily = regexp.MustCompile(`(?i)^standard_([a-z]+)\d+([a-z]*)_?`)

// familyOf gives standardDASv5Family for Standard_D2as_v5.
func familyOf(sizeName string) string {
	return "standard" + strings.Replace(strings.ToUpper(notOfFamily.ReplaceAllString(sizeName, "${1}${2}")), "V", "v", 1) + "Family"
}

func findSize(name string) (size, bool) {
	return find(sizes, func(s size) bool { return strings.EqualFold(s.name, name) })
}

func (s size) soldIn(region string) bool { return s.only == "" || s.only == region }

type imageReference struct {
	Publisher string `json:"publisher"`
	Offer     string `json:"offer"`
	SKU       string `json:"sku"`
	Version   string `json:"version"`
}

type image struct {
	urn, name, arch, osType string
	diskGB                  int
}

var images = []image{
	{"Canonical:ubuntu-24_04-lts:server:latest", "ubuntu-24.04", x86, linux, 30},
	{"Canonical:ubuntu-24_04-lts:server-arm64:latest", "ubuntu-24.04", arm, linux, 30},
	{"Canonical:ubuntu-26_04-lts:server:latest", "ubuntu-26.04", x86, linux, 30},
	{"Canonical:ubuntu-26_04-lts:server-arm64:latest", "ubuntu-26.04", arm, linux, 30},
	{"MicrosoftWindowsServer:windowsserver2022:2022-datacenter-g2:latest", "windows-2022", x86, windows, 127},
}

func findImage(asked imageReference) (image, bool) {
	urn := strings.Join([]string{asked.Publisher, asked.Offer, asked.SKU, asked.Version}, ":")
	return find(images, func(i image) bool { return strings.EqualFold(i.urn, urn) })
}

func find[T any](all []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	return found, false
}

func (q *request) listRegions() reply {
	type metadata struct {
		Type  string `json:"regionType"`
		Place string `json:"physicalLocation,omitempty"`
	}
	type location struct {
		Name     string   `json:"name"`
		Title    string   `json:"displayName"`
		Metadata metadata `json:"metadata"`
	}
	all := []location{{"europe", "Europe", metadata{Type: "Logical"}}}
	for _, r := range regions {
		all = append(all, location{r.name, r.title, metadata{"Physical", r.place}})
	}
	return respond(http.StatusOK, struct {
		Value []location `json:"value"`
	}{all})
}

type sku struct {
	Type         string        `json:"resourceType"`
	Name         string        `json:"name"`
	Locations    []string      `json:"locations"`
	LocationInfo []skuLocation `json:"locationInfo"`
	Capabilities []capability  `json:"capabilities"`
	Restrictions []restriction `json:"restrictions"`
}

type skuLocation struct {
	Location string   `json:"location"`
	Zones    []string `json:"zones"`
}

type capability struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type restriction struct {
	Type   string `json:"type"`
	Reason string `json:"reasonCode"`
	Info   struct {
		Zones []string `json:"zones,omitempty"`
	} `json:"restrictionInfo"`
}

var sizeFilter = regexp.MustCompile(`^(?:location eq '(\w+)')?$`)

func (q *request) listSizes() reply {
	filter := sizeFilter.FindStringSubmatch(q.url.Query().Get("$filter"))
	if filter == nil {
		return invalid("InvalidFilter", "Only a filter by location is supported.").reply()
	}
	var all []sku
	for _, r := range regions {
		if filter[1] != "" && !strings.EqualFold(filter[1], r.name) {
			continue
		}
		all = append(all, r.sku(Disks, "Premium_LRS"))
		for _, s := range sizes {
			if s.soldIn(r.name) {
				all = append(all, s.skuIn(r))
			}
		}
	}
	return page(q, all, func(s sku) string { return s.Name + s.Locations[0] }, encode[sku])
}

// sku spells the region in mixed case and lists its zones out of order, as Azure often does.
func (r region) sku(resourceType, name string) sku {
	spelling, zones := strings.ReplaceAll(r.title, " ", ""), slices.Clone(r.zones)
	slices.Reverse(zones)
	return sku{Type: resourceType, Name: name, Locations: []string{spelling}, LocationInfo: []skuLocation{{spelling, zones}}}
}

func (s size) skuIn(r region) sku {
	listed := r.sku("virtualMachines", s.name)
	generations, architecture, premium := "V1,V2", "x64", "True"
	switch {
	case s.firstGeneration:
		generations = "V1"
	case s.arch == arm:
		generations, architecture = "V2", "Arm64"
	case s.confidential:
		generations, listed.Capabilities = "V2", []capability{{"ConfidentialComputingType", "SNP"}}
	}
	if s.noPremium {
		premium = "False"
	}
	listed.Capabilities = append(listed.Capabilities, capability{"vCPUs", fmt.Sprint(s.cores)}, capability{"MemoryGB", fmt.Sprint(s.memoryGB)},
		capability{"HyperVGenerations", generations}, capability{"CpuArchitectureType", architecture}, capability{"PremiumIO", premium})
	if s.retires != "" {
		listed.Capabilities = append(listed.Capabilities, capability{"RetirementDateUtc", s.retires})
	}
	for _, location := range s.restricted {
		if name, zone, zonal := strings.Cut(location, "-"); name == r.name {
			limit := restriction{Type: "Location", Reason: "NotAvailableForSubscription"}
			if zonal {
				limit.Type, limit.Info.Zones = "Zone", []string{zone}
			}
			listed.Restrictions = append(listed.Restrictions, limit)
		}
	}
	return listed
}
