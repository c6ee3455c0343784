package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	// With no PersistentVolumes here, the claim holds the volume's finalizer.
	volumeFinalizer        = "external-provisioner.volume.kubernetes.io/finalizer"
	selectedNodeAnnotation = "volume.kubernetes.io/selected-node"
	minVolumeSize          = 10
	gibibyte               = 1 << 30
)

// csiSession is a CSI controller that has started.
type csiSession struct {
	*hetznerClient
	driver charts.CSIDriver
}

type hetznerVolume struct {
	ID     int64 `json:"id"`
	Server int64 `json:"server"` // zero while detached
}

type volumeRequest struct {
	Name     string            `json:"name"`
	Size     int64             `json:"size"`
	Location string            `json:"location"`
	Labels   map[string]string `json:"labels"`
}

func (v *hetznerVolume) path() string { return fmt.Sprintf("/volumes/%d", v.ID) }

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

// tendVolumes is Hetzner's CSI driver. It treats every claim as if a pod used it.
func (c *Cluster) tendVolumes(ctx context.Context, pace *pacer) error {
	var session *csiSession
	var all []*corev1.PersistentVolumeClaim
	var hosts []string
	err := c.locked(func() error {
		err := c.startCSI(pace)
		session, all, hosts = c.csi, list[*corev1.PersistentVolumeClaim](c.store, claims), c.volumeHosts()
		return err
	})
	if err != nil || session == nil {
		return err
	}
	for _, claim := range all {
		class, ours := session.driver.Class(claim.Spec.StorageClassName)
		deleted := claim.DeletionTimestamp != nil
		var outcome error
		switch {
		case deleted && slices.Contains(claim.Finalizers, volumeFinalizer) && pace.due(claim.UID, "delete", 0):
			outcome = session.release(ctx, claim, class)
		case !deleted && ours && claim.Spec.VolumeName == "" && len(hosts) > 0 && pace.due(claim.UID, "provision", 0):
			outcome = session.provision(ctx, claim, class, hosts)
		default:
			continue
		}
		pace.finish(claim.UID, outcome)
		err = errors.Join(err, c.logFailure(session.pod, claim, outcome))
	}
	return err
}

func (c *Cluster) startCSI(pace *pacer) error {
	pod, release := c.controllerPod(charts.CSIChart)
	if pod != nil && c.csi != nil && c.csi.pod.UID == pod.UID {
		return nil
	}
	c.csi = nil
	if pod == nil {
		return nil
	}
	driver, outcome := release.CSIDriver(c.store.secretsIn(pod.Namespace))
	if !pace.due(pod.UID, digest(driver), 0) {
		return nil
	}
	outcome = errors.Join(outcome, c.checkEndpoint(driver.Endpoint))
	err := c.recordStart(pod, outcome)
	if outcome == nil && err == nil {
		c.csi = &csiSession{&hetznerClient{c, pod, driver.Token, "csi-driver/" + release.Version}, driver}
	}
	pace.finish(pod.UID, errors.Join(outcome, err))
	return err
}

// volumeHosts names the nodes that an ordinary pod could run on, workers first.
func (c *Cluster) volumeHosts() []string {
	var workers, servers []string
	fit, _ := c.schedule(charts.Placement{})
	for _, node := range fit {
		if _, server := node.Labels[controlPlaneLabel]; server {
			servers = append(servers, node.Name)
		} else {
			workers = append(workers, node.Name)
		}
	}
	return append(workers, servers...)
}

func (s *csiSession) editClaim(claim *corev1.PersistentVolumeClaim, mutate func(*corev1.PersistentVolumeClaim)) error {
	return s.cluster.locked(func() error { return edit(s.cluster.store, claims, claim, mutate) })
}

func (s *csiSession) volumeOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*hetznerVolume, error) {
	return findOne[hetznerVolume](ctx, s.hetznerClient, "volumes", "name", volumeName(claim))
}

func (s *csiSession) provision(
	ctx context.Context, claim *corev1.PersistentVolumeClaim, class charts.StorageClass, hosts []string,
) error {
	host, exists := claim.Annotations[selectedNodeAnnotation], false
	if !slices.Contains(hosts, host) {
		host = hosts[0]
	}
	if err := s.editClaim(claim, func(claim *corev1.PersistentVolumeClaim) {
		exists, claim.Spec.StorageClassName = true, &class.Name
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, selectedNodeAnnotation, host)
		setFinalizer(claim, volumeFinalizer, true)
	}); err != nil || !exists {
		return err
	}
	size := max(minVolumeSize, (claim.Spec.Resources.Requests.Storage().Value()+gibibyte-1)/gibibyte)
	if err := s.provideVolume(ctx, claim, host, size); err != nil {
		return err
	}
	return s.editClaim(claim, func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.VolumeName = volumeName(claim)
		claim.Status = corev1.PersistentVolumeClaimStatus{
			Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes,
			Capacity: corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size*gibibyte, resource.BinarySI)},
		}
	})
}

// provideVolume makes the claim's volume, if need be, and attaches it to a node's server.
func (s *csiSession) provideVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, host string, size int64) error {
	server, err := findOne[hetznerServer](ctx, s.hetznerClient, "servers", "name", host)
	if err != nil || server == nil {
		return cmp.Or(err, fmt.Errorf("server %s not found", host))
	}
	volume, err := s.volumeOf(ctx, claim)
	if err == nil && volume == nil {
		name := volumeName(claim)
		request := volumeRequest{name, size, server.Location.Name, s.driver.VolumeLabels(claim.Namespace, claim.Name, name)}
		if err = s.act(ctx, http.MethodPost, "/volumes", request); err == nil {
			volume, err = s.volumeOf(ctx, claim)
		}
	}
	if err != nil || volume == nil {
		return cmp.Or(err, errors.New("the volume has disappeared"))
	}
	if volume.Server != 0 {
		return nil
	}
	return s.act(ctx, http.MethodPost, volume.path()+"/actions/attach", map[string]int64{"server": server.ID})
}

// release detaches a deleted claim's volume, and deletes it if its class says so.
func (s *csiSession) release(ctx context.Context, claim *corev1.PersistentVolumeClaim, class charts.StorageClass) error {
	volume, err := s.volumeOf(ctx, claim)
	if err == nil && volume != nil && volume.Server != 0 {
		err = s.act(ctx, http.MethodPost, volume.path()+"/actions/detach", nil)
	}
	if err == nil && volume != nil && class.ReclaimPolicy == string(corev1.PersistentVolumeReclaimDelete) {
		err = s.call(ctx, http.MethodDelete, volume.path(), nil, nil)
	}
	if err != nil {
		return err
	}
	return s.editClaim(claim, func(claim *corev1.PersistentVolumeClaim) { setFinalizer(claim, volumeFinalizer, false) })
}
