package hetzner

import (
	"cmp"
	"net/http"
	"net/netip"
)

type balancer struct {
	meta
	Type       idOrName
	Location   string
	Algorithm  algorithm
	PublicIP   netip.Addr // zero until the public interface is first on
	PublicOff  bool       // the interface was switched off, and keeps its address
	Links      links      // at most one
	Services   []service
	Targets    []targetRule
	Protection protection
	Ready      bool

	turn int // for the round robin
}

type algorithm struct {
	Type string `json:"type"`
}

var balancers = collection[*balancer, balancerView]{
	kind:      LoadBalancers,
	table:     func(p *project) table[*balancer] { return p.Balancers },
	view:      viewBalancer,
	checkName: checkPlainName,
}

func addBalancerRoutes(t routeTable) {
	const actions = "POST /load_balancers/{id}/actions/"
	balancers.addRoutes(t)
	t.add("POST /load_balancers", createBalancer)
	t.add("DELETE /load_balancers/{id}", balancers.idle(deleteBalancer))
	t.add(actions+"attach_to_network", balancers.idle(attachBalancer))
	t.add(actions+"detach_from_network", balancers.idle(detachBalancer))
	t.add(actions+"enable_public_interface", balancers.idle(enablePublicInterface))
	t.add(actions+"disable_public_interface", balancers.idle(disablePublicInterface))
	t.add(actions+"update_service", balancers.idle(updateService))
	t.add(actions+"add_service", balancers.idle(addService))
	t.add(actions+"delete_service", balancers.idle(deleteService))
	t.add(actions+"add_target", balancers.idle(addTarget))
	t.add(actions+"remove_target", balancers.idle(removeTarget))
	t.add(actions+"change_protection", balancers.changeProtection(func(b *balancer) *protection { return &b.Protection }))
}

type balancerView struct {
	meta
	PublicNet struct {
		Enabled bool            `json:"enabled"`
		IPv4    balancerAddress `json:"ipv4"`
		IPv6    balancerAddress `json:"ipv6"`
	} `json:"public_net"`
	PrivateNet      []balancerPrivateNet `json:"private_net"`
	Location        *location            `json:"location"`
	Type            *balancerType        `json:"load_balancer_type"`
	Protection      protection           `json:"protection"`
	Services        []service            `json:"services"`
	Targets         []targetView         `json:"targets"`
	Algorithm       algorithm            `json:"algorithm"`
	OutgoingTraffic int64                `json:"outgoing_traffic"`
	IngoingTraffic  int64                `json:"ingoing_traffic"`
	IncludedTraffic int64                `json:"included_traffic"`
}

type balancerAddress struct {
	IP     *netip.Addr `json:"ip"`
	DNSPtr *string     `json:"dns_ptr"`
}

type balancerPrivateNet struct {
	Network int64      `json:"network"`
	IP      netip.Addr `json:"ip"`
}

func viewBalancer(r *request, b *balancer) balancerView {
	view := balancerView{
		meta: b.meta, PrivateNet: []balancerPrivateNet{}, Protection: b.Protection, Algorithm: b.Algorithm,
		Location: r.catalogue.location(idOrName(b.Location)), Type: r.catalogue.balancerType(b.Type),
		Services: orEmpty(b.Services), Targets: r.viewTargets(b), IncludedTraffic: includedTraffic,
	}
	view.PublicNet.Enabled, view.PublicNet.IPv4.IP = b.reachableAt().IsValid(), orNull(b.PublicIP)
	view.PublicNet.IPv6.IP = orNull(b.publicIPv6())
	for _, l := range b.Links.ready() {
		view.PrivateNet = append(view.PrivateNet, balancerPrivateNet{l.NetworkID, l.IP})
	}
	return view
}

type createBalancerRequest struct {
	naming
	Type            idOrName     `json:"load_balancer_type"`
	Location        idOrName     `json:"location"`
	NetworkZone     string       `json:"network_zone"`
	Algorithm       algorithm    `json:"algorithm"`
	PublicInterface bool         `json:"public_interface"`
	Network         int64        `json:"network"`
	Services        []service    `json:"services"`
	Targets         []targetRule `json:"targets"`
}

func createBalancer(r *request) (reply, error) {
	in := createBalancerRequest{PublicInterface: true, Algorithm: algorithm{"round_robin"}}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	b, err := r.draftBalancer(in)
	if err = cmp.Or(balancers.checkNew(r, in.naming), err); err != nil {
		return reply{}, err
	}
	if err := r.equipBalancer(b, in); err != nil {
		return reply{}, err
	}
	b.meta = r.newMeta(in.naming)
	r.p.Balancers[b.ID] = b
	a, _ := r.begin("create_load_balancer", stepReadyBalancer, r.delays.LoadBalancer, ref(LoadBalancers, b.ID))
	return respond(http.StatusCreated, envelope{"load_balancer": viewBalancer(r, b), "action": a}), nil
}

func (r *request) draftBalancer(in createBalancerRequest) (*balancer, error) {
	t := r.catalogue.balancerType(in.Type)
	loc := cmp.Or(r.catalogue.location(in.Location), r.catalogue.firstInZone(in.NetworkZone))
	switch {
	case t == nil:
		return nil, invalid("load_balancer_type", "unknown load balancer type %q", in.Type)
	case loc == nil || in.Location != "" && in.NetworkZone != "":
		return nil, invalid("location", "exactly one of an existing location or network_zone is required")
	case in.Algorithm.Type != "round_robin" && in.Algorithm.Type != "least_connections":
		return nil, invalid("algorithm", "must be round_robin or least_connections")
	case !in.PublicInterface && in.Network == 0:
		return nil, errNotAttached()
	}
	return &balancer{Type: idOrName(t.Name), Location: loc.Name, Algorithm: in.Algorithm}, nil
}

func (r *request) equipBalancer(b *balancer, in createBalancerRequest) (err error) {
	if in.PublicInterface {
		if b.PublicIP, err = r.freePublicAddress(); err != nil {
			return err
		}
	}
	if in.Network != 0 {
		if err := r.linkBalancer(b, attachRequest{Network: in.Network}); err != nil {
			return err
		}
	}
	for _, s := range in.Services {
		if err := r.addService(b, s); err != nil {
			return err
		}
	}
	for _, t := range in.Targets {
		if err := r.addTarget(b, t); err != nil {
			return err
		}
	}
	return nil
}

func deleteBalancer(r *request, b *balancer) (reply, error) {
	if err := b.Protection.checkDelete(LoadBalancers); err != nil {
		return reply{}, err
	}
	a, _ := r.begin("delete_load_balancer", stepDeleteBalancer, r.delays.Delete, ref(LoadBalancers, b.ID))
	return started(a)
}

func (p *project) completeBalancer(b *balancer, what step) {
	if what == stepReadyBalancer {
		b.Ready = true
		b.Links.markReady()
	}
	if what == stepDeleteBalancer {
		delete(p.Balancers, b.ID)
	}
}
