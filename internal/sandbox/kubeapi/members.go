package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	etcdLabel       = rolePrefix + "etcd"
	memberFinalizer = "wrangler.cattle.io/managed-etcd-controller"
)

// program is k3s or rke2, each of which puts its own name into its annotations.
type program string

func programOf(version string) program {
	if strings.Contains(version, "+rke2") {
		return "rke2"
	}
	return "k3s"
}

func (p program) etcdKey(name string) string { return "etcd." + string(p) + ".cattle.io/" + name }

func (k Kubelet) describeMember(node *corev1.Node) {
	if k.Member == "" {
		return
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, programOf(k.Version).etcdKey("node-name"), k.Member)
	node.Annotations[programOf(k.Version).etcdKey("node-address")] = k.InternalIP.String()
	if node.DeletionTimestamp == nil {
		setFinalizer(node, memberFinalizer, true)
	}
}

// tendMembers is k3s's controller that removes etcd members on request, and
// before their Nodes go.
func (c *Cluster) tendMembers(context.Context, *pacer) error {
	if c.config.RemoveMember == nil {
		return nil
	}
	var all []*corev1.Node
	err := c.locked(func() error { all = list[*corev1.Node](c.store, nodes); return nil })
	for _, node := range all {
		if _, labelled := node.Labels[etcdLabel]; labelled || slices.Contains(node.Finalizers, memberFinalizer) {
			err = errors.Join(err, c.tendMember(node))
		}
	}
	return err
}

func (c *Cluster) tendMember(node *corev1.Node) error {
	update := func(mutate func(*corev1.Node)) error {
		return c.locked(func() error { return edit(c.store, nodes, node, mutate) })
	}
	_, labelled := node.Labels[etcdLabel]
	name, named := node.Annotations[c.program.etcdKey("node-name")]
	removedName, removed := node.Annotations[c.program.etcdKey("removed-node-name")]
	requested := labelled && strings.EqualFold(node.Annotations[c.program.etcdKey("remove")], "true")
	switch {
	case node.DeletionTimestamp != nil:
		if labelled && (!requested || !removed) {
			if err := c.removeMember(node); err != nil {
				return err
			}
		}
		return update(func(node *corev1.Node) { setFinalizer(node, memberFinalizer, false) })
	case !slices.Contains(node.Finalizers, memberFinalizer):
		return update(func(node *corev1.Node) { setFinalizer(node, memberFinalizer, true) })
	case removed && named && name != removedName: // it has joined again
		return update(func(node *corev1.Node) {
			delete(node.Annotations, c.program.etcdKey("removed-node-name"))
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, c.program.etcdKey("remove"), "false")
		})
	case requested && !removed:
		if err := c.removeMember(node); err != nil {
			return err
		}
		return update(func(node *corev1.Node) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, c.program.etcdKey("removed-node-name"), name)
			delete(node.Annotations, c.program.etcdKey("node-name"))
			delete(node.Annotations, c.program.etcdKey("node-address"))
		})
	}
	return nil
}

func (c *Cluster) removeMember(node *corev1.Node) error {
	name, named := node.Annotations[c.program.etcdKey("node-name")]
	address, addressed := node.Annotations[c.program.etcdKey("node-address")]
	if !named || !addressed {
		return fmt.Errorf("node %s does not name its etcd member and address", node.Name)
	}
	return c.config.RemoveMember(name, address)
}

// FinishReset does what a server does at its first start after a reset: it
// forgets its own node password, and every request to remove a member.
func (c *Cluster) FinishReset(server string) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if secret := c.store.nodePassword(server); secret != nil {
		err = c.store.remove(secrets, secret)
	}
	for _, node := range list[*corev1.Node](c.store, nodes) {
		err = errors.Join(err, edit(c.store, nodes, node, func(node *corev1.Node) {
			delete(node.Annotations, c.program.etcdKey("remove"))
			delete(node.Annotations, c.program.etcdKey("removed-node-name"))
		}))
	}
	return err
}
