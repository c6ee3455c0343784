package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// The API's health check. k3s answers an anonymous /readyz with 401, so it is for the port alone.
const (
	checkInterval = 3 * time.Second
	checkTimeout  = 2 * time.Second
	checkRetries  = 2
)

// The labels that hold a balancer's front, where it is not the usual one. They tell k3yard's service from others'.
const (
	portLabel    = "k3yard-port"
	privateLabel = "k3yard-private"
)

func frontOf(b *hcloud.LoadBalancer) cloud.Front {
	port, _ := strconv.Atoi(b.Labels[portLabel])
	return cloud.Front{Port: cmp.Or(port, cluster.APIPort), Private: b.Labels[privateLabel] != ""}
}

func withFront(labels map[string]string, front cloud.Front) map[string]string {
	labels = maps.Clone(labels)
	if delete(labels, portLabel); front.Port != cluster.APIPort {
		labels[portLabel] = strconv.Itoa(front.Port)
	}
	if delete(labels, privateLabel); front.Private {
		labels[privateLabel] = "true"
	}
	return labels
}

const faultDetached = "it is detached from the cluster's network"

func controlPlaneSelector(owner string) string {
	return fmt.Sprintf("%s=%s,%s=%s", cloud.OwnerLabel, owner, cloud.RoleLabel, cluster.RoleControlPlane)
}

// CreateBalancer implements cloud.Fronter. Its targets are chosen by label, so
// it can be made before any server is.
func (p *Provider) CreateBalancer(ctx context.Context, order cloud.BalancerOrder) error {
	options := hcloud.LoadBalancerCreateOpts{
		Name: order.Name, Labels: withFront(ownerLabels(order.Order), order.Front),
		LoadBalancerType: &hcloud.LoadBalancerType{Name: order.Type},
		Location:         &hcloud.Location{Name: order.Location},
		// Outside a network it has to be public. It has no target until MendBalancer has closed it.
		PublicInterface: new(!order.Front.Private || order.Subnet.IsValid()),
		Services: []hcloud.LoadBalancerCreateOptsService{{
			Protocol:   hcloud.LoadBalancerServiceProtocolTCP,
			ListenPort: new(order.Front.Port), DestinationPort: new(cluster.APIPort), Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerCreateOptsServiceHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(cluster.APIPort),
				Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
			},
		}},
	}
	if !order.Subnet.IsValid() {
		options.Network = &hcloud.Network{ID: numericID(order.Network)}
		options.Targets = []hcloud.LoadBalancerCreateOptsTarget{{
			Type:          hcloud.LoadBalancerTargetTypeLabelSelector,
			LabelSelector: hcloud.LoadBalancerCreateOptsTargetLabelSelector{Selector: controlPlaneSelector(order.Owner)},
			UsePrivateIP:  new(true),
		}}
	}
	_, err := p.create(ctx, cloud.Balancer, order.Order, func(ctx context.Context) (cloud.Resource, error) {
		result, _, err := p.api.LoadBalancer.Create(ctx, options)
		return converted(result.LoadBalancer, fromBalancer, err)
	})
	return err
}

func serviceOn(b *hcloud.LoadBalancer, port int) *hcloud.LoadBalancerService {
	if i := slices.IndexFunc(b.Services, func(s hcloud.LoadBalancerService) bool { return s.ListenPort == port }); i >= 0 {
		return &b.Services[i]
	}
	return nil
}

func controlPlaneTarget(b *hcloud.LoadBalancer) *hcloud.LoadBalancerTarget {
	selector := controlPlaneSelector(b.Labels[cloud.OwnerLabel])
	for i, target := range b.Targets {
		if target.LabelSelector != nil && target.LabelSelector.Selector == selector {
			return &b.Targets[i]
		}
	}
	return nil
}

func balancerFaults(b *hcloud.LoadBalancer) []string {
	var faults []string
	if len(b.PrivateNet) == 0 {
		faults = append(faults, faultDetached)
	}
	front := frontOf(b)
	if !b.PublicNet.Enabled && !front.Private {
		faults = append(faults, "its public interface is off")
	} else if b.PublicNet.Enabled && front.Private {
		faults = append(faults, "its public interface is on")
	}
	if target := controlPlaneTarget(b); target == nil {
		faults = append(faults, "its target for the control plane is missing")
	} else if !target.UsePrivateIP {
		faults = append(faults, "its target for the control plane does not use private addresses")
	}
	for _, fault := range serviceFaults(serviceOn(b, front.Port)) {
		faults = append(faults, fmt.Sprintf("its service on port %d %s", front.Port, fault))
	}
	return faults
}

// markMovedBalancers adds the fault that a balancer alone does not show: being in another network than its owner's.
func markMovedBalancers(all cloud.Resources) {
	for i, r := range all {
		if r.Kind != cloud.Balancer || r.Owner == "" || r.ServiceUID != "" || len(r.Links) == 0 {
			continue
		}
		own := all.Where(func(n cloud.Resource) bool { return n.Kind == cloud.Network && n.Owner == r.Owner })
		if len(own) > 0 && !slices.ContainsFunc(own, func(n cloud.Resource) bool { return n.ID == r.Links[0].NetworkID }) {
			all[i].Faults = slices.Concat([]string{faultDetached}, r.Faults)
		}
	}
}

func serviceFaults(s *hcloud.LoadBalancerService) []string {
	if s == nil {
		return []string{"is missing"}
	}
	var faults []string
	if s.Protocol != hcloud.LoadBalancerServiceProtocolTCP {
		faults = append(faults, fmt.Sprintf("uses %s instead of tcp", s.Protocol))
	}
	if s.DestinationPort != cluster.APIPort {
		faults = append(faults, fmt.Sprintf("forwards to port %d", s.DestinationPort))
	}
	if s.Proxyprotocol {
		faults = append(faults, "uses the PROXY protocol")
	}
	if check := s.HealthCheck; check.Protocol != hcloud.LoadBalancerServiceProtocolTCP || check.Port != cluster.APIPort ||
		check.Interval != checkInterval || check.Timeout != checkTimeout || check.Retries != checkRetries {
		faults = append(faults, "has a changed health check")
	}
	return faults
}

// mostMends is the longest way back: the interface, and the service, target and network each removed and added.
const mostMends = 7

// MendBalancer implements cloud.Fronter. A balancer takes one action at a
// time, so each is awaited, and the next is chosen from a fresh look.
func (p *Provider) MendBalancer(ctx context.Context, balancer cloud.Resource, order cloud.BalancerOrder) error {
	for range mostMends + 1 {
		current, _, err := p.api.LoadBalancer.GetByID(ctx, numericID(balancer))
		if err != nil {
			return explain(err)
		}
		if current == nil {
			return p.Gone(balancer)
		}
		action, _, err := p.mendNext(ctx, current, order)
		if action == nil && err == nil {
			return p.noteFront(ctx, current, order.Front)
		}
		if err == nil {
			err = p.api.Action.WaitFor(ctx, action)
		}
		if err != nil {
			return p.failed(cloud.Balancer, err)
		}
	}
	return p.failed(cloud.Balancer, fmt.Errorf("the load balancer %s is being changed as fast as it is mended", balancer.Name))
}

// noteFront comes last, since until then the labels say which service is the old one.
func (p *Provider) noteFront(ctx context.Context, b *hcloud.LoadBalancer, front cloud.Front) (err error) {
	if frontOf(b) != front {
		if b, _, err = p.api.LoadBalancer.Update(ctx, b, hcloud.LoadBalancerUpdateOpts{Labels: withFront(b.Labels, front)}); err != nil {
			return p.failed(cloud.Balancer, err)
		}
	}
	p.Put(fromBalancer(b))
	return nil
}

// mendNext begins to undo one fault. It returns no action if there is none.
func (p *Provider) mendNext(ctx context.Context, b *hcloud.LoadBalancer, order cloud.BalancerOrder) (*hcloud.Action, *hcloud.Response, error) {
	api, selector := &p.api.LoadBalancer, controlPlaneSelector(b.Labels[cloud.OwnerLabel])
	elsewhere := len(b.PrivateNet) > 0 && b.PrivateNet[0].Network.ID != numericID(order.Network)
	port, formerPort := order.Front.Port, frontOf(b).Port
	switch service, target := serviceOn(b, port), controlPlaneTarget(b); {
	case !b.PublicNet.Enabled && !order.Front.Private:
		return api.EnablePublicInterface(ctx, b)
	case target != nil && (elsewhere || !target.UsePrivateIP):
		return api.RemoveLabelSelectorTarget(ctx, b, selector)
	case elsewhere:
		return api.DetachFromNetwork(ctx, b, hcloud.LoadBalancerDetachFromNetworkOpts{Network: b.PrivateNet[0].Network})
	case len(b.PrivateNet) == 0:
		return p.attachBalancer(ctx, b, order)
	case b.PublicNet.Enabled && order.Front.Private:
		return api.DisablePublicInterface(ctx, b)
	case target == nil:
		return api.AddLabelSelectorTarget(ctx, b, hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: selector, UsePrivateIP: new(true)})
	case service == nil:
		return api.AddService(ctx, b, hcloud.LoadBalancerAddServiceOpts{
			Protocol:   hcloud.LoadBalancerServiceProtocolTCP,
			ListenPort: new(port), DestinationPort: new(cluster.APIPort), Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(cluster.APIPort),
				Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
			},
		})
	case len(serviceFaults(service)) > 0:
		// An update keeps the connections of a service that still works.
		return api.UpdateService(ctx, b, port, hcloud.LoadBalancerUpdateServiceOpts{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, DestinationPort: new(cluster.APIPort), Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerUpdateServiceOptsHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(cluster.APIPort),
				Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
			},
		})
	case formerPort != port && serviceOn(b, formerPort) != nil:
		return api.DeleteService(ctx, b, formerPort)
	}
	return nil, nil, nil
}

// attachBalancer takes any address, of its subnet if it has one, if the wanted one has gone to something else.
func (p *Provider) attachBalancer(ctx context.Context, b *hcloud.LoadBalancer, order cloud.BalancerOrder) (*hcloud.Action, *hcloud.Response, error) {
	options := hcloud.LoadBalancerAttachToNetworkOpts{Network: &hcloud.Network{ID: numericID(order.Network)}, IP: order.Address.AsSlice()}
	if !order.Address.IsValid() && order.Subnet.IsValid() {
		options.IPRange = ipNet(order.Subnet)
	}
	action, response, err := p.api.LoadBalancer.AttachToNetwork(ctx, b, options)
	if order.Address.IsValid() && hcloud.IsError(err, hcloud.ErrorCodeIPNotAvailable) {
		order.Address = netip.Addr{}
		return p.attachBalancer(ctx, b, order)
	}
	return action, response, err
}
