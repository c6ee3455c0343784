package cluster

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// AboutRancher is the topic of warnings on the add-on's name and on the registration.
const AboutRancher Topic = "rancher"

// RancherServer is what k3yard keeps of the Rancher that a cluster runs.
type RancherServer struct {
	// Address is the ingress's address that its sslip.io name was made from. Agents and bookmarks hold that name, so it stays.
	Address netip.Addr `json:"address,omitzero"`
	// URL is what Rancher has been given as its server URL. It is empty until Rancher has answered.
	URL string `json:"url,omitempty"`
}

// RancherHostname is empty unless the cluster runs Rancher, and until there is an address to make a name from.
func (c *Cluster) RancherHostname() string {
	settings, address := c.Spec.Addons.Rancher, c.RancherServer.Address
	switch {
	case !settings.On():
		return ""
	case settings.Hostname != "" || !address.IsValid():
		return settings.Hostname
	}
	return "rancher." + strings.ReplaceAll(address.StringExpanded(), ":", "-") + ".sslip.io"
}

// RancherURL is empty whenever RancherHostname is.
func (c *Cluster) RancherURL() string {
	if name := c.RancherHostname(); name != "" {
		return "https://" + name
	}
	return ""
}

// ServesRancher reports whether its Rancher has answered under its present name.
func (c *Cluster) ServesRancher() bool {
	return c.Deletion == nil && c.RancherServer.URL != "" && c.RancherServer.URL == c.RancherURL()
}

// IngressIPs are those of IngressAddresses that are no names, with IPv4 first.
func (c *Cluster) IngressIPs() []netip.Addr {
	var all []netip.Addr
	for _, text := range c.IngressAddresses() {
		if address, err := netip.ParseAddr(text); err == nil {
			all = append(all, address)
		}
	}
	slices.SortStableFunc(all, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	return all
}

// RegistrationState is how far a cluster is in a Rancher.
type RegistrationState string

// The states.
const (
	// RegistrationWaiting: the cluster that is to run Rancher does not yet.
	RegistrationWaiting   RegistrationState = "waiting"
	RegistrationImporting RegistrationState = "importing"
	// RegistrationConnecting: the agent is there, and Rancher has not yet called the cluster active.
	RegistrationConnecting RegistrationState = "connecting"
	RegistrationActive     RegistrationState = "active"
	// RegistrationUnavailable: it has been active, and the last look found otherwise.
	RegistrationUnavailable RegistrationState = "unavailable"
	RegistrationRemoving    RegistrationState = "removing"
)

// Registration is a cluster's place in a Rancher. It outlasts the spec's, until the cluster has been removed there.
type Registration struct {
	Rancher Rancher           `json:"rancher"`
	State   RegistrationState `json:"state"`
	// ServerID is that of the cluster which runs Rancher. A later one of its name gets no rights here.
	ServerID string `json:"serverID,omitempty"`
	// Asked is stored before Rancher is asked to import the cluster, and ID is Rancher's answer.
	Asked bool   `json:"asked,omitempty"`
	ID    string `json:"id,omitempty"`
	// URL is where the agent connects. It is stored before the first agent is applied.
	URL       string    `json:"url,omitempty"`
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	// Trouble says why it is unavailable, in a sentence.
	Trouble string `json:"trouble,omitempty"`
}

// RancherLeftover is an entry that k3yard could not remove from a Rancher. The edit after Generation forgets it.
type RancherLeftover struct {
	Leftover
	ID         string `json:"id,omitempty"`
	Generation int64  `json:"generation"`
}

// RegisteredIn reports whether the cluster is in the Rancher that another runs, or is going to be.
func (c *Cluster) RegisteredIn(server *Cluster) bool {
	return c.Deletion == nil && c.Spec.Team == server.Spec.Team && c.Spec.Rancher.Cluster == server.Name() &&
		(c.Registration == nil || c.Registration.ServerID == "" || c.Registration.ServerID == server.ID)
}
