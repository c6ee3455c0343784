package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/service"
)

// Catalogue is what an account can order now. One of existing hosts has empty lists.
type Catalogue struct {
	Currency      string            `json:"currency"`
	Locations     []OfferedLocation `json:"locations" nullable:"false"`
	ServerTypes   []OfferedType     `json:"serverTypes" nullable:"false" doc:"Cheapest first"`
	Images        []OfferedImage    `json:"images" nullable:"false" doc:"Those that k3yard can set up, once for each architecture"`
	VolumeGBMonth string            `json:"volumeGBMonth" doc:"The price of a volume's gigabyte for a month"`
}

// ListPrice is a net price, as decimal strings. The monthly amount caps hourly billing.
type ListPrice struct {
	Hourly  string `json:"hourly"`
	Monthly string `json:"monthly"`
	Unknown bool   `json:"unknown,omitempty" doc:"The provider gives no price for this, or for a part of it, which the amounts leave out"`
}

// OfferedLocation is a place where machines can run.
type OfferedLocation struct {
	Name          string        `json:"name"`
	City          string        `json:"city"`
	Zone          string        `json:"zone" doc:"A cluster stays within one"`
	IPv4          ListPrice     `json:"ipv4" doc:"A machine's public address"`
	BalancerType  string        `json:"balancerType,omitempty" doc:"The load balancer that k3yard would order"`
	BalancerPrice *ListPrice    `json:"balancerPrice,omitempty"`
	Disks         []OfferedDisk `json:"disks,omitempty" doc:"The sizes that a machine's disk is billed at, where its type includes none"`
}

// OfferedDisk is the price of a disk of up to some size.
type OfferedDisk struct {
	SizeGB int       `json:"sizeGB"`
	Price  ListPrice `json:"price"`
}

// OfferedType is a size of machine.
type OfferedType struct {
	Name      string       `json:"name"`
	Cores     int          `json:"cores"`
	MemoryGB  float64      `json:"memoryGB"`
	DiskGB    int          `json:"diskGB,omitempty"`
	Arch      cluster.Arch `json:"arch" enum:"x86,arm"`
	Dedicated bool         `json:"dedicated" doc:"Its cores are not shared"`
	Offers    []TypeOffer  `json:"offers" nullable:"false"`
}

// TypeOffer is a server type in one location.
type TypeOffer struct {
	Location     string     `json:"location"`
	Price        ListPrice  `json:"price"`
	WindowsPrice *ListPrice `json:"windowsPrice,omitempty" doc:"With the licence, where the provider has Windows"`
	InStock      bool       `json:"inStock" doc:"Advice: an order can fail with it and succeed without"`
	RetiresAt    time.Time  `json:"retiresAt,omitzero" doc:"The last day to order"`
}

// OfferedImage is an operating system for one architecture.
type OfferedImage struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Arch        cluster.Arch `json:"arch" enum:"x86,arm"`
	Default     bool         `json:"default" doc:"A spec that names no image gets this one"`
	RetiresAt   time.Time    `json:"retiresAt,omitzero"`
}

// ReleaseChannel is a name that kubernetes.version can hold.
type ReleaseChannel struct {
	Name   string          `json:"name"`
	Latest cluster.Version `json:"latest" doc:"The release that it stands for now"`
}

type channelsRequest struct {
	Named
	Paging
	Distribution cluster.Distribution `query:"distribution" enum:"k3s,rke2" default:"k3s"`
}

func (h *handlers) routeCatalogue() {
	route(h, huma.Operation{
		OperationID: "get-catalogue", Method: http.MethodGet, Path: "/accounts/{name}/catalogue", Summary: "Read an account's locations, server types, images and prices",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*reply[Catalogue], error) {
		c, err := h.service.Catalogue(ctx, actor, in.Name)
		if err != nil {
			return nil, err
		}
		return &reply[Catalogue]{Body: toCatalogue(c)}, nil
	})
	route(h, huma.Operation{
		OperationID: "list-channels", Method: http.MethodGet, Path: "/accounts/{name}/channels", Summary: "List the release channels that an account's clusters can follow",
	}, func(ctx context.Context, actor service.Actor, in *channelsRequest) (*reply[Page[ReleaseChannel]], error) {
		channels, err := h.service.Channels(ctx, actor, in.Name, in.Distribution)
		sorted := slices.SortedFunc(slices.Values(channels), func(a, b cluster.Channel) int { return strings.Compare(a.Name, b.Name) })
		return paginate(sorted, &in.Paging, func(c cluster.Channel) string { return c.Name }, func(c cluster.Channel) ReleaseChannel { return ReleaseChannel(c) }), err
	})
}

func toCatalogue(c *cluster.Catalogue) Catalogue {
	return Catalogue{
		Currency: c.Currency, VolumeGBMonth: ledger.Precise(c.VolumeGBMonth), Locations: converted(c.Locations, toOfferedLocation),
		Images: converted(c.Images, func(i cluster.Image) OfferedImage { return OfferedImage(i) }),
		ServerTypes: converted(c.ServerTypes, func(t cluster.ServerType) OfferedType {
			return OfferedType{
				Name: t.Name, Cores: t.Cores, MemoryGB: t.MemoryGB, DiskGB: t.DiskGB, Arch: t.Arch, Dedicated: t.Dedicated, Offers: converted(t.Offers, toTypeOffer),
			}
		}),
	}
}

func toOfferedLocation(l cluster.Location) OfferedLocation {
	location := OfferedLocation{
		Name: l.Name, City: l.City, Zone: l.Zone, IPv4: toListPrice(l.IPv4), BalancerType: l.BalancerType,
		Disks: converted(l.Disks, func(d cluster.DiskTier) OfferedDisk {
			return OfferedDisk{SizeGB: d.SizeGB, Price: toListPrice(d.Price)}
		}),
	}
	if l.BalancerType != "" {
		location.BalancerPrice = new(toListPrice(l.BalancerPrice))
	}
	return location
}

func toTypeOffer(o cluster.Offer) TypeOffer {
	offer := TypeOffer{Location: o.Location, Price: toListPrice(o.Price), InStock: o.InStock, RetiresAt: o.RetiresAt}
	if windows := o.WindowsPrice; windows.Unknown || !windows.Monthly.IsZero() {
		offer.WindowsPrice = new(toListPrice(windows))
	}
	return offer
}

func toListPrice(p cluster.Price) ListPrice {
	return ListPrice{Hourly: ledger.Precise(p.Hourly), Monthly: p.Monthly.StringFixed(2), Unknown: p.Unknown}
}
