package clustertest

import (
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

// LargeCloud has Azure's names and one region, and bills disks apart. Only standard_e2s_v5 has no price.
func LargeCloud() *cluster.Catalogue {
	c := &cluster.Catalogue{Currency: "EUR", Images: []cluster.Image{{Name: "ubuntu-24.04", Arch: cluster.ArchX86, Default: true}}}
	for _, name := range []string{"westeurope-1", "westeurope-2"} {
		c.Locations = append(c.Locations, cluster.Location{
			Name: name, Zone: "westeurope", IPv4: Monthly(3), Disks: []cluster.DiskTier{{SizeGB: 64, Price: Monthly(5)}, {SizeGB: 128, Price: Monthly(9)}},
		})
	}
	add := func(name string, cores int, memoryGB float64, price cluster.Price) {
		t := cluster.ServerType{Name: name, Arch: cluster.ArchX86, Cores: cores, MemoryGB: memoryGB}
		for _, location := range c.Locations {
			t.Offers = append(t.Offers, cluster.Offer{Location: location.Name, Price: price, InStock: true})
		}
		c.ServerTypes = append(c.ServerTypes, t)
	}
	add("standard_b2s", 2, 4, Monthly(30))
	add("standard_d2as_v5", 2, 8, Monthly(65))
	add("standard_d2s_v5", 2, 8, Monthly(70))
	add("standard_d4s_v5", 4, 16, Monthly(140))
	add("standard_e2s_v5", 2, 16, cluster.Price{Unknown: true})
	return c
}

// LargeCloudSpec is Spec for that catalogue.
func LargeCloudSpec(t require.TestingT, keys string) cluster.Spec {
	spec := new(Written(t, "provider: azure\n"+keys)).WithDefaults()
	spec.FillFrom(LargeCloud())
	require.Empty(t, spec.Validate())
	return spec
}
