package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

// Estate sorts out what in a project is a cluster's.
type Estate struct {
	// Doomed goes with the cluster.
	Doomed cloud.Resources
	// Volumes are the cluster's own, whether or not they are doomed.
	Volumes cloud.Resources
	// Left stays, and is reported.
	Left []cluster.Leftover
}

// Settle works out what deleting a cluster takes with it.
func Settle(c *cluster.Cluster, listing cloud.Listing, volumes cluster.VolumeChoice) Estate {
	s := survey(c, &Observation{Cloud: listing})
	estate := Estate{Left: append(leftInRancher(c), s.nodesLeft()...)}
	for _, r := range listing.Resources.Where(s.owns) {
		if r.Kind == cloud.Volume {
			estate.Volumes = append(estate.Volumes, r)
		}
		if reason := s.reasonToLeave(r, volumes); reason != "" {
			estate.Left = append(estate.Left, cluster.Leftover{Resource: string(r.Kind), Name: r.Name, Reason: reason})
		} else {
			estate.Doomed = append(estate.Doomed, r)
		}
	}
	for _, n := range s.nodes(func(n *cluster.Node) bool {
		return lent(n) && len(n.LocalVolumes) > 0 && volumes != cluster.DeleteVolumes
	}) {
		reason := "Kept on host " + n.Host + "."
		if c.Spec.Distribution().HasLocalVolumes() {
			reason += " Uninstalling k3s there moves those of local-path to " + node.KeptVolumesDir + "."
		}
		estate.Left = append(estate.Left, cluster.Leftover{Resource: "local volumes", Name: cluster.All(n.LocalVolumes), Reason: reason})
	}
	for _, r := range listing.Resources.Where(s.mayOwn) {
		estate.Left = append(estate.Left, cluster.Leftover{Resource: string(r.Kind), Name: r.Name,
			Reason: "A cloud controller made it while this cluster existed, but nothing shows whose it is. It goes on billing."})
	}
	return estate
}

// mayOwn is true of a controller's balancer that never got as far as joining a network, or is in one that others may share.
func (s situation) mayOwn(r cloud.Resource) bool {
	return s.Founded && !s.Spec.External() && r.ServiceUID != "" && (len(r.Links) == 0 || r.Link(s.NetworkID).NetworkID != "" && !s.servesOthers(r)) &&
		!r.CreatedAt.Before(s.CreatedAt.Truncate(time.Second)) && !s.owns(r)
}

func (s situation) servesOthers(balancer cloud.Resource) bool {
	return slices.ContainsFunc(balancer.TargetIDs, func(id string) bool { return s.machines[id] != nil && !s.owns(*s.machines[id]) })
}

// owns goes by label or by the record, never by name. The cloud controller's
// balancers have no label of the cluster's: they are known by their Service, or
// by standing in a network that k3yard made for this cluster alone.
func (s situation) owns(r cloud.Resource) bool {
	switch {
	case r.Owner != "":
		return r.Owner == s.ID
	case r.Kind == cloud.Machine:
		return s.nodeOf(r) != nil
	case r.Kind == cloud.Address:
		return slices.Contains(s.AddressIDs, r.ID)
	case r.Kind == cloud.Balancer && r.ServiceUID != "" && !s.Spec.External():
		return slices.Contains(s.ServiceUIDs, r.ServiceUID) ||
			slices.ContainsFunc(s.owned.OfKind(cloud.Network), func(network cloud.Resource) bool { return r.Link(network.ID).NetworkID != "" })
	}
	return false
}

func (s situation) reasonToLeave(r cloud.Resource, volumes cluster.VolumeChoice) string {
	switch stranger, inUse := s.strangerUsing(r); {
	case r.Kind == cloud.Volume && volumes != cluster.DeleteVolumes:
		return fmt.Sprintf("Kept with its data. Its %d GB go on billing.", r.SizeGB)
	case inUse:
		return stranger + " uses it, and is not part of this cluster."
	case r.Kind == cloud.Address && r.Protected:
		return "Someone has protected it against deletion. It goes on billing."
	}
	return ""
}

// strangerUsing finds a user of the resource that is not the cluster's. Hetzner
// would delete a network from under it without a word.
func (s situation) strangerUsing(r cloud.Resource) (string, bool) {
	for _, ref := range r.Users {
		if ref.ID == "" {
			return "A " + string(ref.Kind), true
		}
		if user, exists := s.Cloud.Resources.Find(ref); exists && !s.owns(user) {
			return "The " + string(user.Kind) + " " + user.Name, true
		}
	}
	return "", false
}

// deleteSteps needs nothing from inside the cluster. Machines go first, which
// stops every controller; only then is it certain what those have made. The
// network goes last, because it is the proof of whose the balancers are.
func (s situation) deleteSteps() []Step {
	if !s.Cloud.Known {
		return []Step{step(AwaitCloud, "")}
	}
	if s.mustLeave() {
		return []Step{{Key: Key{Action: Leave}, Timeout: s.Spec.Drain.Limit()}}
	}
	doomed := Settle(s.Cluster, s.Cloud, s.Deletion.Volumes).Doomed
	now := doomed.Where(func(r cloud.Resource) bool {
		return r.Kind == cloud.Machine || r.Kind == cloud.Balancer && r.Owner != ""
	})
	switch {
	case len(doomed.OfKind(cloud.Machine)) > 0:
	case !s.Deletion.Recounted:
		return []Step{step(Recount, "")}
	case len(s.leftRoutes()) > 0:
		return s.leftRoutes()
	case len(doomed) == 0:
		return []Step{step(Finish, "")}
	default:
		now = doomed.Where(func(r cloud.Resource) bool {
			return !slices.ContainsFunc(doomed, func(other cloud.Resource) bool { return s.holds(r.Kind, other.Kind) })
		})
	}
	steps := make([]Step, len(now))
	for i, r := range now {
		steps[i] = s.removal(r)
	}
	return steps
}

// holds reports whether a resource of one kind has to outlast those of another.
func (s situation) holds(outer, inner cloud.Kind) bool {
	switch outer {
	case cloud.Group:
		return inner != cloud.Group
	case cloud.Network:
		return inner == cloud.Balancer || inner == cloud.Interface || inner == cloud.Subnetwork || inner == cloud.Firewall && s.Spec.Can().NetworkFirst
	case cloud.Address:
		return inner == cloud.Balancer || inner == cloud.Interface
	case cloud.Firewall, cloud.Subnetwork:
		return inner == cloud.Interface
	default:
		return false
	}
}

func (s situation) removal(r cloud.Resource) Step {
	next := Step{Key: Key{Action: Delete, Subject: string(r.Kind) + " " + s.ShortName(r.Name), ID: r.ID}, Resource: r}
	if r.State == cloud.Deleting {
		next.Action = AwaitGone
	}
	if r.Host != "" {
		next.Action, next.Subject = Release, r.Name
		if n := s.nodeOf(r); n != nil {
			// What a person has agreed to lose with the node goes, whatever they later choose for the cluster.
			next.Node, next.Resource.KeepData = *n, s.Deletion != nil && s.Deletion.Volumes != cluster.DeleteVolumes && !n.Discarded
		}
	}
	return next
}

func deleteStage(kind cloud.Kind) string {
	switch kind {
	case cloud.Machine, cloud.Interface, cloud.Disk:
		return stageMachines
	case cloud.Balancer, cloud.Volume:
		return stageAttached
	default:
		return stageBase
	}
}

func compareSteps(a, b Step) int {
	return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID))
}
