package hetzner

import (
	"net/netip"
	"slices"
)

// reachableAt is the public address, or zero while the public interface is off.
func (b *balancer) reachableAt() netip.Addr {
	if b.PublicOff {
		return netip.Addr{}
	}
	return b.PublicIP
}

// publicIPv6 comes with the IPv4 address, and carries no traffic.
func (b *balancer) publicIPv6() netip.Addr {
	if !b.PublicIP.IsValid() {
		return netip.Addr{}
	}
	v4 := b.PublicIP.As4()
	return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0xff, 0xff, v4[2], v4[3], 15: 1})
}

func errNotAttached() error {
	return fail(unprocessable("load_balancer_not_attached_to_network"), "the load balancer is not attached to a network")
}

func (r *request) linkBalancer(b *balancer, in attachRequest) error {
	if len(b.Links) > 0 {
		return fail(unprocessable("load_balancer_already_attached"), "the load balancer is already attached to a network")
	}
	l, err := r.newLink(in, b.Location)
	if err == nil {
		b.Links = links{l}
	}
	return err
}

func attachBalancer(r *request, b *balancer) (reply, error) {
	var in attachRequest
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := r.linkBalancer(b, in); err != nil {
		return reply{}, err
	}
	a, _ := r.begin("attach_to_network", stepReadyBalancer, r.delays.Action, ref(LoadBalancers, b.ID), ref(Networks, in.Network))
	return started(a)
}

// detachBalancer leaves the targets in place. Private ones then reach nothing.
func detachBalancer(r *request, b *balancer) (reply, error) {
	var in struct {
		Network int64 `json:"network"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if !b.Links.remove(in.Network) {
		return reply{}, errNotAttached()
	}
	return r.brief("detach_from_network", ref(LoadBalancers, b.ID), ref(Networks, in.Network))
}

func enablePublicInterface(r *request, b *balancer) (_ reply, err error) {
	if !b.PublicIP.IsValid() {
		if b.PublicIP, err = r.freePublicAddress(); err != nil {
			return reply{}, err
		}
	}
	b.PublicOff = false
	return r.brief("enable_public_interface", ref(LoadBalancers, b.ID))
}

func disablePublicInterface(r *request, b *balancer) (reply, error) {
	switch {
	case len(b.Links) == 0:
		return reply{}, errNotAttached()
	case slices.ContainsFunc(b.Targets, func(t targetRule) bool { return !t.UsePrivateIP }):
		return reply{}, fail(unprocessable("targets_without_use_private_ip"), "the load balancer has targets that use their public IP")
	}
	b.PublicOff = true
	return r.brief("disable_public_interface", ref(LoadBalancers, b.ID))
}
