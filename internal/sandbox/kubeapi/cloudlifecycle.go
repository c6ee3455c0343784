package kubeapi

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// lifecyclePeriod is longer than the real five seconds, to keep a fast sandbox from doing little else.
const lifecyclePeriod = 30 * time.Second

// tendLostNodes is the cloud controller deleting each Node that is not Ready and whose server is gone.
func (c *Cluster) tendLostNodes(ctx context.Context, pace *pacer) error {
	c.mu.Lock()
	session := c.cloud
	suspects := slices.DeleteFunc(list[*corev1.Node](c.store, nodes), isReady)
	c.mu.Unlock()
	if session == nil || len(suspects) == 0 || !pace.due(session.pod.UID, "", lifecyclePeriod) {
		return nil
	}
	pace.again(session.pod.UID, lifecyclePeriod)
	servers, err := listAll[hetznerServer](ctx, session.hetznerClient, "servers", "")
	if err != nil {
		return err
	}
	return c.locked(func() error {
		var err error
		for _, suspect := range suspects {
			id, known := serverID(suspect)
			exists := slices.ContainsFunc(servers, func(s hetznerServer) bool { return s.ID == id || !known && s.Name == suspect.Name })
			if node := get[*corev1.Node](c.store, nodes, "", suspect.Name); !exists && node != nil && node.UID == suspect.UID && !isReady(node) {
				err = errors.Join(err, c.store.remove(nodes, node))
			}
		}
		return err
	})
}
