package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const balancerCollection = "load_balancers"

type hetznerBalancer struct {
	ID         int64             `json:"id"`
	Labels     map[string]string `json:"labels"`
	PublicNet  publicNet         `json:"public_net"`
	PrivateNet []privateNet      `json:"private_net"`
	Services   []balancerPort    `json:"services"`
	Targets    []balancerTarget  `json:"targets"`
	Type       struct {
		MaxTargets int `json:"max_targets"`
	} `json:"load_balancer_type"`
	Protection struct {
		Delete bool `json:"delete"`
	} `json:"protection"`
}

type balancerPort struct {
	Protocol        string      `json:"protocol"`
	ListenPort      int32       `json:"listen_port"`
	DestinationPort int32       `json:"destination_port"`
	ProxyProtocol   bool        `json:"proxyprotocol"`
	HealthCheck     healthCheck `json:"health_check"`
}

type healthCheck struct {
	Protocol string `json:"protocol"`
	Port     int32  `json:"port"`
	Interval int    `json:"interval"`
	Timeout  int    `json:"timeout"`
	Retries  int    `json:"retries"`
}

type balancerTarget struct {
	Type         string    `json:"type"`
	Server       hetznerID `json:"server"`
	UsePrivateIP bool      `json:"use_private_ip,omitempty"`
}

type balancerRequest struct {
	Name        string            `json:"name,omitempty"`
	Type        string            `json:"load_balancer_type,omitempty"`
	Location    string            `json:"location,omitempty"`
	NetworkZone string            `json:"network_zone,omitempty"`
	Labels      map[string]string `json:"labels"`
}

func (b *hetznerBalancer) path() string { return fmt.Sprintf("/%s/%d", balancerCollection, b.ID) }

func (s *cloudSession) change(ctx context.Context, b *hetznerBalancer, action string, body any) error {
	return s.act(ctx, http.MethodPost, b.path()+"/actions/"+action, body)
}

// balancerOf is nil if no balancer carries the Service's label.
func (s *cloudSession) balancerOf(ctx context.Context, service *corev1.Service) (*hetznerBalancer, error) {
	return findOne[hetznerBalancer](ctx, s.hetznerClient, balancerCollection,
		"label_selector", serviceUIDLabel+"="+string(service.UID))
}

// provideBalancer gives the Service's balancer, attached to the network.
func (s *cloudSession) provideBalancer(
	ctx context.Context, service *corev1.Service, settings charts.BalancerDefaults,
) (*hetznerBalancer, error) {
	reread := func(err error) (*hetznerBalancer, error) {
		if err != nil {
			return nil, err
		}
		balancer, err := s.balancerOf(ctx, service)
		if err == nil && balancer == nil {
			err = errors.New("the load balancer has disappeared")
		}
		return balancer, err
	}
	balancer, err := s.balancerOf(ctx, service)
	if err == nil && balancer == nil {
		balancer, err = reread(s.adoptOrCreate(ctx, service, settings))
	}
	if err != nil || s.network == 0 || privateIP(balancer.PrivateNet, s.network) != "" {
		return balancer, err
	}
	return reread(s.change(ctx, balancer, "attach_to_network", attachRequest{s.network, settings.Subnet}))
}

// adoptOrCreate takes over any balancer of the wanted name, as the real controller does.
func (s *cloudSession) adoptOrCreate(ctx context.Context, service *corev1.Service, settings charts.BalancerDefaults) error {
	name, own := balancerName(service), labels.Set{serviceUIDLabel: string(service.UID)}
	namesake, err := findOne[hetznerBalancer](ctx, s.hetznerClient, balancerCollection, "name", name)
	if err != nil {
		return err
	}
	if namesake != nil {
		return s.call(ctx, http.MethodPut, namesake.path(), balancerRequest{Labels: labels.Merge(namesake.Labels, own)}, nil)
	}
	return s.act(ctx, http.MethodPost, "/"+balancerCollection, balancerRequest{
		Name: name, Type: settings.Type, Location: settings.Location, NetworkZone: settings.NetworkZone, Labels: own,
	})
}

func (s *cloudSession) syncPorts(ctx context.Context, b *hetznerBalancer, service *corev1.Service, proxy bool) error {
	var wanted []balancerPort
	for _, port := range service.Spec.Ports {
		if port.Protocol == corev1.ProtocolTCP {
			check := healthCheck{Protocol: "tcp", Port: port.NodePort, Interval: 15, Timeout: 10, Retries: 3}
			wanted = append(wanted, balancerPort{"tcp", port.Port, port.NodePort, proxy, check})
		}
	}
	return converge(b.Services, wanted,
		func(port balancerPort) error {
			return s.change(ctx, b, "delete_service", map[string]int32{"listen_port": port.ListenPort})
		},
		func(port balancerPort) error { return s.change(ctx, b, "add_service", port) })
}

func (s *cloudSession) syncTargets(ctx context.Context, b *hetznerBalancer, servers []int64, private bool) error {
	if private && s.network == 0 {
		return errors.New("use private ip: missing network id")
	}
	var wanted []balancerTarget
	have := slices.DeleteFunc(b.Targets, func(target balancerTarget) bool { return target.Type != "server" })
	// A full balancer keeps the targets that it has.
	for _, id := range servers {
		if target := (balancerTarget{"server", hetznerID{id}, private}); slices.Contains(have, target) {
			wanted = slices.Insert(wanted, 0, target)
		} else {
			wanted = append(wanted, target)
		}
	}
	return converge(have, wanted[:min(len(wanted), b.Type.MaxTargets)],
		func(target balancerTarget) error {
			return s.change(ctx, b, "remove_target", balancerTarget{Type: target.Type, Server: target.Server})
		},
		func(target balancerTarget) error { return s.change(ctx, b, "add_target", target) })
}

// converge removes what is not wanted, then adds what is missing.
func converge[T comparable](have, wanted []T, remove, add func(T) error) error {
	var err error
	for _, item := range have {
		if !slices.Contains(wanted, item) {
			err = errors.Join(err, remove(item))
		}
	}
	for _, item := range wanted {
		if !slices.Contains(have, item) {
			err = errors.Join(err, add(item))
		}
	}
	return err
}
