package kube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	probeEvery    = 20 * time.Second
	discoverEvery = 30 * time.Second
	listTimeout   = 30 * time.Second
	// relistPause keeps a server that ends each watch at once from being flooded.
	relistPause = time.Second
)

// Watch reports the cluster's state once it is complete and after each change,
// until the context ends or the API fails.
func (c *Client) Watch(ctx context.Context, report func(cluster.KubeState)) error {
	group, ctx := errgroup.WithContext(ctx)
	v := &view{report: report}
	own := managedByLabel + "=" + manager

	group.Go(func() error { return follow(ctx, c.typed.core.Nodes(), "", summariseNode, part(v, &v.nodes)) })
	c.followHelm(ctx, group, v)
	group.Go(func() error {
		return follow(ctx, c.typed.core.Services(metav1.NamespaceAll), "", balancedService, part(v, &v.serviceUIDs))
	})
	group.Go(func() error {
		return follow(ctx, c.typed.core.PersistentVolumes(), "", localVolume, part(v, &v.volumes))
	})
	group.Go(func() error { return c.followSnapshots(ctx, part(v, &v.snapshots)) })
	group.Go(func() error {
		return follow(ctx, c.typed.core.Secrets(systemNamespace), own, tokenInSecret, part(v, &v.secretTokens))
	})
	group.Go(func() error {
		return follow(ctx, c.typed.core.Pods(systemNamespace), "", summariseSystemPod, whenChanged(part(v, &v.systemPods)))
	})
	rbac := c.typed.rbac
	group.Go(func() error { return follow(ctx, rbac.ClusterRoles(), own, summariseRole, part(v, &v.roles)) })
	group.Go(func() error {
		return follow(ctx, rbac.ClusterRoleBindings(), own, wideBinding, part(v, &v.wideBindings))
	})
	group.Go(func() error {
		return follow(ctx, rbac.RoleBindings(metav1.NamespaceAll), own, localBinding, part(v, &v.localBindings))
	})
	group.Go(func() error {
		return follow(ctx, c.typed.core.Namespaces(), "", guardedNamespace, part(v, &v.guarded))
	})
	admission := c.typed.admission
	group.Go(func() error {
		return follow(ctx, admission.ValidatingAdmissionPolicies(), own, intactPolicy, part(v, &v.policies))
	})
	group.Go(func() error {
		return follow(ctx, admission.ValidatingAdmissionPolicyBindings(), own, intactPolicyBinding, part(v, &v.policyBindings))
	})
	group.Go(func() error { return c.followResources(ctx, part(v, &v.readable)) })
	group.Go(func() error { return c.probe(ctx) })
	return group.Wait()
}

// followResources notices new kinds of resource, for which discovery has no watch.
func (c *Client) followResources(ctx context.Context, publish func([]rbacv1.PolicyRule)) error {
	for {
		rules, err := c.readableRules(ctx)
		if err != nil {
			return err
		}
		if before := c.readable.Swap(&rules); before == nil || !equality.Semantic.DeepEqual(*before, rules) {
			publish(rules)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(discoverEvery):
		}
	}
}

// probe notices an API that has lost its quorum, whose watches only fall silent.
func (c *Client) probe(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probeEvery):
		}
		if err := c.Ready(ctx); err != nil {
			return err
		}
	}
}

// view puts the state together from its watches. A part is nil until it has been listed.
type view struct {
	mu             sync.Mutex
	report         func(cluster.KubeState)
	nodes          []cluster.KubeNode
	helm           helmView
	serviceUIDs    []string
	volumes        [][]cluster.LocalVolume
	snapshots      []cluster.Snapshot
	secretTokens   []cluster.HeldToken
	systemPods     []systemPod
	roles          []role
	wideBindings   []binding
	localBindings  []binding
	guarded        []string
	policies       []string
	policyBindings []string
	readable       []rbacv1.PolicyRule
}

func part[T any](v *view, field *[]T) func([]T) {
	return func(items []T) {
		v.mu.Lock()
		defer v.mu.Unlock()
		*field = items
		if v.nodes == nil || !v.helm.listed() || v.serviceUIDs == nil ||
			v.roles == nil || v.wideBindings == nil || v.localBindings == nil || v.guarded == nil || v.readable == nil ||
			v.policies == nil || v.policyBindings == nil || v.volumes == nil || v.snapshots == nil || v.secretTokens == nil || v.systemPods == nil {
			return
		}
		v.report(cluster.KubeState{
			Known: true, Nodes: v.nodes, Charts: v.helm.states(), Releases: v.helm.releases(), ServiceUIDs: v.serviceUIDs, Grantees: grantees(v.wideBindings),
			RolesKept:  rolesKept(v.roles, v.wideBindings, v.readable) && policyKept(v.policies, v.policyBindings),
			Namespaces: memberNamespaces(v.localBindings, v.guarded), LocalVolumes: sortedVolumes(v.volumes), Snapshots: v.snapshots,
			Tokens: slices.Concat(v.secretTokens, podTokens(v.systemPods)), FailedPulls: failedPulls(v.systemPods),
		})
	}
}

type listWatcher[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// follow keeps a summary of the objects that summarise accepts. Unlike an
// informer, it holds no whole objects and gives up at once when the API is lost.
func follow[List runtime.Object, Object metav1.Object, Summary any](
	ctx context.Context, source listWatcher[List], selector string, summarise func(Object) (Summary, bool), publish func([]Summary),
) error {
	for {
		summaries := map[types.UID]Summary{}
		take := func(item runtime.Object, deleted bool) {
			if object, ok := item.(Object); ok {
				delete(summaries, object.GetUID())
				if summary, wanted := summarise(object); wanted && !deleted {
					summaries[object.GetUID()] = summary
				}
			}
		}
		flush := func() {
			sorted := make([]Summary, 0, len(summaries))
			for _, uid := range slices.Sorted(maps.Keys(summaries)) {
				sorted = append(sorted, summaries[uid])
			}
			publish(sorted)
		}
		if err := listThenWatch(ctx, source, selector, take, flush); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(relistPause):
		}
	}
}

// listThenWatch returns nil when the watch has ended in an ordinary way.
func listThenWatch[List runtime.Object](ctx context.Context, source listWatcher[List], selector string, take func(runtime.Object, bool), flush func()) error {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	list, err := source.List(listCtx, metav1.ListOptions{LabelSelector: selector})
	cancel()
	if err != nil {
		return err
	}
	if err := meta.EachListItem(list, func(item runtime.Object) error { take(item, false); return nil }); err != nil {
		return err
	}
	flush()
	version, err := meta.NewAccessor().ResourceVersion(list)
	if err != nil {
		return err
	}
	watcher, err := source.Watch(ctx, metav1.ListOptions{LabelSelector: selector, ResourceVersion: version})
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return nil // If the fault lasts, the next list reports it.
		}
		take(event.Object, event.Type == watch.Deleted)
		flush()
	}
	return nil
}

func balancedService(service *corev1.Service) (string, bool) {
	return string(service.UID), service.Spec.Type == corev1.ServiceTypeLoadBalancer
}

func summariseRole(r *rbacv1.ClusterRole) (role, bool) { return role{r.Name, r.Rules}, true }

func wideBinding(b *rbacv1.ClusterRoleBinding) (binding, bool) {
	return summariseBinding(b, b.RoleRef, b.Subjects)
}

func localBinding(b *rbacv1.RoleBinding) (binding, bool) {
	return summariseBinding(b, b.RoleRef, b.Subjects)
}
