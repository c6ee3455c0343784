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
