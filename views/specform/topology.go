package specform

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The paths of what has locations without being a pool.
const (
	BalancersPath = "network.apiBalancers"
	NATPath       = "network.nat"
	IngressPath   = "ingress"
)

// Topology is the text of the fields that say how traffic reaches the cluster, and crosses it.
type Topology struct {
	Subnets cluster.Subnets
	// Balanced and Public are "true", "false", or empty for the default.
	Balanced, Public, Port string
	Private, WireGuard     bool
	Plugin                 cluster.Plugin
	Routing                cluster.Routing
	Controller             cluster.Controller
	// These have only locations and server types, which are picked as a pool's are.
	Balancers, NAT, Ingress Group
}

func readTopology(values url.Values) Topology {
	places := func(path string) Group {
		return Group{ServerTypes: values[path+".serverTypes"], Locations: values[path+".locations"], Search: readSearch(values, path)}
	}
	return Topology{
		Subnets: cluster.Subnets{
			ControlPlane: values.Get("network.subnets.controlPlane"), Workers: values.Get("network.subnets.workers"), Balancers: values.Get("network.subnets.balancers"),
		},
		Balanced: values.Get(BalancersPath + ".enabled"), Public: values.Get(BalancersPath + ".public"), Port: values.Get(BalancersPath + ".port"),
		Private: values.Get(NATPath+".enabled") != "", WireGuard: values.Get("network.cni.wireguard") != "",
		Plugin: cluster.Plugin(values.Get("network.cni.plugin")), Routing: cluster.Routing(values.Get("network.cni.routing")),
		Controller: cluster.Controller(values.Get(IngressPath + ".controller")),
		Balancers:  places(BalancersPath), NAT: places(NATPath), Ingress: places(IngressPath),
	}
}

func topologyOf(spec *cluster.Spec) Topology {
	n := spec.Network
	return Topology{
		Subnets: n.Subnets, Balanced: written(n.APIBalancers.Enabled), Public: written(n.APIBalancers.Public), Port: written(n.APIBalancers.Port),
		Private: n.NAT.On(), WireGuard: n.CNI.Encrypted(), Plugin: n.CNI.Plugin, Routing: n.CNI.Routing, Controller: spec.Ingress.Controller,
		Balancers: Group{Locations: n.APIBalancers.Locations}, Ingress: Group{Locations: spec.Ingress.Locations},
		NAT: Group{ServerTypes: n.NAT.ServerTypes, Locations: n.NAT.Locations},
	}
}

// Unbalanced reports whether the API's balancers are switched off.
func (t *Topology) Unbalanced() bool {
	return cluster.APIBalancers{Enabled: readSwitch(t.Balanced)}.Off()
}

// hasPort reports whether the port is part of the spec.
func (t *Topology) hasPort(can cluster.Capabilities) bool { return can.Balancer && !t.Unbalanced() }

func (t *Topology) writeTo(spec *cluster.Spec, problems *cluster.Problems) {
	n := &spec.Network
	n.Subnets = t.Subnets
	n.APIBalancers = cluster.APIBalancers{Enabled: readSwitch(t.Balanced), Public: readSwitch(t.Public), Locations: slices.Clone(t.Balancers.Locations)}
	if t.hasPort(spec.Can()) {
		n.APIBalancers.Port = readCount(t.Port, BalancersPath+".port", problems)
	}
	n.NAT = cluster.NAT{Enabled: ticked(t.Private), ServerTypes: slices.Clone(t.NAT.ServerTypes), Locations: slices.Clone(t.NAT.Locations)}
	n.CNI = cluster.CNI{Plugin: t.Plugin, Routing: t.Routing, WireGuard: ticked(t.WireGuard)}
	spec.Ingress = cluster.Ingress{Controller: t.Controller, Locations: slices.Clone(t.Ingress.Locations)}
}

// readSwitch is nil for the default.
func readSwitch(text string) *bool {
	if on, err := strconv.ParseBool(text); err == nil {
		return &on
	}
	return nil
}

// ticked leaves out a box that is not, as a spec does.
func ticked(on bool) *bool {
	if on {
		return &on
	}
	return nil
}

// The hidden fields that tell FollowUsual what the defaults were.
const (
	UsualPodsField = "usual-pods"
	UsualAPIField  = "usual-api"
)

// Usual gives the defaults that depend on other fields, as the form writes them.
func (f *Form) Usual() (pods, allowAPI string) {
	spec := f.Document().Spec
	spec.Network.Pods, spec.Network.Allow.API = "", nil
	usual := spec.WithDefaults().Network
	return usual.Pods, writeItems(usual.Allow.API)
}

// FollowUsual moves the pod range and the API's allow-list to their new defaults, if they had the old ones.
func (f *Form) FollowUsual(values url.Values) {
	if f.Can().Network && values.Has(UsualAPIField) {
		f.followUsual(values.Get(UsualPodsField), values.Get(UsualAPIField))
	}
}

func (f *Form) followUsual(formerPods, formerAPI string) {
	if f.External.On {
		return
	}
	pods, allowAPI := f.Usual()
	if f.Pods == formerPods {
		f.Pods = pods
	}
	if was := Items(formerAPI); slices.Equal(Items(f.AllowAPI), was) && !slices.Equal(Items(allowAPI), was) {
		f.AllowAPI = allowAPI
	}
}
