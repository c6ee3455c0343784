package hetzner

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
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

const faultDetached = "it is detached from the cluster's network"

func controlPlaneSelector(owner string) string {
	return fmt.Sprintf("%s=%s,%s=%s", cloud.OwnerLabel, owner, cloud.RoleLabel, cluster.RoleControlPlane)
}

// CreateBalancer implements cloud.Provider. Its targets are chosen by label, so
// it can be made before any server is.
func (p *Provider) CreateBalancer(ctx context.Context, order cloud.BalancerOrder) error {
	_, err := p.create(ctx, cloud.Balancer, order.Order, func(ctx context.Context) (cloud.Resource, error) {
		result, _, err := p.api.LoadBalancer.Create(ctx, hcloud.LoadBalancerCreateOpts{
			Name: order.Name, Labels: ownerLabels(order.Order),
			LoadBalancerType: &hcloud.LoadBalancerType{Name: order.Type},
			Location:         &hcloud.Location{Name: order.Location},
			Network:          &hcloud.Network{ID: numericID(order.Network)},
			PublicInterface:  new(true),
			Targets: []hcloud.LoadBalancerCreateOptsTarget{{
				Type:          hcloud.LoadBalancerTargetTypeLabelSelector,
				LabelSelector: hcloud.LoadBalancerCreateOptsTargetLabelSelector{Selector: controlPlaneSelector(order.Owner)},
				UsePrivateIP:  new(true),
			}},
			Services: []hcloud.LoadBalancerCreateOptsService{{
				Protocol:   hcloud.LoadBalancerServiceProtocolTCP,
				ListenPort: new(cluster.APIPort), DestinationPort: new(cluster.APIPort), Proxyprotocol: new(false),
				HealthCheck: &hcloud.LoadBalancerCreateOptsServiceHealthCheck{
					Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(cluster.APIPort),
					Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
				},
			}},
		})
		return converted(result.LoadBalancer, fromBalancer, err)
	})
	return err
}

func apiService(b *hcloud.LoadBalancer) *hcloud.LoadBalancerService {
	if i := slices.IndexFunc(b.Services, func(s hcloud.LoadBalancerService) bool { return s.ListenPort == cluster.APIPort }); i >= 0 {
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
	if !b.PublicNet.Enabled {
		faults = append(faults, "its public interface is off")
	}
	if target := controlPlaneTarget(b); target == nil {
		faults = append(faults, "its target for the control plane is missing")
	} else if !target.UsePrivateIP {
		faults = append(faults, "its target for the control plane does not use private addresses")
	}
	for _, fault := range serviceFaults(apiService(b)) {
		faults = append(faults, fmt.Sprintf("its service on port %d %s", cluster.APIPort, fault))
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

// mostMends is the longest way back: the interface, the service, and the target and network each removed and added.
const mostMends = 6

// MendBalancer implements cloud.Provider. A balancer takes one action at a
// time, so each is awaited, and the next is chosen from a fresh look.
func (p *Provider) MendBalancer(ctx context.Context, balancer, network cloud.Resource, privateIP netip.Addr) error {
	for range mostMends + 1 {
		current, _, err := p.api.LoadBalancer.GetByID(ctx, numericID(balancer))
		if err != nil {
			return explain(err)
		}
		if current == nil {
			return p.gone(balancer)
		}
		action, _, err := p.mendNext(ctx, current, network, privateIP)
		if action == nil && err == nil {
			p.inventory.put(fromBalancer(current))
			return nil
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

// mendNext begins to undo one fault. It returns no action if there is none.
func (p *Provider) mendNext(ctx context.Context, b *hcloud.LoadBalancer, network cloud.Resource, privateIP netip.Addr) (*hcloud.Action, *hcloud.Response, error) {
	api, selector := &p.api.LoadBalancer, controlPlaneSelector(b.Labels[cloud.OwnerLabel])
	elsewhere := len(b.PrivateNet) > 0 && b.PrivateNet[0].Network.ID != numericID(network)
	switch service, target := apiService(b), controlPlaneTarget(b); {
	case !b.PublicNet.Enabled:
		return api.EnablePublicInterface(ctx, b)
	case target != nil && (elsewhere || !target.UsePrivateIP):
		return api.RemoveLabelSelectorTarget(ctx, b, selector)
	case elsewhere:
		return api.DetachFromNetwork(ctx, b, hcloud.LoadBalancerDetachFromNetworkOpts{Network: b.PrivateNet[0].Network})
	case len(b.PrivateNet) == 0:
		return p.attachBalancer(ctx, b, network, privateIP)
	case target == nil:
		return api.AddLabelSelectorTarget(ctx, b, hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: selector, UsePrivateIP: new(true)})
	case service == nil:
		return api.AddService(ctx, b, hcloud.LoadBalancerAddServiceOpts{
			Protocol:   hcloud.LoadBalancerServiceProtocolTCP,
			ListenPort: new(cluster.APIPort), DestinationPort: new(cluster.APIPort), Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(cluster.APIPort),
				Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
			},
		})
	case len(serviceFaults(service)) > 0:
		// An update keeps the connections of a service that still works.
		return api.UpdateService(ctx, b, cluster.APIPort, hcloud.LoadBalancerUpdateServiceOpts{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, DestinationPort: new(cluster.APIPort), Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerUpdateServiceOptsHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(cluster.APIPort),
				Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
			},
		})
	}
	return nil, nil, nil
}

// attachBalancer takes any address if the wanted one has gone to something else.
func (p *Provider) attachBalancer(ctx context.Context, b *hcloud.LoadBalancer, network cloud.Resource, wanted netip.Addr) (*hcloud.Action, *hcloud.Response, error) {
	action, response, err := p.api.LoadBalancer.AttachToNetwork(ctx, b, hcloud.LoadBalancerAttachToNetworkOpts{
		Network: &hcloud.Network{ID: numericID(network)}, IP: wanted.AsSlice(),
	})
	if wanted.IsValid() && hcloud.IsError(err, hcloud.ErrorCodeIPNotAvailable) {
		return p.attachBalancer(ctx, b, network, netip.Addr{})
	}
	return action, response, err
}
