package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// door is a port of a node behind which Traefik answers.
type door struct {
	host  Host
	port  uint16
	entry charts.EntryPoint
	// masquerade, if valid, is the address that Traefik sees in place of the peer's.
	masquerade netip.Addr
}

// ingressTender is kube-proxy and ServiceLB, as far as Traefik's Services go.
func (c *Cluster) ingressTender() pass {
	open := map[string]context.CancelFunc{}
	return func(ctx context.Context, _ *pacer) error {
		wanted := map[string]door{}
		if err := c.locked(func() (err error) {
			for _, release := range c.releasesOf(charts.TraefikChart) {
				err = errors.Join(err, c.findDoors(release, wanted))
			}
			return err
		}); err != nil {
			return err
		}
		for id, shut := range open {
			if _, keep := wanted[id]; !keep {
				shut()
				delete(open, id)
			}
		}
		var err error
		for id, d := range wanted {
			if open[id] != nil {
				continue
			}
			if shut, failure := c.openDoor(ctx, d); failure != nil {
				err = errors.Join(err, failure)
			} else {
				open[id] = shut
			}
		}
		return err
	}
}

func (c *Cluster) findDoors(release installed, doors map[string]door) (err error) {
	serving := map[string]bool{}
	for _, pod := range c.podsOf(release, release.Workloads(release.name())[0]) {
		if podReady(pod) {
			serving[pod.Spec.NodeName] = true
		}
	}
	for _, from := range release.Services(release.name()) {
		service := get[*corev1.Service](c.store, services, release.record.Namespace, from.Name)
		if service == nil || service.Spec.Type == corev1.ServiceTypeClusterIP {
			continue
		}
		onNodes := service.Spec.Type == corev1.ServiceTypeLoadBalancer && !slices.Contains(c.config.Disabled, "servicelb")
		local := service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
		var addresses []corev1.LoadBalancerIngress
		for _, node := range list[*corev1.Node](c.store, nodes) {
			if len(serving) == 0 || local && !serving[node.Name] || c.hosts[node.Name] == nil || !c.usable(node.Name) {
				continue
			}
			for _, d := range c.doorsOn(node, service, from.Ports, onNodes) {
				doors[digest(node.UID, node.Status.NodeInfo.BootID, d.port, d.entry, d.masquerade)] = d
			}
			address := cmp.Or(addressOf(node, corev1.NodeExternalIP), addressOf(node, corev1.NodeInternalIP))
			addresses = append(addresses, corev1.LoadBalancerIngress{IP: address.String()})
		}
		if onNodes {
			err = errors.Join(err, edit(c.store, services, service, func(service *corev1.Service) { service.Status.LoadBalancer.Ingress = addresses }))
		}
	}
	return err
}

func (c *Cluster) doorsOn(node *corev1.Node, service *corev1.Service, entries []charts.EntryPoint, onNodes bool) (doors []door) {
	var masquerade netip.Addr
	if podRange, err := netip.ParsePrefix(node.Spec.PodCIDR); err == nil && service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
		masquerade = podRange.Addr().Next()
	}
	for _, port := range service.Spec.Ports {
		i := slices.IndexFunc(entries, func(e charts.EntryPoint) bool { return e.Name == port.Name })
		if i < 0 {
			continue
		}
		doors = append(doors, door{c.hosts[node.Name], uint16(port.NodePort), entries[i], masquerade})
		if onNodes {
			doors = append(doors, door{c.hosts[node.Name], uint16(port.Port), entries[i], masquerade})
		}
	}
	return doors
}
