package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func TestANodeThatIsBeingDeletedIsStillSeen(t *testing.T) {
	r := newRig(t, fast)
	state := r.watch()
	r.register(kubeapi.Kubelet{Name: "a", BootID: "boot-1"})
	r.meddle("a", `{"metadata":{"finalizers":["example.com/forever"]}}`)
	require.NoError(t, r.RemoveNode(r.ctx, "a"))
	require.NoError(t, r.Hold(r.ctx, "a"))
	r.eventually(func(t *assert.CollectT) {
		require.Len(t, state().Nodes, 1)
		node := state().Nodes[0]
		assert.True(t, node.Held)
		assert.Equal(t, "boot-1", node.BootID)
	})
}

func TestLocalVolumesAreListedForEachNodeThatTheyName(t *testing.T) {
	r := newRig(t, fast, "a")
	on := func(key string, operator corev1.NodeSelectorOperator, values ...string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}
	}
	local := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}}
	for name, c := range map[string]struct {
		source corev1.PersistentVolumeSource
		term   corev1.NodeSelectorTerm
		claim  *corev1.ObjectReference
	}{
		"claimed": {local, corev1.NodeSelectorTerm{MatchExpressions: on(corev1.LabelHostname, "In", "b", "a")}, &corev1.ObjectReference{Namespace: "shop", Name: "db"}},
		"by-name": {corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}, corev1.NodeSelectorTerm{MatchFields: on("metadata.name", "In", "a")}, nil},
		"not-in":  {local, corev1.NodeSelectorTerm{MatchExpressions: on(corev1.LabelHostname, "NotIn", "a")}, nil},
		"remote":  {corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nfs", Path: "/"}}, corev1.NodeSelectorTerm{MatchExpressions: on(corev1.LabelHostname, "In", "a")}, nil},
	} {
		must(r.typed.core.PersistentVolumes().Create(r.ctx, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PersistentVolumeSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Capacity: corev1.ResourceList{"storage": resource.MustParse("1Gi")},
				PersistentVolumeSource: c.source, ClaimRef: c.claim,
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{c.term}}},
			},
		}, metav1.CreateOptions{}))(t)
	}
	state := r.watch()
	r.eventually(func(t *assert.CollectT) {
		assert.Equal(t, []cluster.LocalVolume{{Node: "a", Name: "by-name"}, {Node: "a", Name: "shop/db"}, {Node: "b", Name: "shop/db"}}, state().LocalVolumes)
	})
}

func TestUsableSnapshotsAreListedOnceTheirKindExists(t *testing.T) {
	r, noon := newRig(t, fast, "a"), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, snapshot := range []kubeapi.Snapshot{
		{Node: "a", Path: "/snapshots/later", Size: 3 << 20, Created: noon.Add(time.Hour)},
		{Node: "a", Path: "/snapshots/sooner", Size: 2000, Created: noon},
		{Node: "a", Path: "/snapshots/failed", Created: noon, Failure: "no space left on device"},
	} {
		require.NoError(t, r.api.AddSnapshot(snapshot))
	}
	r.noSnapshotKind.Store(true)
	state := r.watch()
	r.eventually(func(t *assert.CollectT) { assert.True(t, state().Known) })
	assert.Empty(t, state().Snapshots)

	r.noSnapshotKind.Store(false)
	r.eventually(func(t *assert.CollectT) {
		assert.Equal(t, []cluster.Snapshot{
			{File: "sooner", Node: "a", Size: 2000, TakenAt: noon}, {File: "later", Node: "a", Size: 3 << 20, TakenAt: noon.Add(time.Hour)},
		}, state().Snapshots)
	})
}
