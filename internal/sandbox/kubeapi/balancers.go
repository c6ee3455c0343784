package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	balancerFinalizer  = "service.kubernetes.io/load-balancer-cleanup"
	balancerAnnotation = "load-balancer.hetzner.cloud/"
	serviceUIDLabel    = "hcloud-ccm/service-uid"
)

// tendBalancers is the cloud controller's work on Services.
func (c *Cluster) tendBalancers(ctx context.Context, pace *pacer) error {
	c.mu.Lock()
	session, all, candidates := c.cloud, list[*corev1.Service](c.store, services), c.balancerCandidates()
	c.mu.Unlock()
	if session == nil || !session.balancers.Enabled {
		return nil
	}
	// As in the real controller, a change to a node's labels is no reason to look at a Service again.
	everyServer := selectedServers(candidates, labels.Everything())
	var err error
	for _, service := range all {
		wanted := service.Spec.Type == corev1.ServiceTypeLoadBalancer &&
			service.Spec.LoadBalancerClass == nil && service.DeletionTimestamp == nil
		if !wanted && !slices.Contains(service.Finalizers, balancerFinalizer) {
			continue
		}
		if !pace.due(service.UID, digest(session.pod.UID, wanted, service.Spec, service.Annotations, everyServer), 0) {
			continue
		}
		var outcome error
		if wanted {
			outcome = session.ensureBalancer(ctx, service, candidates)
		} else {
			outcome = session.deleteBalancer(ctx, service)
		}
		pace.finish(service.UID, outcome)
		err = errors.Join(err, c.logFailure(session.pod, service, outcome))
	}
	return err
}

// balancerCandidates are the nodes that balancers may send traffic to.
func (c *Cluster) balancerCandidates() []*corev1.Node {
	return slices.DeleteFunc(list[*corev1.Node](c.store, nodes), func(node *corev1.Node) bool {
		_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
		return excluded
	})
}

func selectedServers(candidates []*corev1.Node, selector labels.Selector) (ids []int64) {
	for _, node := range candidates {
		if id, ok := serverID(node); ok && selector.Matches(labels.Set(node.Labels)) {
			ids = append(ids, id)
		}
	}
	return ids
}

func balancerName(service *corev1.Service) string {
	return cmp.Or(service.Annotations[balancerAnnotation+"name"], ("a" + strings.ReplaceAll(string(service.UID), "-", ""))[:32])
}

// balancerSettings lays a Service's annotations over the controller's defaults.
func balancerSettings(settings charts.BalancerDefaults, service *corev1.Service) (charts.BalancerDefaults, error) {
	annotation := func(name string) string { return service.Annotations[balancerAnnotation+name] }
	settings.Type = cmp.Or(annotation("type"), settings.Type, "lb11")
	settings.Subnet = cmp.Or(annotation("private-subnet-ip-range"), settings.Subnet)
	if location := annotation("location"); location != "" {
		settings.Location, settings.NetworkZone = location, ""
	} else if zone := annotation("network-zone"); zone != "" {
		settings.Location, settings.NetworkZone = "", zone
	}
	if settings.Location == "" && settings.NetworkZone == "" {
		return settings, fmt.Errorf("neither %slocation nor %snetwork-zone set", balancerAnnotation, balancerAnnotation)
	}
	for name, setting := range map[string]*bool{
		"use-private-ip":          &settings.UsePrivateIP,
		"disable-private-ingress": &settings.DisablePrivateIngress,
		"uses-proxyprotocol":      &settings.ProxyProtocol,
	} {
		var err error
		if *setting, err = strconv.ParseBool(cmp.Or(annotation(name), strconv.FormatBool(*setting))); err != nil {
			return settings, fmt.Errorf("%s%s: %w", balancerAnnotation, name, err)
		}
	}
	return settings, nil
}

func (s *cloudSession) editService(service *corev1.Service, mutate func(*corev1.Service)) error {
	return s.cluster.locked(func() error { return edit(s.cluster.store, services, service, mutate) })
}

func (s *cloudSession) ensureBalancer(ctx context.Context, service *corev1.Service, candidates []*corev1.Node) error {
	// The finalizer comes first, so that no balancer can outlive its Service.
	exists := false
	if err := s.editService(service, func(service *corev1.Service) {
		exists = true
		setFinalizer(service, balancerFinalizer, true)
	}); err != nil || !exists {
		return err
	}
	settings, err := balancerSettings(s.balancers, service)
	if err != nil {
		return err
	}
	selector, err := labels.Parse(service.Annotations[balancerAnnotation+"node-selector"])
	if err != nil {
		return fmt.Errorf("unable to parse the node-selector annotation: %w", err)
	}
	balancer, err := s.provideBalancer(ctx, service, settings)
	if err != nil {
		return err
	}
	if err := s.syncPorts(ctx, balancer, service, settings.ProxyProtocol); err != nil {
		return err
	}
	if err := s.syncTargets(ctx, balancer, selectedServers(candidates, selector), settings.UsePrivateIP); err != nil {
		return err
	}
	ingress := []corev1.LoadBalancerIngress{{IP: balancer.PublicNet.IPv4.IP}}
	if private := privateIP(balancer.PrivateNet, s.network); private != "" && !settings.DisablePrivateIngress {
		ingress = append(ingress, corev1.LoadBalancerIngress{IP: private})
	}
	return s.editService(service, func(service *corev1.Service) { service.Status.LoadBalancer.Ingress = ingress })
}

// deleteBalancer leaves a protected balancer behind, as the real controller does.
func (s *cloudSession) deleteBalancer(ctx context.Context, service *corev1.Service) error {
	balancer, err := s.balancerOf(ctx, service)
	if err == nil && balancer != nil && !balancer.Protection.Delete {
		err = s.act(ctx, http.MethodDelete, balancer.path(), nil)
	}
	if err != nil {
		return err
	}
	return s.editService(service, func(service *corev1.Service) {
		service.Status.LoadBalancer.Ingress = nil
		setFinalizer(service, balancerFinalizer, false)
	})
}
