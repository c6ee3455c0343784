package kube

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	provisionerAnnotation = "pv.kubernetes.io/provisioned-by"
	localPathProvisioner  = "rancher.io/local-path"
	missingKindPause      = 5 * time.Second
)

var snapshotFiles = schema.GroupVersionResource{Group: "k3s.cattle.io", Version: "v1", Resource: "etcdsnapshotfiles"}

// localVolume returns one entry for each node that may hold the volume's data.
func localVolume(volume *corev1.PersistentVolume) ([]cluster.LocalVolume, bool) {
	spec := volume.Spec
	local := spec.Local != nil || spec.HostPath != nil || volume.Annotations[provisionerAnnotation] == localPathProvisioner
	if !local || spec.NodeAffinity == nil || spec.NodeAffinity.Required == nil {
		return nil, false
	}
	name := volume.Name
	if spec.ClaimRef != nil {
		name = spec.ClaimRef.Namespace + "/" + spec.ClaimRef.Name
	}
	var found []cluster.LocalVolume
	for _, term := range spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, node := range slices.Concat(required(term.MatchExpressions, corev1.LabelHostname), required(term.MatchFields, metav1.ObjectNameField)) {
			found = append(found, cluster.LocalVolume{Node: node, Name: name})
		}
	}
	return found, len(found) > 0
}

// LocalVolumes lists the volumes whose data is on a node's disk.
func (c *Client) LocalVolumes(ctx context.Context) ([]cluster.LocalVolume, error) {
	list, err := c.typed.core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var volumes [][]cluster.LocalVolume
	for i := range list.Items {
		found, _ := localVolume(&list.Items[i])
		volumes = append(volumes, found)
	}
	return sortedVolumes(volumes), nil
}

func required(requirements []corev1.NodeSelectorRequirement, key string) []string {
	var values []string
	for _, r := range requirements {
		if r.Key == key && r.Operator == corev1.NodeSelectorOpIn {
			values = append(values, r.Values...)
		}
	}
	return values
}

func sortedVolumes(volumes [][]cluster.LocalVolume) []cluster.LocalVolume {
	all := slices.Concat(volumes...)
	slices.SortFunc(all, func(a, b cluster.LocalVolume) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(all)
}

type snapshotFile struct {
	Spec struct {
		NodeName string `json:"nodeName"`
		Location string `json:"location"`
	} `json:"spec"`
	Status struct {
		Size         resource.Quantity `json:"size"`
		CreationTime metav1.Time       `json:"creationTime"`
		ReadyToUse   bool              `json:"readyToUse"`
	} `json:"status"`
}

func localSnapshot(object *unstructured.Unstructured) (cluster.Snapshot, bool) {
	var file snapshotFile
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &file)
	usable := err == nil && file.Status.ReadyToUse && strings.HasPrefix(file.Spec.Location, "file://") && object.GetDeletionTimestamp() == nil
	return cluster.Snapshot{
		File: path.Base(file.Spec.Location), Node: file.Spec.NodeName, Size: file.Status.Size.Value(), TakenAt: file.Status.CreationTime.UTC(),
	}, usable
}

// followSnapshots counts a missing kind as no snapshots, since k3s registers it some time after it starts.
func (c *Client) followSnapshots(ctx context.Context, publish func([]cluster.Snapshot)) error {
	sorted := func(snapshots []cluster.Snapshot) {
		slices.SortFunc(snapshots, func(a, b cluster.Snapshot) int {
			return cmp.Or(a.TakenAt.Compare(b.TakenAt), cmp.Compare(a.Node, b.Node), cmp.Compare(a.File, b.File))
		})
		publish(snapshots)
	}
	for {
		if err := follow(ctx, c.dynamic.Resource(snapshotFiles), "", localSnapshot, sorted); !apierrors.IsNotFound(err) {
			return err
		}
		publish([]cluster.Snapshot{})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(missingKindPause):
		}
	}
}
