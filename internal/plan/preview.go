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
	// MonthlyMax assumes that each machine still to be ordered gets its dearest choice, and that each autoscaled pool is at its largest.
	MonthlyMax decimal.Decimal
	// MaxUnknown says that MonthlyMax leaves out something that has no known price.
	MaxUnknown bool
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
			if (kind != cloud.Network || spec.Network.Existing == "") && (kind != cloud.SSHKey || spec.Can().KeyResource) {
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
		f.foreseeOrders(current)
	}
	f.foreseeAddons(&current.Spec)
	f.foreseeRancher(current)
	f.foreseeExternal(current)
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

func (f *forecaster) foreseeOrders(current *cluster.Cluster) {
	for _, group := range f.Spec.Groups() {
		f.fill(group)
	}
	f.foreseeBalancers(current)
	f.foreseeIngress(current)
	f.foreseeNAT()
	for _, n := range f.nodes(anyKind) {
		if disk := diskPrice(f.Catalogue, n.Location, n.DiskGB); n.DiskGB > 0 {
			f.charge(diskLine(n.DiskGB), disk, disk)
		}
	}
	for _, n := range f.nodes(anyKind) {
		if !f.private(n) {
			f.charge(addressLine, f.addressPrice(n.Location), f.addressPrice(n.Location))
		}
	}
	for _, group := range f.Spec.AutoscaledGroups() {
		f.foreseeGrowth(current, group)
	}
}

// addressPrice is that of a node's public address, which is nothing for a private one.
func (f *forecaster) addressPrice(place string) cluster.Price {
	if f.Spec.Network.NAT.On() {
		return cluster.Price{}
	}
	location, _ := f.Catalogue.Location(place)
	return location.IPv4
}

// foreseeGrowth bills an autoscaled pool at its least, or as it is now, and counts the rest for the worst case.
func (f *forecaster) foreseeGrowth(current *cluster.Cluster, group cluster.Group) {
	least, most := group.Autoscale.Bounds()
	choice := autoscaledChoice(group)
	price, address := choicePrice(f.Catalogue, choice, group.Image), f.addressPrice(choice.Location)
	for number := len(f.Members(group.Name)) + 1; number <= most; number++ {
		if number > least {
			f.risk(price.Plus(address))
			continue
		}
		if f.charge(machineLine(choice.ServerType, group.Name), price, price); !f.Spec.Network.NAT.On() {
			f.charge(addressLine, address, address)
		}
	}
	if _, had := current.Spec.Group(group.Name); !had {
		f.create("pool", group.Name, fmt.Sprintf("%d–%d × %s in %s, by the autoscaler", least, most, choice.ServerType, choice.Location))
	}
	if !inStock(f.Catalogue, choice) {
		f.warn(fmt.Sprintf("%s is sold out in %s now, and the autoscaler has no other choice for %s.", choice.ServerType, choice.Location, group.Title()))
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
	f.risk(worst)
}

func (f *forecaster) risk(worst cluster.Price) {
	f.Estimate.MonthlyMax, f.Estimate.MaxUnknown = f.Estimate.MonthlyMax.Add(worst.Monthly), f.Estimate.MaxUnknown || worst.Unknown
}

func (f *forecaster) warn(warning string) { f.Warnings = union(f.Warnings, []string{warning}) }

// priceOf is what a node's machine is billed at, which a retired type keeps.
func (f *forecaster) priceOf(n *cluster.Node) cluster.Price {
	if machine, ok := f.machine(n); ok {
		return machine.Price
	}
	return choicePrice(f.Catalogue, n.Choice, n.Image)
}

func (f *forecaster) fill(group cluster.Group) {
	line := func(serverType string) string { return machineLine(serverType, group.Name) }
	for _, n := range f.Members(group.Name) {
		f.charge(line(n.ServerType), f.priceOf(&n), f.priceOf(&n))
	}
	for number := len(f.Members(group.Name)) + 1; number <= group.Size(); number++ {
		n := NewNode(f.Cluster, group, strconv.Itoa(number), f.Catalogue, f.Cloud)
		if !f.order(group, &n, line) {
			return
		}
		f.Nodes = append(f.Nodes, n)
	}
}

// order is false if the catalogue offers none of the machine's choices.
func (f *forecaster) order(group cluster.Group, n *cluster.Node, line func(serverType string) string) bool {
	choices := Choices(f.Cluster, n, f.Catalogue)
	if len(choices) == 0 {
		return false
	}
	n.Choice = choices[0]
	f.warnOfStock(group, n)
	if _, exists := f.placementGroup(n); !exists && !f.foreignGroup(n) && !slices.Contains(f.newGroups, n.PlacementGroup) {
		f.newGroups = append(f.newGroups, n.PlacementGroup)
		f.create(string(cloud.PlacementGroup), f.ShortName(n.PlacementGroup), "")
	}
	f.create(string(cloud.Machine), f.ShortName(n.Name), n.ServerType+" in "+n.Location)
	var dearest cluster.Price
	for _, choice := range choices {
		price := choicePrice(f.Catalogue, choice, n.Image)
		dearest.Monthly, dearest.Unknown = decimal.Max(dearest.Monthly, price.Monthly), dearest.Unknown || price.Unknown
	}
	f.charge(line(n.ServerType), choicePrice(f.Catalogue, n.Choice, n.Image), dearest)
	return true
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
		f.warn(FallbackNote(f.Spec.Can(), f.Catalogue, n.Image, n.Wanted, n.Choice, []string{"a node of " + group.Title()}))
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
	if len(spec.AutoscaledGroups()) > 0 {
		warnings = append(warnings, "Any pod on an autoscaled node can read its agent token. Whoever may run pods, as members may, can join a node with it, and so reach the cloud token.")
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
