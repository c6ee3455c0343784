package kube

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/k3yard/k3yard/internal/cluster"
)

// heldAnnotation tells k3yard's cordon, which it is to undo, from a person's.
const heldAnnotation = cluster.OwnPrefix + "held"

// ErrNoNode means that the cluster has no Node of that name.
var ErrNoNode = errors.New("the node is not registered in Kubernetes")

type cordon struct{ on, marked bool }

func cordonOf(node *corev1.Node) cordon {
	_, marked := node.Annotations[heldAnnotation]
	return cordon{on: node.Spec.Unschedulable, marked: marked}
}

// Hold cordons a node until Release. A node that is cordoned already is left as it is.
func (c *Client) Hold(ctx context.Context, name string) error {
	return ignoreNotFound(c.changeCordon(ctx, name, func(now cordon) cordon {
		if now.on {
			return now
		}
		return cordon{on: true, marked: true}
	}))
}

// Release undoes Hold, and leaves a person's cordon in place.
func (c *Client) Release(ctx context.Context, name string) error {
	return ignoreNotFound(c.changeCordon(ctx, name, func(now cordon) cordon { return cordon{on: now.on && !now.marked} }))
}

// SetCordon cordons or uncordons for a person, so that Release no longer applies. It may return ErrNoNode.
func (c *Client) SetCordon(ctx context.Context, name string, on bool) error {
	err := c.changeCordon(ctx, name, func(cordon) cordon { return cordon{on: on} })
	if apierrors.IsNotFound(err) {
		return ErrNoNode
	}
	return err
}

type cordonPatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
}

// changeCordon decides again whenever somebody else has written to the Node in between.
func (c *Client) changeCordon(ctx context.Context, name string, decide func(cordon) cordon) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		node, err := c.typed.core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		want := decide(cordonOf(node))
		if want == cordonOf(node) {
			return nil
		}
		patch := cordonPatch{Metadata: metadataPatch{ResourceVersion: node.ResourceVersion, Annotations: map[string]*string{heldAnnotation: nil}}}
		patch.Spec.Unschedulable = want.on
		if want.marked {
			patch.Metadata.Annotations[heldAnnotation] = new("true")
		}
		return patchNode(ctx, c, name, patch)
	})
}

func patchNode[Patch cordonPatch | nodePatch | memberPatch](ctx context.Context, c *Client, name string, patch Patch) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.typed.core.Nodes().Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager})
	return err
}
