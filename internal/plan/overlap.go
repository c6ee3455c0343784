package plan

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Leftovers lists the machines that earlier edits gave up, that a drain can
// still hold, and that the next spec does not take back.
func Leftovers(c *cluster.Cluster, next *cluster.Spec) []cluster.Node {
	var left []cluster.Node
	for i, n := range marked(c, next) {
		if before := &c.Nodes[i]; byEdit(before) && at(before, cluster.Yielding, cluster.Draining) && doomed(&n) && !n.Discarded && !n.Gone {
			left = append(left, n)
		}
	}
	return left
}

// MonthlyPrice is the list price of the nodes' machines, disks and addresses, which bill before the record has them.
func MonthlyPrice(nodes []cluster.Node, spec *cluster.Spec, catalogue *cluster.Catalogue) (sum decimal.Decimal) {
	for _, n := range nodes {
		price := choicePrice(catalogue, n.Choice, n.Image).Plus(diskPrice(catalogue, n.Location, n.DiskGB))
		if sum = sum.Add(price.Monthly); !spec.Network.NAT.On() {
			location, _ := catalogue.Location(n.Location)
			sum = sum.Add(location.IPv4.Monthly)
		}
	}
	return sum
}

// OrdersMore reports whether a spec needs more new machines than the cluster is waiting for already.
func OrdersMore(c *cluster.Cluster, next *cluster.Spec) bool {
	return unordered(c, next) > unordered(c, &c.Spec)
}

func unordered(c *cluster.Cluster, spec *cluster.Spec) int {
	staying := slices.DeleteFunc(marked(c, spec), func(n cluster.Node) bool { return n.MachineID == "" || doomed(&n) })
	return spec.MostNodes() - len(staying)
}

// TakesBack reports whether a spec keeps machines that earlier edits gave up, and leaves none of them over.
func TakesBack(c *cluster.Cluster, next *cluster.Spec) bool {
	kept := func(n cluster.Node) bool { return !doomed(&n) && byEdit(c.Node(n.Name)) }
	return slices.ContainsFunc(marked(c, next), kept) && len(Leftovers(c, next)) == 0
}
