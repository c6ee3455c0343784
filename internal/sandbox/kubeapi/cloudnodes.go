package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	providerPrefix = "hcloud://"
	serverCacheAge = 10 * time.Second
)

// zones are the names that the controller keeps from the days of datacenters.
var zones = map[string]string{
	"fsn1": "fsn1-dc14", "nbg1": "nbg1-dc3", "hel1": "hel1-dc2", "ash": "ash-dc1", "hil": "hil-dc1", "sin": "sin-dc1",
}

// cloudSession is a cloud controller that has started. Like any container, it
// does not see later changes to the Secret that it read.
type cloudSession struct {
	*hetznerClient
	balancers charts.BalancerDefaults
	network   int64 // zero for none
	routed    netip.Prefix

	// Only tendCloudNodes uses the cache.
	servers  []hetznerServer
	listedAt time.Time
}

func serverID(node *corev1.Node) (int64, bool) {
	text, ok := strings.CutPrefix(node.Spec.ProviderID, providerPrefix)
	id, err := strconv.ParseInt(text, 10, 64)
	return id, ok && err == nil
}

// tendCloudNodes starts Hetzner's cloud controller and has it initialise nodes.
func (c *Cluster) tendCloudNodes(ctx context.Context, pace *pacer) error {
	c.mu.Lock()
	pod, release := c.controllerPod(charts.CloudControllerChart)
	if c.cloud != nil && (pod == nil || c.cloud.pod.UID != pod.UID) {
		c.cloud = nil
	}
	session := c.cloud
	waiting := slices.DeleteFunc(list[*corev1.Node](c.store, nodes),
		func(node *corev1.Node) bool { return !hasTaint(node, uninitialized) })
	c.mu.Unlock()

	switch {
	case pod == nil:
		return nil
	case session == nil:
		return c.startCloudController(ctx, pace, pod, release)
	}
	due := false
	for _, node := range waiting {
		due = pace.due(node.UID, node.Annotations[providedIPAnnotation], 0) || due
	}
	if !due {
		return nil
	}
	err, listErr := error(nil), session.refreshServers(ctx, waiting)
	for _, node := range waiting {
		outcome := listErr
		if outcome == nil {
			outcome = session.initialise(node)
		}
		pace.finish(node.UID, outcome)
		err = errors.Join(err, c.logFailure(pod, node, outcome))
	}
	return err
}

func (c *Cluster) startCloudController(ctx context.Context, pace *pacer, pod *corev1.Pod, release charts.Release) error {
	c.mu.Lock()
	config, outcome := release.CloudController(c.store.secretsIn(pod.Namespace), c.config.ClusterCIDR)
	c.mu.Unlock()
	if !pace.due(pod.UID, digest(config), 0) {
		return nil
	}
	session := &cloudSession{
		hetznerClient: &hetznerClient{c, pod, config.Token, "hcloud-cloud-controller/v" + release.Version},
		balancers:     config.Balancers,
		routed:        config.Routed,
	}
	if outcome == nil {
		outcome = session.connect(ctx, config)
	}
	err := c.locked(func() error {
		if err := c.recordStart(pod, outcome); err != nil || outcome != nil {
			return err
		}
		c.cloud = session
		c.store.notify()
		return nil
	})
	pace.finish(pod.UID, errors.Join(outcome, err))
	return err
}

// connect finds the network, which also proves the token.
func (s *cloudSession) connect(ctx context.Context, config charts.CloudController) error {
	// In a real cluster the two might instead race for the nodes. Either is a fault to surface.
	if !s.cluster.config.ExternalCloud {
		return errors.New("listen tcp 0.0.0.0:10258: address already in use by the cloud controller of k3s")
	}
	if err := s.cluster.checkEndpoint(config.Endpoint); err != nil {
		return err
	}
	if config.Network == "" {
		return s.call(ctx, http.MethodGet, "/servers?per_page=1", nil, nil)
	}
	var answer struct {
		Network *hetznerID `json:"network"`
	}
	id, err := strconv.ParseInt(config.Network, 10, 64)
	if err == nil {
		err = s.call(ctx, http.MethodGet, fmt.Sprintf("/networks/%d", id), nil, &answer)
	} else {
		answer.Network, err = findOne[hetznerID](ctx, s.hetznerClient, "networks", "name", config.Network)
	}
	if err != nil {
		return fmt.Errorf("network %s: %w", config.Network, err)
	}
	if answer.Network == nil {
		return fmt.Errorf("network %s not found", config.Network)
	}
	s.network = answer.Network.ID
	return nil
}

// refreshServers lists the project's servers, unless a recent listing will do.
func (s *cloudSession) refreshServers(ctx context.Context, waiting []*corev1.Node) error {
	unmatched := func(node *corev1.Node) bool {
		_, err := s.serverOf(node)
		return err != nil
	}
	if time.Since(s.listedAt) < s.cluster.scaled(serverCacheAge) && !slices.ContainsFunc(waiting, unmatched) {
		return nil
	}
	var err error
	s.servers, err = listAll[hetznerServer](ctx, s.hetznerClient, "servers", "")
	s.listedAt = time.Now()
	return err
}

func (s *cloudSession) serverOf(node *corev1.Node) (hetznerServer, error) {
	i := slices.IndexFunc(s.servers, func(server hetznerServer) bool { return server.Name == node.Name })
	if i < 0 {
		return hetznerServer{}, errors.New("failed to get instance metadata: no matching server found")
	}
	provided := node.Annotations[providedIPAnnotation]
	isProvided := func(address corev1.NodeAddress) bool { return address.Address == provided }
	if provided != "" && !slices.ContainsFunc(s.addresses(s.servers[i]), isProvided) {
		return hetznerServer{}, fmt.Errorf("failed to get node address from cloud provider that matches ip: %s", provided)
	}
	return s.servers[i], nil
}

func (s *cloudSession) addresses(server hetznerServer) []corev1.NodeAddress {
	return slices.DeleteFunc([]corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: privateIP(server.PrivateNet, s.network)},
		{Type: corev1.NodeHostName, Address: server.Name},
		{Type: corev1.NodeExternalIP, Address: server.PublicNet.IPv4.IP},
	}, func(address corev1.NodeAddress) bool { return address.Address == "" })
}

func (s *cloudSession) initialise(node *corev1.Node) error {
	server, err := s.serverOf(node)
	if err != nil {
		return err
	}
	return s.cluster.locked(func() error {
		return edit(s.cluster.store, nodes, node, func(node *corev1.Node) {
			node.Spec.ProviderID = providerPrefix + strconv.FormatInt(server.ID, 10)
			node.Status.Addresses = s.addresses(server)
			metav1.SetMetaDataLabel(&node.ObjectMeta, "instance.hetzner.cloud/provided-by", "cloud")
			node.Labels[corev1.LabelInstanceTypeStable] = server.Type.Name
			node.Labels[corev1.LabelTopologyRegion] = server.Location.Name
			node.Labels[corev1.LabelTopologyZone] = zones[server.Location.Name]
			setTaint(node, uninitialized, false)
		})
	})
}
