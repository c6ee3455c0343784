package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// ChangeAction is what happens to a resource.
type ChangeAction string

// The change actions.
const (
	ChangeCreate  ChangeAction = "create"
	ChangeUpdate  ChangeAction = "update"
	ChangeRestart ChangeAction = "restart"
	ChangeDestroy ChangeAction = "destroy"
)

// Change is one line of a preview.
type Change struct {
	Action   ChangeAction `json:"action"`
	Resource string       `json:"resource"`
	// Name leaves out the random parts, which are chosen on creation.
	Name        string `json:"name"`
	Detail      string `json:"detail,omitempty"`
	Destructive bool   `json:"destructive"`
	// Volumes are the local volumes whose data goes with the machine.
	Volumes []string `json:"volumes,omitempty"`
}

// Estimate is what a spec costs once it has been applied.
type Estimate struct {
	// Bill assumes the first choices that are in stock now.
	Bill cluster.Bill
	// MonthlyMax assumes that each machine still to be ordered gets its dearest choice.
	MonthlyMax decimal.Decimal
}

// Forecast is what applying a spec would lead to.
type Forecast struct {
	Changes  []Change
	Estimate Estimate
	Warnings []string
}

// Destroys reports whether anything would be destroyed.
func (f *Forecast) Destroys() bool {
	return slices.ContainsFunc(f.Changes, func(c Change) bool { return c.Destructive })
}

// LostVolumes names the local volumes that would be lost.
func (f *Forecast) LostVolumes() []string {
	var volumes []string
	for _, change := range f.Changes {
		volumes = union(volumes, change.Volumes)
	}
	return volumes
}

// Foresee plays a valid spec through, with the placing that the engine uses.
// The cluster is the current one, or the zero value for a new one.
func Foresee(current *cluster.Cluster, spec *cluster.Spec, catalogue *cluster.Catalogue, listing cloud.Listing) Forecast {
	f := forecaster{situation: survey(futureOf(current, spec), &Observation{Cloud: listing, Catalogue: catalogue})}
	f.Estimate.Bill.Currency = catalogue.Currency
	if current.ID == "" && spec.Can().Network {
		for _, kind := range []cloud.Kind{cloud.Network, cloud.Firewall, cloud.SSHKey} {
			if kind != cloud.Network || spec.Network.Existing == "" {
				f.create(string(kind), spec.Name, "")
			}
		}
	} else if current.ID != "" {
		f.Changes = slices.Concat(updates(&current.Spec, spec), restarts(current, spec), Destruction(current, spec))
		f.warnOfMoves(current)
		if spec.ServersReserved() && !current.Spec.ServersReserved() {
			f.warn("Once a worker is Ready, the servers are tainted and their ordinary pods move to the workers. Set controlPlane.dedicated to false to keep them.")
		}
	}
	if spec.Can().Inventory {
		f.foreseeHosts()
	} else {
		f.foreseeOrders(!current.Spec.HasBalancer())
	}
	f.foreseeAddons(&current.Spec)
	f.warnOfPlacementGroups()
	f.warnOfExisting(current)
	f.Warnings = append(f.Warnings, cautions(spec, catalogue)...)
	return f.Forecast
}

// futureOf is the cluster under a spec, with the machines that it has, and those given up that it would lose.
func futureOf(current *cluster.Cluster, spec *cluster.Spec) *cluster.Cluster {
	future := *current
	future.Spec = *spec
	future.Nodes = slices.DeleteFunc(marked(current, spec), func(n cluster.Node) bool { return n.MachineID == "" })
	for i := range future.Nodes {
		// Each is succeeded here, whether or not the engine has got that far.
		n := &future.Nodes[i]
		n.Discarded, n.Succeeded = doomed(n), false
	}
	return &future
}

func (f *forecaster) foreseeOrders(newBalancer bool) {
	for _, group := range f.Spec.Groups() {
		f.fill(group)
	}
	f.addBalancer(newBalancer)
	for _, n := range f.nodes(anyKind) {
		location, _ := f.Catalogue.Location(n.Location)
		f.charge(addressLine, location.IPv4, location.IPv4)
	}
}

type forecaster struct {
	situation
	Forecast
	newGroups []string
}

func (f *forecaster) create(resource, name, detail string) {
	f.Changes = append(f.Changes, Change{Action: ChangeCreate, Resource: resource, Name: name, Detail: detail})
}

func (f *forecaster) charge(what string, price, worst cluster.Price) {
	f.Estimate.Bill.Add(what, price)
	f.Estimate.MonthlyMax = f.Estimate.MonthlyMax.Add(worst.Monthly)
}

func (f *forecaster) warn(warning string) { f.Warnings = union(f.Warnings, []string{warning}) }

func (f *forecaster) price(choice cluster.Choice) cluster.Price {
	offer, _ := f.Catalogue.Offer(choice.ServerType, choice.Location)
	return offer.Price
}

func (f *forecaster) fill(group cluster.Group) {
	for _, n := range f.Members(group.Name) {
		price := f.price(n.Choice)
		if machine, ok := f.machine(&n); ok {
			price = machine.Price
		}
		f.charge(machineLine(n.ServerType, n.Pool), price, price)
	}
	for number := len(f.Members(group.Name)) + 1; number <= group.Size(); number++ {
		n := NewNode(f.Cluster, group, strconv.Itoa(number), f.Catalogue, f.Cloud)
		choices := Choices(f.Cluster, &n, f.Catalogue)
		if len(choices) == 0 {
			return
		}
		n.Choice = choices[0]
		f.Nodes = append(f.Nodes, n)
		f.warnOfStock(group, &n)
		if _, exists := f.placementGroup(&n); !exists && !f.foreignGroup(&n) && !slices.Contains(f.newGroups, n.PlacementGroup) {
			f.newGroups = append(f.newGroups, n.PlacementGroup)
			f.create(string(cloud.PlacementGroup), f.ShortName(n.PlacementGroup), "")
		}
		f.create(string(cloud.Machine), f.ShortName(n.Name), n.ServerType+" in "+n.Location)
		dearest := slices.MaxFunc(choices, func(a, b cluster.Choice) int { return f.price(a).Monthly.Cmp(f.price(b).Monthly) })
		f.charge(machineLine(n.ServerType, n.Pool), f.price(n.Choice), f.price(dearest))
	}
}

func (f *forecaster) warnOfMoves(current *cluster.Cluster) {
	for _, n := range f.Nodes {
		group, kept := f.Spec.Group(n.Pool)
		before := current.Node(n.Name)
		moves := n.Discarded && !doomed(before) && !f.Spec.HasBalancer() || current.Spec.HasBalancer() != f.Spec.HasBalancer()
		if isServer(&n) && moves && f.Spec.Network.APIAddress != "" {
			f.warn("The servers change. See that " + f.Spec.Network.APIAddress + " leads to those that stay.")
		} else if isServer(&n) && moves {
			f.warn("The API's address changes. Personal kubeconfigs keep working; direct ones have to be downloaded again.")
		}
		if isServer(&n) && n.Discarded && !doomed(before) && f.Spec.Backups.Storage == "" {
			f.warn("The snapshots on a server go with it. To keep them, name a storage in backups.storage.")
		}
		switch name := f.ShortName(n.Name); {
		case n.Anchor == "" || doomed(before):
		case departing(&n) && n.Departure.Cause == cluster.Surplus:
			if !f.some(func(other *cluster.Node) bool { return other.Role == n.Role && other.Location == n.Anchor }) {
				f.warn(fmt.Sprintf("The pods on %s use cloud volumes in %s, and can run again only on a node there.", name, n.Anchor))
			}
		case kept && !slices.Contains(group.Locations, n.Anchor):
			f.warn(fmt.Sprintf("The pods on %s use cloud volumes in %s, so that node, or its successor, stays there.", name, n.Anchor))
		}
	}
}

func (f *forecaster) warnOfStock(group cluster.Group, n *cluster.Node) {
	switch {
	case !inStock(f.Catalogue, n.Choice):
		f.warn(fmt.Sprintf("Every choice of %s is sold out now, so the cluster is likely to be Blocked. %s",
			group.Title(), Suggest(&f.Spec, group, f.Catalogue)))
	case n.Choice != n.Wanted:
		f.warn(FallbackNote(f.Catalogue, n.Wanted, n.Choice, []string{"a node of " + group.Title()}))
	}
}

// Suggest names what could be had instead of a group's sold-out choices.
func Suggest(spec *cluster.Spec, group cluster.Group, catalogue *cluster.Catalogue) string {
	alternatives := Alternatives(spec, group, catalogue)
	if len(alternatives) == 0 {
		return "Nothing as large is in stock in this zone."
	}
	return "In stock now: " + cluster.All(alternatives) + "."
}

// BalancerLocations lists where the API load balancer could go, the best place first.
func BalancerLocations(spec *cluster.Spec, catalogue *cluster.Catalogue) []cluster.Location {
	var locations []cluster.Location
	for _, name := range union(slices.Clone(spec.ControlPlane.Locations), catalogue.LocationsIn(spec.Zone(catalogue))) {
		if location, _ := catalogue.Location(name); location.BalancerType != "" {
			locations = append(locations, location)
		}
	}
	return locations
}

func (f *forecaster) addBalancer(isNew bool) {
	locations := BalancerLocations(&f.Spec, f.Catalogue)
	if !f.Spec.HasBalancer() || len(locations) == 0 {
		return
	}
	f.charge(balancerLine, locations[0].BalancerPrice, locations[0].BalancerPrice)
	if isNew {
		f.create(string(cloud.Balancer), "api", locations[0].BalancerType+" in "+locations[0].Name)
	}
}

func (f *forecaster) warnOfPlacementGroups() {
	if have := len(f.Cloud.Resources.OfKind(cloud.PlacementGroup)); len(f.newGroups) > 0 && have+len(f.newGroups) > cluster.MaxPlacementGroups {
		f.warn(fmt.Sprintf("The project has %d of its %d placement groups, and the cluster needs %d more. Nodes that get none may share a physical host.",
			have, cluster.MaxPlacementGroups, len(f.newGroups)))
	}
}

// cautions are about choices that are allowed, and often regretted.
func cautions(spec *cluster.Spec, catalogue *cluster.Catalogue) []string {
	warnings := retirements(spec, catalogue)
	if spec.Can().Network && !cluster.Open(spec.Network.Allow.SSH) {
		warnings = append(warnings, "k3yard reaches the nodes over SSH. Unless its own public address is in the SSH allow-list, the cluster will be Blocked until you add it.")
	}
	for _, group := range spec.Groups() {
		var architectures []string
		for _, name := range group.ServerTypes {
			t, _ := catalogue.ServerType(name)
			architectures = union(architectures, []string{string(t.Arch)})
		}
		if len(architectures) > 1 && group.Role == cluster.RoleWorker {
			warnings = append(warnings, "Pool "+group.Name+" may get both x86 and Arm machines, so its images must be built for both.")
		}
	}
	return warnings
}
