package gce

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// catalogueFor can be long, since the API says nothing of stock.
	catalogueFor = time.Hour
	mostInFlight = 8
	imageProject = "ubuntu-os-cloud"
	defaultImage = "ubuntu-24.04"
	// oldestImage is the one whose x86 family has no architecture in its name.
	oldestImage = "ubuntu-22.04"
)

// unknownPrice is every price: Google's list is in another API, which takes other rights.
var unknownPrice = cluster.Price{Unknown: true}

type catalogueCache struct {
	mu        sync.Mutex
	catalogue *cluster.Catalogue
	readAt    time.Time
}

// Catalogue implements cloud.Provider.
func (p *Provider) Catalogue(ctx context.Context) (*cluster.Catalogue, error) {
	cache := &p.catalogue
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.readAt) > catalogueFor {
		catalogue, err := p.readCatalogue(ctx)
		if err != nil {
			return nil, explain(err)
		}
		cache.catalogue, cache.readAt = catalogue, time.Now()
	}
	return cache.catalogue, nil
}

func (p *Provider) readCatalogue(ctx context.Context) (*cluster.Catalogue, error) {
	locations, err := p.readLocations(ctx)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostInFlight)
	offered := make([][]*compute.MachineType, len(locations))
	for i, location := range locations {
		group.Go(func() error {
			return p.api.MachineTypes.List(p.project, location.Name).Pages(ctx, func(page *compute.MachineTypeList) error {
				offered[i] = append(offered[i], page.Items...)
				return nil
			})
		})
	}
	images := knownImages()
	withdrawn := make([]bool, len(images))
	for i, image := range images {
		group.Go(func() error {
			_, err := p.api.Images.GetFromFamily(imageProject, imageFamily(image.Name, image.Arch)).Context(ctx).Do()
			withdrawn[i] = err != nil
			return unlessAbsent(explain(err))
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	catalogue := &cluster.Catalogue{Currency: "USD", Locations: locations, ServerTypes: serverTypes(slices.Concat(offered...))}
	for i, image := range images {
		if !withdrawn[i] {
			catalogue.Images = append(catalogue.Images, image)
		}
	}
	return catalogue, nil
}

// readLocations keeps the account's order of regions, so that its first is the default among equals.
func (p *Provider) readLocations(ctx context.Context) ([]cluster.Location, error) {
	byRegion := map[string][]cluster.Location{}
	err := p.api.Zones.List(p.project).Pages(ctx, func(page *compute.ZoneList) error {
		for _, zone := range page.Items {
			// Zones for accelerators, such as us-central1-ai1a, offer little else.
			if region := path.Base(zone.Region); len(zone.Name) == len(region+"-a") && !retired(zone.Deprecated) {
				byRegion[region] = append(byRegion[region], cluster.Location{Name: zone.Name, Zone: region, IPv4: unknownPrice})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var locations []cluster.Location
	for i, region := range p.regions {
		if len(byRegion[region]) == 0 {
			return nil, fmt.Errorf("%w: the project has no region %s", cloud.ErrRefused, cluster.Quote(region))
		}
		if !slices.Contains(p.regions[:i], region) {
			locations = append(locations, slices.SortedFunc(slices.Values(byRegion[region]), func(a, b cluster.Location) int { return cmp.Compare(a.Name, b.Name) })...)
		}
	}
	return locations, nil
}

func retired(status *compute.DeprecationStatus) bool {
	return status != nil && (status.State == "OBSOLETE" || status.State == "DELETED")
}

// ordinary is false of the types that cannot be moved for maintenance, and so need other settings.
func ordinary(t *compute.MachineType) bool {
	return len(t.Accelerators) == 0 && !strings.Contains(t.Name, "-metal") && !slices.Contains([]string{"h3", "h4d", "z3"}, series(t.Name))
}

func serverTypes(offered []*compute.MachineType) []cluster.ServerType {
	byName := map[string]cluster.ServerType{}
	for _, t := range offered {
		if !ordinary(t) || retired(t.Deprecated) {
			continue
		}
		arch := cluster.ArchX86
		if t.Architecture == "ARM64" || series(t.Name) == "t2a" {
			arch = cluster.ArchArm
		}
		byName[t.Name] = cluster.ServerType{
			Name: t.Name, Cores: int(t.GuestCpus), MemoryGB: float64(t.MemoryMb) / 1024, Arch: arch, Dedicated: !t.IsSharedCpu,
			Offers: append(byName[t.Name].Offers, cluster.Offer{Location: path.Base(t.Zone), Price: unknownPrice, InStock: true}),
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b cluster.ServerType) int {
		return cmp.Or(cmp.Compare(a.Cores, b.Cores), cmp.Compare(a.MemoryGB, b.MemoryGB), cmp.Compare(preference(b), preference(a)), cmp.Compare(a.Name, b.Name))
	})
}

// preference is highest for the general series that every region has, which makes them the defaults among types of one size.
func preference(t cluster.ServerType) int {
	return slices.Index([]string{"n4", "n2d", "n2", "e2"}, series(t.Name))
}

func knownImages() []cluster.Image {
	var images []cluster.Image
	for _, name := range []string{defaultImage, "ubuntu-26.04", oldestImage} {
		for _, arch := range []cluster.Arch{cluster.ArchX86, cluster.ArchArm} {
			images = append(images, cluster.Image{Name: name, Description: "Ubuntu " + strings.TrimPrefix(name, "ubuntu-"), Arch: arch, Default: name == defaultImage})
		}
	}
	return images
}

func imageFamily(image string, arch cluster.Arch) string {
	family := strings.ReplaceAll(image, ".", "") + "-lts"
	switch {
	case arch == cluster.ArchArm:
		return family + "-arm64"
	case image == oldestImage:
		return family
	}
	return family + "-amd64"
}
