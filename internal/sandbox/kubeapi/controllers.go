package kubeapi

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	firstBackoff = 10 * time.Second
	maxBackoff   = 5 * time.Minute
)

var errStopped = errors.New("the cluster has no quorum or no live node")

// pass looks at all of a controller's objects once. It runs again after any
// change, when its pacer has something due, and a while after an error.
type pass func(context.Context, *pacer) error

// startControllers gives each controller that waits for the cloud a loop of its own.
func (c *Cluster) startControllers(ctx context.Context) {
	for _, run := range []pass{
		c.tendCluster, c.tendMembers, c.tendWorkloads, c.tendCloudNodes, c.tendLostNodes, c.tendBalancers, c.tendVolumes,
		c.tendAutoscaler, c.tendRoutes, c.tendAgents, c.ingressTender(), c.tendRancher, c.rancherAgentTender(),
	} {
		c.loops.Go(func() { c.loop(ctx, run) })
	}
}

func (c *Cluster) loop(ctx context.Context, run pass) {
	pace := &pacer{scaled: c.scaled, tasks: map[types.UID]*task{}}
	for ctx.Err() == nil {
		c.mu.Lock()
		changed, running := c.store.changed, c.running()
		c.mu.Unlock()

		var wake <-chan time.Time
		if running {
			pace.begin()
			if run(ctx, pace) != nil {
				pace.wakeBy(time.Now().Add(c.scaled(firstBackoff)))
			} else {
				pace.forgetUnseen()
			}
			wake = pace.alarm()
		}
		select {
		case <-changed:
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (c *Cluster) running() bool {
	return c.serving() && slices.Contains(slices.Collect(maps.Values(c.alive)), true)
}

// locked runs a step of a controller, unless controllers have stopped.
func (c *Cluster) locked(step func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running() {
		return errStopped
	}
	return step()
}

// tendCluster is all that Kubernetes and k3s do without a cloud.
func (c *Cluster) tendCluster(_ context.Context, pace *pacer) error {
	return c.locked(func() error {
		return errors.Join(c.tendNodes(pace), c.emptyNamespaces(), c.collectGarbage(), c.tendCharts(pace))
	})
}

func (c *Cluster) emptyNamespaces() error {
	var err error
	for _, namespace := range list[*corev1.Namespace](c.store, namespaces) {
		if namespace.DeletionTimestamp == nil {
			continue
		}
		empty := true
		for _, k := range kinds {
			for at, obj := range c.store.objects[k] {
				if at.namespace == namespace.Name {
					empty, err = false, errors.Join(err, c.store.remove(k, obj))
				}
			}
		}
		if empty && len(namespace.Finalizers) == 0 {
			err = errors.Join(err, c.store.commit(namespaces, namespace, nil))
		}
	}
	return err
}

// collectGarbage deletes the objects whose controlling owner is gone.
func (c *Cluster) collectGarbage() error {
	exists := map[types.UID]bool{}
	for _, k := range kinds {
		for _, obj := range c.store.objects[k] {
			exists[obj.GetUID()] = true
		}
	}
	var err error
	for _, k := range kinds {
		for _, obj := range c.store.objects[k] {
			if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && !exists[owner.UID] {
				err = errors.Join(err, c.store.remove(k, obj))
			}
		}
	}
	return err
}

func ownedBy(k *kind, owner object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, k.GroupVersionKind)}
}

func setFinalizer(obj object, finalizer string, present bool) {
	finalizers := obj.GetFinalizers()
	if !present {
		obj.SetFinalizers(slices.DeleteFunc(finalizers, func(other string) bool { return other == finalizer }))
	} else if !slices.Contains(finalizers, finalizer) {
		obj.SetFinalizers(append(finalizers, finalizer))
	}
}
