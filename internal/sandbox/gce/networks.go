package gce

import (
	"cmp"
	"net/netip"
	"strconv"
)

const defaultMTU = 1460

type network struct {
	meta
	AutoCreateSubnetworks *bool `json:"autoCreateSubnetworks"`
	MTU                   int   `json:"mtu,omitempty"`
}

type subnetwork struct {
	meta
	Network string `json:"network"`
	Range   string `json:"ipCidrRange"`
	Region  string `json:"region,omitempty"`
	Purpose string `json:"purpose,omitempty"`
}

func (r *request) listNetworks() (reply, *refusal)  { return list(r, sorted(r.p.Networks)) }
func (r *request) getNetwork() (reply, *refusal)    { return get(r, r.p.Networks) }
func (r *request) getSubnetwork() (reply, *refusal) { return get(r, r.p.Subnetworks) }

func (r *request) listSubnetworks() (reply, *refusal) {
	var scopes []string
	for _, region := range regions {
		scopes = append(scopes, "regions/"+region.name)
	}
	return aggregate(r, "subnetworks", scopes, sorted(r.p.Subnetworks))
}

// add files a new resource in the collection that the path names.
func add[T resource](r *request, table map[string]T, kind string, row T) *refusal {
	link := r.link() + "/" + row.base().Name
	if _, taken := table[link]; taken {
		return alreadyExists(link)
	}
	r.state.stamp(row.base(), kind, link)
	table[link] = row
	return nil
}

func (r *request) insertNetwork() (*operation, *refusal) {
	n, refused := decode[network](r)
	if refused != nil {
		return nil, refused
	}
	switch n.MTU = cmp.Or(n.MTU, defaultMTU); {
	case n.check() != nil:
		return nil, n.check()
	case n.AutoCreateSubnetworks == nil:
		return nil, invalid("resource.autoCreateSubnetworks", "", "Creation of legacy mode networks is deprecated.")
	case *n.AutoCreateSubnetworks:
		return nil, invalid("resource.autoCreateSubnetworks", "true", "The sandbox makes only networks in custom mode.")
	case n.MTU < 1300 || n.MTU > 8896:
		return nil, invalid("resource.mtu", strconv.Itoa(n.MTU), "Must be between 1300 and 8896.")
	}
	if refused := add(r, r.p.Networks, "network", n); refused != nil {
		return nil, refused
	}
	return &r.begin(verbInsert, &n.meta, r.delays.network).operation, nil
}

func (r *request) deleteNetwork() (*operation, *refusal) {
	n, refused := idle(r, r.p.Networks, r.link())
	if refused != nil {
		return nil, refused
	}
	for _, s := range sorted(r.p.Subnetworks) {
		if s.Network == n.SelfLink {
			return nil, inUse(n.SelfLink, s.SelfLink)
		}
	}
	for _, f := range sorted(r.p.Firewalls) {
		if f.Network == n.SelfLink {
			return nil, inUse(n.SelfLink, f.SelfLink)
		}
	}
	return &r.begin(verbDelete, &n.meta, r.delays.network).operation, nil
}

func (r *request) insertSubnetwork() (*operation, *refusal) {
	s, refused := decode[subnetwork](r)
	if refused != nil {
		return nil, refused
	}
	n, unusable := idle(r, r.p.Networks, r.resolve(s.Network))
	if refused := cmp.Or(s.check(), unusable); refused != nil {
		return nil, refused
	}
	s.Network, s.Region, s.Purpose = n.SelfLink, r.p.link("regions", r.http.PathValue("region")), cmp.Or(s.Purpose, "PRIVATE")
	if r.p.Subnetworks[r.link()+"/"+s.Name] == nil {
		refused = r.p.checkRange(s)
	}
	if refused == nil {
		refused = add(r, r.p.Subnetworks, "subnetwork", s)
	}
	if refused != nil {
		return nil, refused
	}
	return &r.begin(verbInsert, &s.meta, r.delays.network).operation, nil
}

func (p *project) checkRange(s *subnetwork) *refusal {
	within, err := netip.ParsePrefix(s.Range)
	if err != nil || !within.Addr().Is4() || within != within.Masked() || within.Bits() < 4 || within.Bits() > 29 {
		return invalid("resource.ipCidrRange", s.Range, "Must be a CIDR address range from /4 to /29.")
	}
	for _, other := range sorted(p.Subnetworks) {
		switch {
		case other.Network != s.Network:
		case p.busy(other.SelfLink):
			return notReady(s.Network)
		case netip.MustParsePrefix(other.Range).Overlaps(within):
			return invalid("resource.ipCidrRange", s.Range, "It conflicts with existing subnetwork '"+other.Name+"'.")
		}
	}
	return nil
}

func (r *request) deleteSubnetwork() (*operation, *refusal) {
	s, refused := idle(r, r.p.Subnetworks, r.link())
	if refused != nil {
		return nil, refused
	}
	for _, m := range sorted(r.p.Instances) {
		if m.nic().Subnetwork == s.SelfLink {
			return nil, inUse(s.SelfLink, m.SelfLink)
		}
	}
	return &r.begin(verbDelete, &s.meta, r.delays.network).operation, nil
}
