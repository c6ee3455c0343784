package azure

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/k3yard/k3yard/internal/cluster"
)

// size is a server type, with its name as Azure spells it.
type size struct {
	cluster.ServerType
	spelling string
}

var architectures = map[string]cluster.Arch{"x64": cluster.ArchX86, "Arm64": cluster.ArchArm}

// sizesIn leaves out, in a region with zones, the sizes that are in none of them.
func (p *Provider) sizesIn(ctx context.Context, region string, now time.Time) ([]size, error) {
	skus, err := gather(ctx, p.api.sizes.NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq '" + region + "'")}),
		func(page armcompute.ResourceSKUsClientListResponse) []*armcompute.ResourceSKU { return page.Value })
	if err != nil {
		return nil, err
	}
	skus = slices.DeleteFunc(skus, func(sku *armcompute.ResourceSKU) bool { return value(sku.ResourceType) != "virtualMachines" })
	zonal := slices.ContainsFunc(skus, func(sku *armcompute.ResourceSKU) bool { return len(zonesIn(sku, region)) > 0 })
	var sizes []size
	for _, sku := range skus {
		s, usable := fromSKU(sku)
		retiresAt, _ := time.Parse("1/2/2006", capability(sku, "RetirementDateUtc"))
		zones := []string{""}
		if zonal {
			zones = zonesIn(sku, region)
		}
		for _, zone := range zones {
			s.Offers = append(s.Offers, cluster.Offer{Location: strings.TrimSuffix(region+"-"+zone, "-"), InStock: !restricted(sku, zone), RetiresAt: retiresAt})
		}
		if usable && len(zones) > 0 && (retiresAt.IsZero() || retiresAt.After(now)) {
			sizes = append(sizes, s)
		}
	}
	return sizes, nil
}

// fromSKU is false for a size that cannot boot k3yard's images from a premium disk.
func fromSKU(sku *armcompute.ResourceSKU) (size, bool) {
	s := size{spelling: value(sku.Name)}
	s.Name, s.Arch = strings.ToLower(s.spelling), architectures[cmp.Or(capability(sku, "CpuArchitectureType"), "x64")]
	s.Cores, _ = strconv.Atoi(cmp.Or(capability(sku, "vCPUsAvailable"), capability(sku, "vCPUs")))
	s.MemoryGB, _ = strconv.ParseFloat(capability(sku, "MemoryGB"), 64)
	s.Dedicated = !strings.HasPrefix(s.Name, "standard_b")
	return s, s.Arch != "" && s.Cores > 0 && s.MemoryGB > 0 && strings.Contains(capability(sku, "HyperVGenerations"), "V2") &&
		strings.EqualFold(capability(sku, "PremiumIO"), "true") && capability(sku, "ConfidentialComputingType") == ""
}

func capability(sku *armcompute.ResourceSKU, name string) string {
	for _, c := range sku.Capabilities {
		if value(c.Name) == name {
			return value(c.Value)
		}
	}
	return ""
}

func zonesIn(sku *armcompute.ResourceSKU, region string) []string {
	for _, info := range sku.LocationInfo {
		if strings.EqualFold(value(info.Location), region) {
			return slices.Sorted(slices.Values(oneOrMany(nil, info.Zones)))
		}
	}
	return nil
}

func restricted(sku *armcompute.ResourceSKU, zone string) bool {
	return slices.ContainsFunc(sku.Restrictions, func(r *armcompute.ResourceSKURestrictions) bool {
		return value(r.Type) == armcompute.ResourceSKURestrictionsTypeLocation || slices.Contains(oneOrMany(nil, value(r.RestrictionInfo).Zones), zone)
	})
}
