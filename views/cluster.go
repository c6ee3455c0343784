package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/k3yard/k3yard/internal/cluster"
)

// MaxLogLines is how much of a log a page starts with.
const MaxLogLines = 500

// Tab is one view of a cluster.
type Tab struct {
	// Slug ends the tab's URL. It is empty for the overview.
	Slug  string
	title string
	body  func(Page, Cluster) templ.Component
}

// Tabs lists the views of a cluster, in order.
func Tabs() []Tab {
	return []Tab{
		{"", "Overview", overviewTab},
		{"nodes", "Nodes", nodesTab},
		{"addons", "Add-ons", addonsTab},
		{"backups", "Backups", backupsTab},
		{"access", "Access", accessTab},
		{"outputs", "Outputs", outputsTab},
		{"spec", "Spec", specTab},
		{"history", "History", historyTab},
	}
}

// HasLog reports whether the tab shows the cluster's log.
func (t Tab) HasLog() bool { return t.Slug == "" }

// HasUpgrades reports whether the tab offers newer releases.
func (t Tab) HasUpgrades() bool { return t.Slug == "" }

// HasAccess reports whether the tab shows who holds kubeconfigs.
func (t Tab) HasAccess() bool { return t.Slug == "access" }

// URL is the tab's address for a cluster.
func (t Tab) URL(name string) string { return strings.TrimSuffix(ClusterURL(name, t.Slug), "/") }

// streamURL names the cluster by id too, since its name may be used again.
func (t Tab) streamURL(c Cluster, log []cluster.LogLine) string {
	var after uint64
	if len(log) > 0 {
		after = log[len(log)-1].Seq
	}
	return c.Filter.url(fmt.Sprintf("/events%s?id=%s&after=%d", t.URL(c.Name()), c.ID, after))
}

func (c Cluster) usable() bool { return c.Deletion == nil && len(c.RunningServers()) > 0 }

func (c Cluster) onHosts() bool { return c.Spec.Can().Inventory }

// endpointText says what stands at the API's first address.
func (c Cluster) endpointText() string {
	endpoints := c.Endpoints()
	first, text := endpoints[0], "Through the load balancer"
	switch {
	case c.Spec.External():
		text = "Of the external control plane"
	case c.atOwnAddress():
		text = "At your own address"
	case c.endpointPerServer():
		text = "On " + c.ShortName(first.Server) + ", one of " + cluster.Count(len(endpoints), "server")
	case first.Server != "":
		text = "On the server"
	case len(endpoints) > 1:
		text = "In " + first.Balancer + ", one of " + cluster.Count(len(endpoints), "load balancer")
	}
	return text + either(first.Private, " · private", "")
}

// endpointPerServer reports whether each of several servers is reached at an address of its own.
func (c Cluster) endpointPerServer() bool {
	endpoints := c.Endpoints()
	return len(endpoints) > 1 && endpoints[0].Server != ""
}

func (c Cluster) costText() string {
	if total := c.Status.Billing.Total; total.Unknown {
		return either(total.Monthly.IsZero(), "It is billed all the same", "a month, net · some prices are unknown")
	}
	if span, currency := c.CostRange, c.Status.Billing.Currency; span != nil {
		return "a month, net · " + cluster.Money(currency, span.Least) + " to " + cluster.Money(currency, span.Most) + " as it scales"
	}
	return "a month, net · " + hourly(c.Status.Billing) + " an hour"
}

func (c Cluster) atOwnAddress() bool {
	return c.Spec.Network.APIAddress != "" && c.Endpoint() == c.Spec.OwnEndpoint()
}

func (c Cluster) allows(node string, action cluster.NodeAction) bool {
	return c.MayChange && c.Allows(node, action)
}

func (c Cluster) replaceable(node string) bool { return c.allows(node, cluster.ReplaceNode) }

// notReady counts the nodes in each phase but Ready, such as "2 joining".
func (c Cluster) notReady() string {
	var order []cluster.NodePhase
	counts := map[cluster.NodePhase]int{}
	for _, node := range c.Nodes {
		if counts[node.Phase]++; counts[node.Phase] == 1 && node.Phase != cluster.NodeReady {
			order = append(order, node.Phase)
		}
	}
	var parts []string
	for _, phase := range order {
		parts = append(parts, fmt.Sprintf("%d %s", counts[phase], strings.ToLower(c.phaseText(phase))))
	}
	switch {
	case len(c.Nodes) == 0:
		return either(c.onHosts(), "No hosts", "No machines")
	case len(parts) == 0:
		return either(c.Status.Phase == cluster.Ready, strings.TrimSuffix(c.Status.Message, "."), either(c.Spec.Blind(), "Every worker has joined", "Every node is Ready"))
	default:
		return strings.Join(parts, ", ")
	}
}

func (c Cluster) phaseText(phase cluster.NodePhase) string {
	switch phase {
	case cluster.NodeDeleting:
		return either(c.onHosts(), "Releasing", string(phase))
	case cluster.NodeReady:
		return either(c.Spec.Blind(), "Joined", string(phase))
	case cluster.NodeNotReady:
		return "Not ready"
	case "":
		return string(cluster.NodePending)
	default:
		return string(phase)
	}
}

func (c Cluster) serversReady() int { return readyCount(c.Members(cluster.ControlPool)) }

// resilience says how many of the servers that are ready now could be lost.
func (c Cluster) resilience() string {
	size := c.Spec.ControlPlane.Size()
	switch spare := c.serversReady() - (size/2 + 1); {
	case c.Deletion != nil:
		return "Being deleted"
	case spare < 0 && c.SettledGeneration == 0:
		return "Not up yet"
	case spare < 0:
		return "No majority is known to be ready"
	case size == 1:
		return "Not highly available"
	case spare == 0:
		return "Cannot lose another server"
	default:
		return "Survives the loss of " + cluster.Count(spare, "server")
	}
}

type place struct {
	name, city string
	nodes      []cluster.Node
}

func (p place) serving() bool {
	return slices.ContainsFunc(p.nodes, func(n cluster.Node) bool { return n.Role == cluster.RoleControlPlane })
}

// places are the locations. Existing hosts have none, and stand by pool.
func (c Cluster) places() []place {
	var places []place
	for _, node := range c.Nodes {
		name := either(c.onHosts(), poolTitle(node), node.Location)
		i := slices.IndexFunc(places, func(p place) bool { return p.name == name })
		if i < 0 {
			i, places = len(places), append(places, place{name: name, city: c.Cities[node.Location]})
		}
		places[i].nodes = append(places[i].nodes, node)
	}
	return places
}

// hostText has the address of a node's host once that is known, and its name unless that is the node's.
func hostText(node cluster.Node) string {
	if node.Address == "" {
		return "host " + node.Host
	}
	return either(node.Host == node.Name, node.Address, node.Host+" · "+node.Address)
}

func poolTitle(node cluster.Node) string {
	if node.Role == cluster.RoleNAT {
		return "NAT machine"
	}
	return either(node.Role == cluster.RoleControlPlane, "Control plane", "Pool "+node.Pool)
}

func (c Cluster) operationTitle() string {
	titles := map[cluster.Phase][2]string{
		cluster.Creating: {"Creating the cluster", "Created"},
		cluster.Updating: {"Updating the cluster", "Updated"},
		cluster.Deleting: {"Deleting the cluster", "Deleted"},
	}[c.Status.Operation.Kind]
	return either(Working(c.Cluster), titles[0], titles[1])
}

func (c Cluster) elapsed() time.Duration { return c.until().Sub(c.Status.Operation.StartedAt) }

func (c Cluster) until() time.Time {
	return either(Working(c.Cluster), time.Now(), c.Status.Operation.EndedAt)
}

// bar is a stage as the timeline draws it.
type bar struct {
	look        look
	state       string
	left, width string
	took        string
}

func (c Cluster) bar(stage cluster.Stage) bar {
	b := bar{look: lookBusy, state: "under way"}
	switch {
	case stage.Blocked:
		b.look, b.state = lookBad, "blocked"
	case !stage.EndedAt.IsZero():
		b.look, b.state = lookGood, "done"
	case stage.StartedAt.IsZero():
		b.look, b.state = lookIdle, "waiting"
	case c.Paused:
		b.look, b.state = lookPaused, "paused"
	}
	if stage.StartedAt.IsZero() {
		return b
	}
	const thinnest = 1.0
	took := either(stage.EndedAt.IsZero(), c.until(), stage.EndedAt).Sub(stage.StartedAt)
	percent := func(d time.Duration) float64 { return 100 * d.Seconds() / max(c.elapsed().Seconds(), 0.001) }
	left := max(0, min(percent(stage.StartedAt.Sub(c.Status.Operation.StartedAt)), 100-thinnest))
	b.left = fmt.Sprintf("%.1f%%", left)
	b.width = fmt.Sprintf("%.1f%%", max(thinnest, min(percent(took), 100-left)))
	b.took = duration(took)
	return b
}

// KubeconfigFile is the name under which a cluster's kubeconfig is saved.
func KubeconfigFile(name string) string { return name + ".kubeconfig" }

func specText(spec *cluster.Spec) (string, error) {
	text, err := spec.YAML()
	return string(text), err
}
