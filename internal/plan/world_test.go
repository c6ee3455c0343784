package plan_test

import (
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
)

// world is a model of one cluster's project and Kubernetes API. It does whatever
// a step says, with none of the engine's own guards, so only the planner keeps it safe.
type world struct {
	t require.TestingT
	*cluster.Cluster
	catalogue *cluster.Catalogue
	resources cloud.Resources
	kube      cluster.KubeState
	// cloudDown and kubeDown make the observations unknown.
	cloudDown, kubeDown bool
	serial              int
	elapsed             time.Duration
	hosts               map[string]*host
	// saved holds the Nodes and charts in each snapshot.
	saved      map[string]cluster.KubeState
	autoscaler autoscaler
	numbered   int
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newWorld(t require.TestingT, keys string) *world {
	w := &world{t: t, Cluster: clustertest.Cluster(t, keys), catalogue: clustertest.Catalogue(), hosts: map[string]*host{}, saved: map[string]cluster.KubeState{}}
	w.autoscaler.given = map[string]node.Given{}
	if w.CreatedAt = now; w.Spec.Can().Inventory {
		w.catalogue = inventory(40)
	}
	plan.Begin(w.Cluster, cluster.Creating, now)
	return w
}

func (w *world) now() time.Time { return now.Add(w.elapsed) }

func (w *world) listing() cloud.Listing {
	if w.cloudDown {
		return cloud.Listing{Resources: slices.Clone(w.resources[:len(w.resources)/2])}
	}
	return cloud.Listing{Known: true, Resources: slices.Clone(w.resources)}
}

func (w *world) observe() *plan.Observation {
	o := &plan.Observation{Now: w.now(), Cloud: w.listing(), Catalogue: w.catalogue, Token: "token", FirstHostKey: func(name string) string { return name }}
	if w.Founded && !w.quorum() {
		o.Kube.Err = errNoQuorum
	} else if w.Founded && !w.kubeDown {
		o.Kube = w.kube
		o.Kube.Known = true
	}
	return o
}

// pass is one turn of the engine's loop.
func (w *world) pass() []plan.Step {
	o := w.observe()
	plan.Absorb(w.Cluster, o)
	steps := plan.Next(w.Cluster, o)
	var efforts []plan.Effort
	for _, step := range steps {
		efforts = append(efforts, plan.Effort{Step: step})
	}
	plan.Report(w.Cluster, o, efforts)
	return steps
}

// runUntil takes every step until a plan holds the action, and returns the earlier plans.
func (w *world) runUntil(action plan.Action) (earlier [][]string) {
	for range 200 {
		steps := w.pass()
		if len(steps) == 0 || slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Action == action }) {
			return earlier
		}
		earlier = append(earlier, titles(steps))
		for _, step := range steps {
			w.take(step)
		}
	}
	require.Fail(w.t, "the plans do not end", "%q", titles(w.pass()))
	return nil
}

func (w *world) settle() [][]string { return w.runUntil(plan.Finish) }

func titles(steps []plan.Step) []string {
	var titles []string
	for _, step := range steps {
		titles = append(titles, step.Title())
	}
	return titles
}

func (w *world) add(r cloud.Resource) cloud.Resource {
	w.serial++
	r.ID, r.State = strconv.Itoa(w.serial), cloud.Available
	w.resources = append(w.resources, r)
	return r
}

func (w *world) create(r cloud.Resource, network cloud.Resource) cloud.Resource {
	_, taken := w.resources.Where(func(other cloud.Resource) bool { return other.Owner == w.ID }).Named(r.Kind, r.Name)
	require.False(w.t, taken, "%s %s is made twice", r.Kind, r.Name)
	if r.Owner = w.ID; network.ID != "" {
		require.Equal(w.t, w.ID, network.Owner)
		r.PublicIP = netip.AddrFrom4([4]byte{192, 0, 2, byte(w.serial)})
		r.Links = []cloud.Link{{NetworkID: network.ID, IP: netip.AddrFrom4([4]byte{10, 0, 0, byte(w.serial)})}}
	}
	return w.add(r)
}

// find returns the first resource of a kind, or the one with the id.
func (w *world) find(kind cloud.Kind, id string) *cloud.Resource {
	i := slices.IndexFunc(w.resources, func(r cloud.Resource) bool { return r.Kind == kind && (id == "" || r.ID == id) })
	require.GreaterOrEqual(w.t, i, 0, "no %s %s", kind, id)
	return &w.resources[i]
}

func (w *world) remove(ref cloud.Ref) {
	w.resources = slices.DeleteFunc(w.resources, func(r cloud.Resource) bool { return r.Ref() == ref })
	for i := range w.resources {
		w.resources[i].Users = slices.DeleteFunc(slices.Clone(w.resources[i].Users), func(user cloud.Ref) bool { return user == ref })
	}
}

func (w *world) lose(n cluster.Node) {
	w.remove(cloud.Ref{Kind: cloud.Machine, ID: n.MachineID})
	if h := w.hosts[n.Name]; h != nil {
		h.gone = true
		w.fail(n.Name)
	}
}

func (w *world) take(step plan.Step) {
	var none cloud.Resource
	n := w.Node(step.Node.Name)
	if n == nil && step.Node.Autoscaled {
		return // Another step of the same plan has forgotten it.
	}
	switch step.Action {
	case plan.AddNodes:
		w.addNodes()
	case plan.CreateNetwork:
		w.create(cloud.Resource{Kind: cloud.Network, Name: w.Prefix()}, none)
	case plan.CreateFirewall:
		w.create(cloud.Resource{Kind: cloud.Firewall, Name: w.Prefix(), Rules: plan.Rules(w.Cluster)}, none)
	case plan.CreateSSHKey:
		w.create(cloud.Resource{Kind: cloud.SSHKey, Name: w.Prefix()}, none)
	case plan.CreatePlacementGroup:
		w.create(cloud.Resource{Kind: cloud.PlacementGroup, Name: step.Resource.Name}, none)
	case plan.CreateBalancer:
		w.createBalancer(step.Balancer)
	case plan.MendBalancer:
		balancer := w.find(cloud.Balancer, step.Resource.ID)
		balancer.Front, balancer.Private = step.Balancer.Front, step.Balancer.Front.Private
	case plan.Adopt:
		if w.reachable(n) {
			plan.Adopted(n, w.autoscaler.given[n.Name])
		}
	case plan.AwaitAutoscaler:
		w.autoscale(0)
	case plan.SetSSHKeys:
		n.KeysDigest = w.Spec.KeysDigest()
	case plan.CreateMachine:
		w.createMachine(n)
	case plan.Secure:
		n.Advance(cluster.Secured)
	case plan.Claim:
		w.claim(n)
	case plan.Release:
		w.release(step)
	case plan.Install, plan.InstallOverSSH, plan.PrepareNAT:
		n.Advance(cluster.Installed)
	case plan.AddRoute:
		w.find(cloud.Network, step.Resource.ID).Routes = []cloud.Route{step.Route}
	case plan.Start:
		w.start(step)
	case plan.SetRules:
		w.find(cloud.Firewall, step.Resource.ID).Rules = plan.Rules(w.Cluster)
	case plan.SetMetadata:
		seen := w.seen(step.Node.Name)
		seen.Has, seen.Kept = step.Metadata, step.Metadata
	case plan.RemoveNode:
		w.kube.Nodes = slices.DeleteFunc(slices.Clone(w.kube.Nodes), func(k cluster.KubeNode) bool { return k.Name == step.Node.Name })
	case plan.ApplyAddon:
		if step.Subject == cluster.Autoscaler {
			w.configureAutoscaler(step.Chart)
		}
		w.setChart(cluster.KubeChart{Name: step.Subject, Digest: step.Chart.Digest(), Aborts: true, Retries: w.Retries, State: cluster.AddonInstalled})
	case plan.RemoveAddon:
		w.setChart(cluster.KubeChart{Name: step.Subject, State: cluster.AddonUninstalling})
	case plan.AwaitAddonGone:
		w.dropChart(step.Subject)
	case plan.ReportAddonFailed:
	case plan.SetRoles:
		w.kube.RolesKept = true
	case plan.OpenNamespace:
		w.kube.Namespaces = append(w.kube.Namespaces, cluster.KubeNamespace{Name: step.Subject, Kept: true})
	case plan.ReplaceLost, plan.DropNode:
		w.Forget(step.Node.Name)
	case plan.Delete:
		w.lose(step.Node)
		w.remove(step.Resource.Ref())
	case plan.Recount:
		w.Deletion.Recounted = true
	default:
		w.takeUpkeep(step)
	}
}

func (w *world) addNodes() {
	_ = plan.Staff(w.Cluster, w.observe(), plan.Chance{
		HostKey: func(name string) string { return name },
		Suffix: func() string {
			// Autoscaled nodes leave no retired name, so the count alone can come round again.
			w.numbered = max(w.numbered, len(w.Nodes)+len(w.RetiredNames)) + 1
			return strconv.Itoa(w.numbered)
		},
	})
}

func (w *world) createMachine(n *cluster.Node) {
	order, possible := plan.MachineOrder(w.Cluster, n, w.listing())
	require.True(w.t, possible)
	plan.Aim(w.Cluster, n, w.catalogue)
	choice := plan.Choices(w.Cluster, n, w.catalogue)[0]
	offer, _ := w.catalogue.Offer(choice.ServerType, choice.Location)
	machine := w.create(cloud.Resource{
		Kind: cloud.Machine, Name: n.Name, Type: choice.ServerType, Location: choice.Location, Price: offer.Price, FirewallIDs: []string{order.Firewall.ID},
	}, order.Network)
	plan.Assign(w.Cluster, n, machine)
	holders := []cloud.Resource{order.Network, order.Firewall}
	if n.Role != cluster.RoleNAT {
		holders = append(holders, order.PlacementGroup)
	}
	for _, holder := range holders {
		require.Equal(w.t, w.ID, holder.Owner)
		stored := w.find(holder.Kind, holder.ID)
		stored.Users = append(stored.Users, machine.Ref())
	}
}

// edit applies another spec, as the service does.
func (w *world) edit(keys string) { plan.Commit(w.Cluster, clustertest.Spec(w.t, keys), nil, w.now()) }

func (w *world) askToDelete(volumes cluster.VolumeChoice) {
	w.Deletion = &cluster.Deletion{Volumes: volumes}
	plan.Begin(w.Cluster, cluster.Deleting, now)
}
