package api

import (
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/outputs"
	"github.com/k3yard/k3yard/internal/service"
)

// Cluster is a cluster's spec and how it stands.
type Cluster struct {
	ID         string       `json:"id" doc:"The value of the k3yard-cluster label on its cloud resources"`
	Spec       cluster.Spec `json:"spec"`
	Generation int64        `json:"generation" doc:"Rises with each change of the spec"`
	CreatedAt  time.Time    `json:"createdAt"`
	CreatedBy  string       `json:"createdBy"`
	Expires    time.Time    `json:"expires,omitzero" doc:"When it is deleted, unless it is extended or paused"`
	Simulated  bool         `json:"simulated" doc:"It is in the sandbox, and costs nothing"`
	MayChange  bool         `json:"mayChange" doc:"The caller may edit, pause, extend and delete it"`
	Status     Status       `json:"status"`
}

// Status is what k3yard has observed of a cluster.
type Status struct {
	Phase              cluster.Phase            `json:"phase" enum:"Creating,Ready,Updating,Degraded,Blocked,Deleting"`
	Message            string                   `json:"message"`
	ObservedGeneration int64                    `json:"observedGeneration"`
	Paused             bool                     `json:"paused"`
	PausedByOwner      bool                     `json:"pausedByOwner,omitempty" doc:"Only such a pause holds the expiry"`
	Operation          cluster.Operation        `json:"operation" doc:"The timeline of the present or last creation, update or deletion"`
	Deletion           *Deletion                `json:"deletion,omitempty" doc:"Present once its deletion has been asked for"`
	Percent            int                      `json:"percent" doc:"The progress of the present or last operation"`
	Version            string                   `json:"version" doc:"The release that every node runs, or is being brought to"`
	Upgrade            *Upgrade                 `json:"upgrade,omitempty" doc:"Present until every node has the last release"`
	Restore            *Restore                 `json:"restore,omitempty" doc:"Present until a restore or a recovery has ended"`
	Endpoint           string                   `json:"endpoint,omitempty" doc:"The URL of the Kubernetes API: the first of endpoints"`
	Endpoints          []Endpoint               `json:"endpoints" nullable:"false" doc:"One for each load balancer, or without any for each server, unless the spec's own address stands before them"`
	APIReach           cluster.Reach            `json:"apiReach" enum:"open,restricted,private,unconfirmed,unmanaged" doc:"Who can connect to the Kubernetes API without k3yard's gateway"`
	Balancers          []outputs.BalancerOutput `json:"balancers" nullable:"false" doc:"Those of the API, then those of the ingress"`
	IngressAddresses   []string                 `json:"ingressAddresses" nullable:"false" doc:"What DNS should point at"`
	Rancher            *outputs.RancherOutput   `json:"rancher,omitempty" doc:"Present if the cluster runs Rancher, or is registered in one"`
	NAT                *Node                    `json:"nat,omitempty" doc:"The machine behind which private nodes stand. It is no node"`
	Cost               Cost                     `json:"cost" doc:"What exists now"`
	Notes              []string                 `json:"notes,omitempty"`
	Blocks             []cluster.Block          `json:"blocks,omitempty"`
	Warnings           []cluster.Warning        `json:"warnings,omitempty" doc:"What needs a person sooner or later. The cluster can be Ready all the same"`
	Drift              []cluster.Drift          `json:"drift,omitempty" doc:"The latest changes that others made to the firewall and the load balancer"`
	Logins             []cluster.LoginName      `json:"logins,omitempty" enum:"windows,rancher" doc:"The generated passwords that an owner can reveal"`
	Certificates       Certificates             `json:"certificates"`
	Nodes              []Node                   `json:"nodes" nullable:"false"`
}

// Deletion is one that is under way.
type Deletion struct {
	By      string               `json:"by"`
	Volumes cluster.VolumeChoice `json:"volumes" enum:"keep,delete"`
	Expired bool                 `json:"expired" doc:"Its lifetime is over"`
}

// Endpoint is a place where the Kubernetes API answers.
type Endpoint struct {
	URL     string `json:"url"`
	Server  string `json:"server,omitempty" doc:"The node that answers there, if it is only one"`
	Private bool   `json:"private,omitempty" doc:"It can be reached only from the cluster's own network"`
}

// Upgrade is the way to another release.
type Upgrade struct {
	Target cluster.Version   `json:"target"`
	Route  []cluster.Version `json:"route" doc:"The release under way, then each that follows"`
}

// Certificates says when a cluster's certificates run out.
type Certificates struct {
	Expire            time.Time `json:"expire,omitzero" doc:"The earliest on any node. Absent until a node has been asked"`
	AuthoritiesExpire time.Time `json:"authoritiesExpire,omitzero" doc:"Renewing does not move this"`
}

// Node is one machine.
type Node struct {
	Name        string            `json:"name"`
	Pool        string            `json:"pool"`
	Role        cluster.Role      `json:"role" enum:"control-plane,worker,nat"`
	Autoscaled  bool              `json:"autoscaled" doc:"The autoscaler made it, and may delete it at any time"`
	Phase       cluster.NodePhase `json:"phase"`
	Version     string            `json:"version"`
	ServerType  string            `json:"serverType"`
	Location    string            `json:"location"`
	Host        string            `json:"host,omitempty" doc:"Its name in the account, for an existing host. That has no type or location"`
	Address     string            `json:"address,omitempty" doc:"The name or address at which it is reached"`
	PublicIP    string            `json:"publicIP"`
	PrivateIP   string            `json:"privateIP"`
	SecondIP    string            `json:"secondIP,omitempty" doc:"The private address of the other family, in a dual-stack cluster"`
	Arch        cluster.Arch      `json:"arch,omitempty"`
	FirstChoice *cluster.Choice   `json:"firstChoice,omitempty" doc:"Present if that could not be had"`

	Cordoned           bool      `json:"cordoned"`
	LocalVolumes       []string  `json:"localVolumes" nullable:"false" doc:"The claims whose data is on the machine's disk, as namespace/name"`
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	RebootRequired     bool      `json:"rebootRequired" doc:"Its operating system asks for a reboot"`
	Rejoining          bool      `json:"rejoining,omitempty" doc:"A restore has outdated its etcd data, and it joins again"`
	Ailment            *Ailment  `json:"ailment,omitempty" doc:"Present while repair watches it"`
	Leaving            *Leaving  `json:"leaving,omitempty" doc:"Present while it is being removed or replaced"`
	Visit              *Visit    `json:"visit,omitempty" doc:"Present while it is being drained, restarted or rebooted, or waits for that"`
}

// Ailment is how far the repair of a node has come.
type Ailment struct {
	Since   time.Time `json:"since,omitzero" doc:"When k3yard saw it broken"`
	Reset   bool      `json:"reset" doc:"A reboot has been decided on"`
	ResetAt time.Time `json:"resetAt,omitzero" doc:"When that was done"`
}

// Leaving is the removal of a node.
type Leaving struct {
	Cause            cluster.Cause          `json:"cause" enum:"surplus,outdated,asked,broken,abandoned"`
	Stage            cluster.DepartureStage `json:"stage" enum:"queued,yielding,draining,parting"`
	Forced           bool                   `json:"forced"`
	ConfirmedVolumes []string               `json:"confirmedVolumes,omitempty"`
}

// Visit is work on a node that stays.
type Visit struct {
	Stage     cluster.VisitStage `json:"stage" enum:"booked,emptying,cleared,working,checking"`
	DrainOnly bool               `json:"drainOnly"`
	Reboot    bool               `json:"reboot"`
	Rotate    bool               `json:"rotate" doc:"Its certificates are replaced whatever their age"`
	Forced    bool               `json:"forced"`
	Failed    bool               `json:"failed" doc:"No further node is visited until a person acts"`
}

// Cost is in net list prices, as decimal strings.
type Cost struct {
	Currency   string     `json:"currency" doc:"Empty for existing hosts, whose cost k3yard does not know"`
	Hourly     string     `json:"hourly"`
	Monthly    string     `json:"monthly"`
	MonthlyMin string     `json:"monthlyMin,omitempty" doc:"In a status, with each autoscaled pool at its smallest"`
	MonthlyMax string     `json:"monthlyMax,omitempty" doc:"With each autoscaled pool at its largest. In a dry run, each machine still to be ordered also gets its dearest choice"`
	Unknown    bool       `json:"unknown,omitempty" doc:"Some price is unknown, and monthly leaves it out: it is no more than a lower bound"`
	MaxUnknown bool       `json:"maxUnknown,omitempty" doc:"The same of monthlyMax, which also covers the fallbacks"`
	Lines      []CostLine `json:"lines" nullable:"false" doc:"What hourly and monthly are made of"`
}

// CostLine is a number of like resources, and the price of them all.
type CostLine struct {
	Count int    `json:"count"`
	What  string `json:"what"`
	ListPrice
}

func toBill(b cluster.Bill) Cost {
	total := toListPrice(b.Total)
	return Cost{
		Currency: b.Currency, Hourly: total.Hourly, Monthly: total.Monthly, Unknown: total.Unknown,
		Lines: converted(b.Lines, func(l cluster.BillLine) CostLine {
			return CostLine{Count: l.Count, What: l.What, ListPrice: toListPrice(l.Price)}
		}),
	}
}

func toCluster(c service.ClusterInfo) Cluster {
	status := Status{
		Phase: c.Status.Phase, Message: c.Status.Message, ObservedGeneration: c.Status.ObservedGeneration,
		Paused: c.Paused, Percent: c.Status.Operation.Percent, Version: string(c.Version),
		Cost: toBill(c.Status.Billing), Operation: c.Status.Operation, PausedByOwner: c.PausedByOwner,
		Logins: converted(c.Logins(), func(l cluster.Login) cluster.LoginName { return l.Name }),
		Notes:  c.Status.Notes, Blocks: c.Status.Blocks, Warnings: c.Status.Warnings, Drift: c.Status.Drift, Nodes: []Node{}, Endpoints: []Endpoint{},
		Certificates: Certificates{Expire: c.CertificatesExpire(), AuthoritiesExpire: c.AuthoritiesExpire},
	}
	status.Restore = toRestore(c.Restore)
	status.APIReach, status.Balancers, status.IngressAddresses = c.APIReach(), outputs.Balancers(c.Cluster), c.IngressAddresses()
	status.Rancher = outputs.Rancher(c.Cluster)
	if d := c.Deletion; d != nil {
		status.Deletion = &Deletion{By: d.By, Volumes: d.Volumes, Expired: d.Expired}
	}
	if c.NAT != nil {
		status.NAT = new(toNode(c.NAT))
	}
	if span := c.CostRange; span != nil {
		status.Cost.MonthlyMin, status.Cost.MonthlyMax = span.Least.StringFixed(2), span.Most.StringFixed(2)
	}
	if endpoint := c.Endpoint(); endpoint != "" {
		status.Endpoint = "https://" + endpoint
	}
	for _, endpoint := range c.Endpoints() {
		status.Endpoints = append(status.Endpoints, Endpoint{URL: "https://" + endpoint.Address, Server: endpoint.Server, Private: endpoint.Private})
	}
	if route := c.UpgradeRoute(); len(route) > 0 {
		status.Upgrade = &Upgrade{Target: c.Target(), Route: route}
	}
	for i := range c.Nodes {
		status.Nodes = append(status.Nodes, toNode(&c.Nodes[i]))
	}
	return Cluster{
		ID: c.ID, Spec: c.Spec, Generation: c.Generation, CreatedAt: c.CreatedAt, CreatedBy: c.CreatedBy, Expires: c.Expires(),
		Simulated: c.Simulated, MayChange: c.Rights.Change(), Status: status,
	}
}

func toNode(n *cluster.Node) Node {
	node := Node{
		Name: n.Name, Pool: n.Pool, Role: n.Role, Autoscaled: n.Autoscaled, Phase: n.Phase, Version: n.Version,
		ServerType: n.ServerType, Location: n.Location, PublicIP: addressText(n.PublicIP), PrivateIP: addressText(n.PrivateIP),
		Host: n.Host, Address: n.Reach(), Cordoned: n.Cordoned, LocalVolumes: append([]string{}, n.LocalVolumes...),
		CertificatesExpire: n.Checkup.CertificatesExpire, RebootRequired: n.Checkup.RebootRequired,
		SecondIP: addressText(n.SecondIP), Arch: n.Arch, Rejoining: n.Rejoining,
	}
	if n.FellBack {
		node.FirstChoice = &n.Wanted
	}
	if a := n.Ailment; a != nil {
		node.Ailment = &Ailment{Since: a.Since, Reset: a.Reset, ResetAt: a.ResetAt}
	}
	if d := n.Departure; d != nil {
		node.Leaving = &Leaving{Cause: d.Cause, Stage: d.Stage, Forced: d.Force, ConfirmedVolumes: d.Volumes}
	}
	if v := n.Visit; v != nil {
		node.Visit = &Visit{Stage: v.Stage, DrainOnly: v.DrainOnly, Reboot: v.Reboot, Rotate: v.Rotate, Forced: v.Force, Failed: v.Failed}
	}
	return node
}

func addressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}
