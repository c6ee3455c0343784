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
	session, all, targets := c.cloud, list[*corev1.Service](c.store, services), c.balancerTargets()
	c.mu.Unlock()
	if session == nil || !session.balancers.Enabled {
		return nil
	}
	var err error
	for _, service := range all {
		wanted := service.Spec.Type == corev1.ServiceTypeLoadBalancer &&
			service.Spec.LoadBalancerClass == nil && service.DeletionTimestamp == nil
		if !wanted && !slices.Contains(service.Finalizers, balancerFinalizer) {
			continue
		}
		if !pace.due(service.UID, digest(session.pod.UID, wanted, service.Spec, service.Annotations, targets), 0) {
			continue
		}
		var outcome error
		if wanted {
			outcome = session.ensureBalancer(ctx, service, targets)
		} else {
			outcome = session.deleteBalancer(ctx, service)
		}
		pace.finish(service.UID, outcome)
		err = errors.Join(err, c.logFailure(session.pod, service, outcome))
	}
	return err
}

// balancerTargets are the IDs of the servers that balancers send traffic to.
func (c *Cluster) balancerTargets() []int64 {
	var targets []int64
	for _, node := range list[*corev1.Node](c.store, nodes) {
		_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
		if id, ok := serverID(node); ok && !excluded {
			targets = append(targets, id)
		}
	}
	return targets
}

func balancerName(service *corev1.Service) string {
	return cmp.Or(service.Annotations[balancerAnnotation+"name"], ("a" + strings.ReplaceAll(string(service.UID), "-", ""))[:32])
}

// balancerSettings lays a Service's annotations over the controller's defaults.
func balancerSettings(settings charts.BalancerDefaults, service *corev1.Service) (charts.BalancerDefaults, error) {
	annotation := func(name string) string { return service.Annotations[balancerAnnotation+name] }
	settings.Type = cmp.Or(annotation("type"), settings.Type, "lb11")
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

func (s *cloudSession) ensureBalancer(ctx context.Context, service *corev1.Service, targets []int64) error {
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
	balancer, err := s.provideBalancer(ctx, service, settings)
	if err != nil {
		return err
	}
	if err := s.syncPorts(ctx, balancer, service, settings.ProxyProtocol); err != nil {
		return err
	}
	if err := s.syncTargets(ctx, balancer, targets, settings.UsePrivateIP); err != nil {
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
