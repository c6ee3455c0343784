package hetzner

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

const (
	statusInitializing = "initializing"
	statusStarting     = "starting"
	statusRunning      = "running"
	statusStopping     = "stopping"
	statusOff          = "off"
	statusDeleting     = "deleting"
)

type server struct {
	meta
	Status         string
	Type           idOrName
	Image          idOrName
	Location       string
	SSHKeys        []string
	IPv4, IPv6     int64 // primary IPs
	PublicIP       netip.Addr
	Links          links
	PlacementGroup int64
	Protection     serverProtection
	// NoticedLabels trail Labels, and are what stored selectors match.
	NoticedLabels labels

	userData string
	hardware sync.Mutex // orders the backend's calls; taken before the cloud's lock
}

type serverProtection struct {
	protection
	Rebuild bool `json:"rebuild"`
}

func (s *server) isPublic() bool { return s.IPv4 != 0 || s.IPv6 != 0 }

func (c *Cloud) machine(s *server) compute.Machine {
	size := c.catalogue.serverType(s.Type)
	m := compute.Machine{
		ID: s.ID, Name: s.Name, Arch: size.Architecture, Cores: size.Cores, MemoryGiB: size.Memory, Image: string(s.Image),
		Location: s.Location, UserData: s.userData, SSHKeys: slices.Clone(s.SSHKeys), PublicIP: s.PublicIP,
	}
	for _, l := range s.Links {
		m.Links = append(m.Links, l.Link)
	}
	return m
}

var servers = collection[*server, serverView]{
	kind:      Servers,
	table:     func(p *project) table[*server] { return p.Servers },
	view:      viewServer,
	checkName: checkHostname,
	filter:    func(r *request, s *server) bool { return r.wants("status", s.Status) },
}

func addServerRoutes(t routeTable) {
	servers.addRoutes(t)
	t.add("POST /servers", createServer)
	t.add("PUT /servers/{id}", servers.with(updateServer))
	t.add("DELETE /servers/{id}", servers.idle(deleteServer))
	t.add("POST /servers/{id}/actions/poweron", servers.idle(powerOn))
	t.add("POST /servers/{id}/actions/poweroff", servers.idle(powerOff))
	t.add("POST /servers/{id}/actions/reboot", servers.idle(restart("reboot_server")))
	t.add("POST /servers/{id}/actions/reset", servers.idle(restart("reset_server")))
	t.add("POST /servers/{id}/actions/attach_to_network", servers.idle(attachServer))
	t.add("POST /servers/{id}/actions/detach_from_network", servers.idle(detachServer))
	t.add("POST /servers/{id}/actions/change_protection", servers.idle(protectServer))
}

func checkHostname(name string) error {
	if len(name) > 63 || !dnsName.MatchString(name) {
		return invalid("name", "must be a hostname as per RFC 1123, of at most 63 characters")
	}
	return nil
}

type serverView struct {
	meta
	Status          string              `json:"status"`
	PublicNet       serverPublicNet     `json:"public_net"`
	PrivateNet      []serverPrivateNet  `json:"private_net"`
	ServerType      *serverType         `json:"server_type"`
	Location        *location           `json:"location"`
	Image           *image              `json:"image"`
	ISO             *idRef              `json:"iso"`
	RescueEnabled   bool                `json:"rescue_enabled"`
	Locked          bool                `json:"locked"`
	BackupWindow    *string             `json:"backup_window"`
	OutgoingTraffic int64               `json:"outgoing_traffic"`
	IngoingTraffic  int64               `json:"ingoing_traffic"`
	IncludedTraffic int64               `json:"included_traffic"`
	Protection      serverProtection    `json:"protection"`
	Volumes         []int64             `json:"volumes"`
	LoadBalancers   []int64             `json:"load_balancers"`
	PrimaryDiskSize int                 `json:"primary_disk_size"`
	PlacementGroup  *placementGroupView `json:"placement_group"`
}

type serverPublicNet struct {
	IPv4        *serverAddress[string]        `json:"ipv4"`
	IPv6        *serverAddress[[]reverseName] `json:"ipv6"`
	FloatingIPs []int64                       `json:"floating_ips"`
	Firewalls   []serverFirewall              `json:"firewalls"`
}

type serverAddress[Reverse any] struct {
	ID      int64   `json:"id"`
	IP      string  `json:"ip"`
	Blocked bool    `json:"blocked"`
	DNSPtr  Reverse `json:"dns_ptr"`
}

type serverFirewall struct {
	ID     int64  `json:"id"`
	Status string `json:"status"`
}

type serverPrivateNet struct {
	Network  int64      `json:"network"`
	IP       netip.Addr `json:"ip"`
	AliasIPs []string   `json:"alias_ips"`
	MAC      string     `json:"mac_address"`
}

func viewServer(r *request, s *server) serverView {
	t := r.catalogue.serverType(s.Type)
	view := serverView{
		meta: s.meta, Status: s.Status, Locked: r.p.busy(s.ID), Protection: s.Protection,
		PublicNet: r.p.publicNet(s), PrivateNet: []serverPrivateNet{},
		ServerType: r.p.withStock(t), PrimaryDiskSize: t.Disk, IncludedTraffic: includedTraffic,
		Location:       r.catalogue.location(idOrName(s.Location)),
		Image:          r.catalogue.image(s.Image, t.Architecture),
		Volumes:        r.p.volumesOf(s.ID),
		PlacementGroup: viewPlacementGroup(r, r.p.PlacementGroups[s.PlacementGroup]),
		LoadBalancers: r.p.Balancers.ids(func(b *balancer) bool {
			return slices.ContainsFunc(r.p.allTargets(b), func(t Target) bool { return t.ServerID == s.ID })
		}),
	}
	for _, l := range s.Links.ready() {
		view.PrivateNet = append(view.PrivateNet, serverPrivateNet{l.NetworkID, l.IP, []string{}, l.MAC})
	}
	return view
}

func (p *project) publicNet(s *server) serverPublicNet {
	public := serverPublicNet{FloatingIPs: []int64{}, Firewalls: []serverFirewall{}}
	if ip := p.PrimaryIPs[s.IPv4]; ip != nil {
		public.IPv4 = &serverAddress[string]{ID: ip.ID, IP: ip.text(), DNSPtr: ip.reverseNames()[0].Name}
	}
	if ip := p.PrimaryIPs[s.IPv6]; ip != nil {
		public.IPv6 = &serverAddress[[]reverseName]{ID: ip.ID, IP: ip.text(), DNSPtr: ip.reverseNames()}
	}
	status := "applied"
	if s.Status == statusInitializing {
		status = "pending"
	}
	for _, id := range p.firewallsOf(s.ID) {
		public.Firewalls = append(public.Firewalls, serverFirewall{id, status})
	}
	return public
}
