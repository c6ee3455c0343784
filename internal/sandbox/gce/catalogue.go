package gce

import (
	"slices"
	"strings"
)

const imageProject = "ubuntu-os-cloud"

const (
	x86 = "X86_64"
	arm = "ARM64"
)

// regions all have a zone b.
var regions = []struct{ name, zones, defaultRange string }{
	{"europe-west1", "bcd", "10.132.0.0/20"},
	{"us-central1", "abcf", "10.128.0.0/20"},
	{"europe-west3", "abc", "10.156.0.0/20"},
}

func zoneNames() []string {
	var names []string
	for _, region := range regions {
		for _, letter := range region.zones {
			names = append(names, region.name+"-"+string(letter))
		}
	}
	return names
}

func regionOf(zone string) string { return zone[:strings.LastIndex(zone, "-")] }

type zone struct {
	meta
	Region string `json:"region"`
	Status string `json:"status"`
}

func (r *request) listZones() (reply, *refusal) {
	var zones []*zone
	for _, name := range zoneNames() {
		zones = append(zones, &zone{meta{Kind: "compute#zone", Name: name, SelfLink: r.p.link("zones", name)}, r.p.link("regions", regionOf(name)), "UP"})
	}
	return list(r, zones)
}

type machineType struct {
	meta
	Cores        int           `json:"guestCpus"`
	MemoryMB     int           `json:"memoryMb"`
	Shared       bool          `json:"isSharedCpu"`
	Architecture string        `json:"architecture"`
	Accelerators []accelerator `json:"accelerators,omitempty"`
	// Zone is a bare name here, unlike everywhere else.
	Zone string `json:"zone"`
	// diskTypes are those that it can boot from, its default first.
	diskTypes []string
}

type accelerator struct {
	Type  string `json:"guestAcceleratorType"`
	Count int    `json:"guestAcceleratorCount"`
}

func (p *project) machineTypes(zone string) []*machineType {
	persistent, hyper := []string{"pd-standard", "pd-balanced", "pd-ssd"}, []string{"hyperdisk-balanced"}
	var types []*machineType
	add := func(name string, cores, memoryGB int, architecture string, disks []string) *machineType {
		types = append(types, &machineType{
			meta:  meta{Kind: "compute#machineType", Name: name, SelfLink: p.link("zones", zone, "machineTypes", name)},
			Cores: cores, MemoryMB: memoryGB << 10, Architecture: architecture, Zone: zone, diskTypes: disks,
		})
		return types[len(types)-1]
	}
	add("e2-micro", 2, 1, x86, persistent).Shared = true
	add("e2-small", 2, 2, x86, persistent).Shared = true
	add("e2-medium", 2, 4, x86, persistent).Shared = true
	add("e2-standard-2", 2, 8, x86, persistent)
	add("e2-standard-4", 4, 16, x86, persistent)
	add("e2-standard-8", 8, 32, x86, persistent)
	add("n2-standard-2", 2, 8, x86, persistent)
	add("n2-standard-4", 4, 16, x86, persistent)
	add("n4-standard-2", 2, 8, x86, hyper)
	if strings.HasSuffix(zone, "-b") {
		add("c4a-standard-2", 2, 8, arm, hyper)
		add("g2-standard-4", 4, 16, x86, persistent[1:]).Accelerators = []accelerator{{"nvidia-l4", 1}}
	}
	return types
}

// quotaOf names the quota that counts a type's cores.
func quotaOf(machineType string) string {
	series, _, _ := strings.Cut(strings.ToUpper(machineType), "-")
	if series == "E2" {
		return "CPUS"
	}
	return series + "_CPUS"
}

func (r *request) listMachineTypes() (reply, *refusal) {
	return list(r, r.p.machineTypes(r.http.PathValue("zone")))
}

type image struct {
	meta
	Family       string `json:"family"`
	Architecture string `json:"architecture"`
	Status       string `json:"status"`
	SizeGB       int64  `json:"diskSizeGb,string"`
	// system is what the sandbox's machines call it.
	system string
}

// imageAt takes the URL of a family.
func imageAt(link string) (image, *refusal) {
	images := []image{
		{Family: "ubuntu-2204-lts", Architecture: x86, system: "ubuntu-22.04"},
		{Family: "ubuntu-2204-lts-arm64", Architecture: arm, system: "ubuntu-22.04"},
		{Family: "ubuntu-2404-lts-amd64", Architecture: x86, system: "ubuntu-24.04"},
		{Family: "ubuntu-2404-lts-arm64", Architecture: arm, system: "ubuntu-24.04"},
	}
	const within = linkBase + imageProject + "/global/images/"
	i := slices.IndexFunc(images, func(i image) bool { return link == within+"family/"+i.Family })
	if i < 0 {
		return image{}, notFound(link)
	}
	found := images[i]
	found.meta = meta{Kind: "compute#image", Name: found.Family + "-v1", SelfLink: within + found.Family + "-v1"}
	found.Status, found.SizeGB = "READY", 10
	return found, nil
}

func (r *request) getImage() (reply, *refusal) {
	found, refused := imageAt(r.link())
	if refused != nil {
		return nil, refused
	}
	return respond(found)
}
