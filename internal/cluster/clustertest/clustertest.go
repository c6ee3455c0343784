// Package clustertest gives tests a small catalogue, and specs and records made from YAML.
package clustertest

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The id and version of every record that Cluster makes.
const (
	ID                      = "bcdfghjkmnpqrstvwxz2"
	Version cluster.Version = "v1.36.5+k3s1"
)

// Monthly is a price of that many euros a month.
func Monthly(euros int64) cluster.Price {
	return cluster.Price{Monthly: decimal.NewFromInt(euros), Hourly: decimal.New(euros*2, -3)}
}

// Catalogue has three locations in Europe and one in America, with prices in
// whole euros. Everything is in stock but the choices given, such as "cx23@fsn1".
func Catalogue(soldOut ...string) *cluster.Catalogue {
	location := func(name, zone string) cluster.Location {
		return cluster.Location{Name: name, Zone: zone, IPv4: Monthly(1), BalancerType: "lb11", BalancerPrice: Monthly(7)}
	}
	serverType := func(name string, arch cluster.Arch, cores int, memoryGB float64, euros int64, locations string) cluster.ServerType {
		t := cluster.ServerType{Name: name, Arch: arch, Cores: cores, MemoryGB: memoryGB}
		for place := range strings.FieldsSeq(locations) {
			t.Offers = append(t.Offers, cluster.Offer{Location: place, Price: Monthly(euros), InStock: !slices.Contains(soldOut, name+"@"+place)})
		}
		return t
	}
	const europe = "fsn1 nbg1 hel1"
	return &cluster.Catalogue{
		Currency: "EUR", VolumeGBMonth: decimal.New(5, -2),
		Locations: []cluster.Location{
			location("ash", "us-east"), location("fsn1", "eu-central"), location("nbg1", "eu-central"), location("hel1", "eu-central"),
		},
		ServerTypes: []cluster.ServerType{
			serverType("tiny1", cluster.ArchX86, 1, 1, 2, europe),
			serverType("cax11", cluster.ArchArm, 2, 4, 3, "fsn1"),
			serverType("cx23", cluster.ArchX86, 2, 4, 4, europe),
			serverType("cx33", cluster.ArchX86, 4, 8, 6, europe),
			serverType("cpx22", cluster.ArchX86, 2, 4, 9, europe),
			serverType("cpx21", cluster.ArchX86, 3, 4, 10, "ash"),
			serverType("cpx32", cluster.ArchX86, 4, 8, 15, europe),
		},
		Images: []cluster.Image{
			{Name: "ubuntu-24.04", Arch: cluster.ArchX86, Default: true},
			{Name: "ubuntu-24.04", Arch: cluster.ArchArm, Default: true},
			{Name: "debian-13", Arch: cluster.ArchX86},
		},
	}
}

// Written is the spec of a cluster named shop with the given further keys, without defaults.
func Written(t require.TestingT, keys string) cluster.Spec {
	doc, err := cluster.Parse([]byte("name: shop\naccount: main\n" + keys))
	require.NoError(t, err)
	require.Empty(t, doc.Problems)
	return doc.Spec
}

// Spec is Written with every default filled in. It must be valid.
func Spec(t require.TestingT, keys string) cluster.Spec {
	written := Written(t, keys)
	spec := written.WithDefaults()
	spec.FillFrom(Catalogue())
	require.Empty(t, spec.Validate())
	return spec
}

// Cluster is the record of a cluster for which nothing has been done yet.
func Cluster(t require.TestingT, keys string) *cluster.Cluster {
	return &cluster.Cluster{ID: ID, Spec: Spec(t, keys), Generation: 1, Version: Version}
}
