package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// CheckHosts finds the hosts that a spec cannot have. The cluster is the current one, or the
// zero value for a new one, and the version is the one that it ends up with.
func CheckHosts(c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue, version cluster.Version) cluster.Problems {
	if !next.Can().Inventory {
		return nil
	}
	future := futureOf(c, next)
	future.Version, future.Route, future.RetiredNames = version, nil, nil
	s := survey(future, &Observation{Catalogue: catalogue})
	var ps cluster.Problems
	for _, group := range next.Groups() {
		for i, host := range group.Hosts {
			if offer, fault := s.offer(host.Name); fault == "" && s.nodeOn(host.Name) == nil && s.misfit(offer, group.Role) != "" {
				ps.Addf(hostPath(group, i), "%s", s.misfit(offer, group.Role))
			}
		}
	}
	for _, n := range s.nodes(func(*cluster.Node) bool { return version != c.Target() }) {
		if offer, _ := catalogue.Host(n.Host); cgroupFault(offer, version) != "" {
			ps.Addf("kubernetes.version", "%s", cgroupFault(offer, version))
			break
		}
	}
	return ps.Merge(s.staffWithHosts())
}

// checkHostEdits refuses what would need a host to be two nodes at once, since newcomers join before others leave.
func checkHostEdits(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	after := survey(&cluster.Cluster{Nodes: marked(c, next)}, &Observation{})
	for _, group := range next.Groups() {
		for i, host := range group.Hosts {
			_, namedBefore := c.Spec.GroupNaming(host.Name)
			const twoEdits = "Take it out with one edit, and put it back with another once it is released."
			switch n := after.nodeOn(host.Name); {
			case n == nil || n.MachineID == "":
			case n.Pool != group.Name:
				ps.Addf(hostPath(group, i), "%s is a node of %s. %s", host.Name, poolTitle(n), twoEdits)
			case cmp.Or(host.NodeName, n.Name) != n.Name:
				ps.Addf(hostPath(group, i)+".nodeName", "The node of %s is named %s, and Kubernetes cannot rename a node. %s", host.Name, n.Name, twoEdits)
			case doomed(n) && !namedBefore:
				ps.Addf(hostPath(group, i), "%s is being released. Put it back once that has ended.", host.Name)
			}
		}
	}
}

func poolTitle(n *cluster.Node) string { return cluster.Group{Name: n.Pool, Role: n.Role}.Title() }

// hostUpdates lists the hosts that stay and whose own labels, annotations or taints change.
func hostUpdates(before, after cluster.Group) []Change {
	var changes []Change
	for _, host := range after.Hosts {
		was, stays := before.Host(host.Name)
		metadata := func(h cluster.Host) string { return fmt.Sprint(h.Labels, h.Annotations, h.Taints) }
		if stays && metadata(was) != metadata(host) {
			changes = append(changes, Change{Action: ChangeUpdate, Resource: hostResource, Name: host.Name, Detail: "labels, annotations and taints"})
		}
	}
	return changes
}

const hostResource = "host"

// foreseeHosts names the hosts that would be taken if they were all chosen now.
func (f *forecaster) foreseeHosts() {
	before := len(f.Nodes)
	f.RetiredNames = nil
	_ = f.staffWithHosts() // CheckHosts reports what is lacking.
	var architectures []string
	for i, n := range f.Nodes {
		offer, _ := f.Catalogue.Host(n.Host)
		if !n.Discarded {
			architectures = union(architectures, []string{string(offer.Arch)})
		}
		if i >= before {
			f.create("node", n.Name, fmt.Sprintf("on host %s (%s), in %s", n.Host, offer.Address, poolTitle(&n)))
		}
	}
	if len(slices.DeleteFunc(architectures, func(arch string) bool { return arch == "" })) > 1 {
		f.warn("The cluster has both x86 and Arm hosts, so its images must be built for both.")
	}
}
