package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	addressLine  = "IPv4 address"
	balancerLine = "API load balancer"
	ingressLine  = "Ingress load balancer"
	// hoursInMonth turns a volume's monthly price into an hourly one.
	hoursInMonth = 730
)

func machineLine(serverType, pool string) string {
	if pool == cluster.ControlPool {
		return serverType + ", control plane"
	}
	return serverType + ", pool " + pool
}

func diskLine(sizeGB int) string { return fmt.Sprintf("Disk, %d GB", sizeGB) }

func choicePrice(catalogue *cluster.Catalogue, choice cluster.Choice, image string) cluster.Price {
	offer, _ := catalogue.Offer(choice.ServerType, choice.Location)
	return offer.PriceFor(image)
}

// diskPrice is nothing for a size of zero, which stands for a disk that the type includes.
func diskPrice(catalogue *cluster.Catalogue, place string, sizeGB int) cluster.Price {
	if sizeGB == 0 {
		return cluster.Price{}
	}
	location, _ := catalogue.Location(place)
	return location.DiskPrice(sizeGB)
}

// diskOf is the size of a machine's disk that is billed apart. The record has it before a listing does.
func (s situation) diskOf(machine cloud.Resource) int {
	if n := s.nodeOf(machine); n != nil {
		return cmp.Or(machine.SizeGB, n.DiskGB)
	}
	return machine.SizeGB
}

func natLine(serverType string) string { return serverType + ", NAT machine" }

// billing prices what exists now, including what the cluster made for itself.
func (s situation) billing() cluster.Bill {
	bill := cluster.Bill{Currency: s.Catalogue.Currency}
	if s.Spec.Can().Inventory {
		return bill
	}
	var addresses []cluster.Price
	for _, group := range s.Spec.Groups() {
		for _, n := range s.Nodes {
			if machine, ok := s.machine(&n); ok && n.Pool == group.Name {
				bill.Add(machineLine(machine.Type, n.Pool), machine.Price)
			}
		}
	}
	for _, r := range s.Cloud.Resources.Where(s.owns) {
		switch r.Kind {
		case cloud.Machine:
			if n := s.nodeOf(r); n != nil && isNAT(n) {
				bill.Add(natLine(r.Type), r.Price)
			} else if n == nil || !s.hasPool(n.Pool) {
				bill.Add(r.Type, r.Price)
			}
			if size := s.diskOf(r); size > 0 {
				bill.Add(diskLine(size), diskPrice(s.Catalogue, r.Location, size))
			}
			if location, _ := s.Catalogue.Location(r.Location); r.PublicIP.IsValid() {
				addresses = append(addresses, location.IPv4)
			}
		case cloud.Balancer:
			bill.Add(s.lineOfBalancer(r), r.Price)
		case cloud.Volume:
			bill.Add(cluster.VolumeLine, volumePrice(r, s.Catalogue))
		}
	}
	for _, price := range addresses {
		bill.Add(addressLine, price)
	}
	return bill
}

func (s situation) lineOfBalancer(r cloud.Resource) string {
	switch {
	case r.Owner != "":
		return balancerLine
	case slices.ContainsFunc(s.IngressEntries(), func(entry cluster.IngressEntry) bool { return entry.Name == r.Name }):
		return ingressLine
	}
	return cluster.ServiceBalancerLine
}

func volumePrice(volume cloud.Resource, catalogue *cluster.Catalogue) cluster.Price {
	monthly := catalogue.VolumeGBMonth.Mul(decimal.NewFromInt(int64(volume.SizeGB)))
	return cluster.Price{Monthly: monthly, Hourly: monthly.DivRound(decimal.NewFromInt(hoursInMonth), 6)}
}

// KeptVolumes prices the volumes that still carry the label of a deleted cluster.
func KeptVolumes(clusterID string, listing cloud.Listing, catalogue *cluster.Catalogue) cluster.Bill {
	bill := cluster.Bill{Currency: catalogue.Currency}
	for _, volume := range Owned(&cluster.Cluster{ID: clusterID}, listing).OfKind(cloud.Volume) {
		bill.Add(cluster.VolumeLine, volumePrice(volume, catalogue))
	}
	return bill
}

func (s situation) nodeOf(machine cloud.Resource) *cluster.Node {
	if s.NAT != nil && s.NAT.MachineID == machine.ID {
		return s.NAT
	}
	if i := slices.IndexFunc(s.Nodes, func(n cluster.Node) bool { return n.MachineID == machine.ID }); i >= 0 {
		return &s.Nodes[i]
	}
	return nil
}

func (s situation) hasPool(name string) bool {
	_, ok := s.Spec.Group(name)
	return ok
}

// notes says where the machines are not what was asked for first.
func (s situation) notes() []string {
	type fallback struct {
		wanted, got cluster.Choice
		image       string
	}
	var order []fallback
	affected := map[fallback][]string{}
	var ungrouped []string
	for _, n := range s.members() {
		if n.MachineID == "" || n.Discarded || s.Deletion != nil {
			continue
		}
		if key := (fallback{n.Wanted, n.Choice, n.Image}); n.FellBack {
			if affected[key] == nil {
				order = append(order, key)
			}
			affected[key] = append(affected[key], s.ShortName(n.Name))
		}
		if n.PlacementGroup == "" && s.Spec.Can().PlacementGroups && !n.Autoscaled && !isNAT(n) {
			ungrouped = append(ungrouped, s.ShortName(n.Name))
		}
	}
	var notes []string
	for _, key := range order {
		notes = append(notes, FallbackNote(s.Spec.Can(), s.Catalogue, key.image, key.wanted, key.got, affected[key]))
	}
	if len(ungrouped) > 0 {
		notes = append(notes, "The project has no placement group to spare, so "+subjects(ungrouped)+" may share a physical host with other nodes.")
	}
	return notes
}

// FallbackNote says that nodes did not get their first choice, and what that costs.
func FallbackNote(can cluster.Capabilities, catalogue *cluster.Catalogue, image string, wanted, got cluster.Choice, nodes []string) string {
	verb, each := "uses", ""
	if len(nodes) > 1 {
		verb, each = "use", " each"
	}
	instead := got.ServerType + ", the next choice"
	if got.Location != wanted.Location {
		instead = got.ServerType + " in " + got.Location + ", the next location"
	}
	cause := "sold out"
	if can.FamilyQuotas && got.ServerType != wanted.ServerType {
		cause += " or over its quota"
	}
	return fmt.Sprintf("%s is %s in %s, so %s %s %s: %s.",
		wanted.ServerType, cause, wanted.Location, subjects(nodes), verb, instead, difference(catalogue, image, wanted, got, each))
}

func difference(catalogue *cluster.Catalogue, image string, wanted, got cluster.Choice, each string) string {
	before, hadPrice := catalogue.Offer(wanted.ServerType, wanted.Location)
	after, hasPrice := catalogue.Offer(got.ServerType, got.Location)
	switch change := after.PriceFor(image).Monthly.Sub(before.PriceFor(image).Monthly); {
	case !hadPrice || !hasPrice:
		return "the catalogue no longer prices both"
	case before.PriceFor(image).Unknown || after.PriceFor(image).Unknown:
		return "the difference in price is unknown"
	case change.IsPositive():
		return cluster.Money(catalogue.Currency, change) + " more a month" + each
	case change.IsNegative():
		return cluster.Money(catalogue.Currency, change.Abs()) + " less a month" + each
	}
	return "the price is the same"
}

func subjects(nodes []string) string {
	const named = 3
	if len(nodes) > named {
		return fmt.Sprintf("%s and %d other nodes", nodes[0], len(nodes)-1)
	}
	return cluster.All(nodes)
}
