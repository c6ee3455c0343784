package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	nodeGroupLabel     = "hcloud/node-group"
	autoscalerCacheAge = time.Minute
	// groupBackoff is how long a group is left alone after it could not grow.
	groupBackoff = 5 * time.Minute
)

// autoscalerSession is a cluster-autoscaler that has started. Only tendAutoscaler uses it.
type autoscalerSession struct {
	*hetznerClient
	config                    charts.Autoscaler
	network, firewall, sshKey int64 // zero for none
	groups                    []*nodeGroup

	listedAt, grownAt time.Time
	idleSince         map[types.UID]time.Time
}

type nodeGroup struct {
	charts.NodeGroup
	serverType hetznerServerType
	servers    []hetznerServer
	failedAt   time.Time
}

// tendAutoscaler is the cluster-autoscaler with its Hetzner provider.
func (c *Cluster) tendAutoscaler(ctx context.Context, pace *pacer) error {
	c.mu.Lock()
	pod, release := c.controllerPod(charts.AutoscalerChart)
	if c.autoscaler != nil && (pod == nil || c.autoscaler.pod.UID != pod.UID) {
		c.autoscaler = nil
	}
	session := c.autoscaler
	c.mu.Unlock()
	switch {
	case pod == nil:
		return nil
	case session == nil:
		return c.startAutoscaler(ctx, pace, pod, release)
	case !pace.due(pod.UID, "scanning", 0):
		return nil
	}
	outcome := session.scan(ctx)
	pace.again(pod.UID, session.config.ScanInterval)
	return c.logFailure(pod, pod, outcome)
}

func (c *Cluster) startAutoscaler(ctx context.Context, pace *pacer, pod *corev1.Pod, release charts.Release) error {
	c.mu.Lock()
	config, outcome := release.Autoscaler(c.store.secretsIn(pod.Namespace), c.version.Minor())
	c.mu.Unlock()
	if !pace.due(pod.UID, digest(config), 0) {
		return nil
	}
	session := &autoscalerSession{hetznerClient: &hetznerClient{c, pod, config.Token, "cluster-autoscaler/" + config.Version}, config: config}
	if outcome == nil {
		outcome = session.connect(ctx)
	}
	err := c.locked(func() error {
		if err := c.recordStart(pod, outcome); err != nil || outcome != nil {
			return err
		}
		c.autoscaler = session
		c.store.notify()
		return nil
	})
	pace.finish(pod.UID, errors.Join(outcome, err))
	return err
}

// recent says whether less than a simulated span has passed since a moment.
func (s *autoscalerSession) recent(moment time.Time, span time.Duration) bool {
	return time.Since(moment) < s.cluster.scaled(span)
}

// refresh sorts the whole project's servers into the groups by their label, whichever cluster made them.
func (s *autoscalerSession) refresh(ctx context.Context) error {
	if s.recent(s.listedAt, autoscalerCacheAge) {
		return nil
	}
	servers, err := listAll[hetznerServer](ctx, s.hetznerClient, "servers", "")
	if err != nil {
		return err
	}
	for _, group := range s.groups {
		group.servers = slices.DeleteFunc(slices.Clone(servers), func(server hetznerServer) bool { return server.Labels[nodeGroupLabel] != group.Name })
	}
	s.listedAt = time.Now()
	return nil
}

func (s *autoscalerSession) scan(ctx context.Context) error {
	if err := s.refresh(ctx); err != nil {
		return err
	}
	var orders []*nodeGroup
	var spare []hetznerServer
	err := s.cluster.locked(func() (err error) {
		if err := s.cluster.schedulePods(); err != nil {
			return err
		}
		if orders = s.wantedServers(); len(orders) == 0 {
			spare, err = s.retireIdleNodes()
		}
		return err
	})
	if len(orders)+len(spare) > 0 {
		s.listedAt = time.Time{}
	}
	for _, server := range spare {
		// The Node is left to the cloud controller.
		err = errors.Join(err, s.deleteServer(ctx, server.ID))
	}
	return errors.Join(err, s.grow(ctx, orders))
}

func (s *autoscalerSession) grow(ctx context.Context, orders []*nodeGroup) error {
	outcomes := make([]error, len(orders))
	var creating sync.WaitGroup
	for i, group := range orders {
		creating.Go(func() { outcomes[i] = s.createServer(ctx, group) })
	}
	creating.Wait()
	for i, group := range orders {
		if s.grownAt = time.Now(); outcomes[i] != nil {
			group.failedAt = time.Now()
		}
	}
	return errors.Join(outcomes...)
}

func (s *autoscalerSession) deleteServer(ctx context.Context, id int64) error {
	return s.act(ctx, http.MethodDelete, fmt.Sprintf("/servers/%d", id), nil)
}
