package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	csiDriver     = "csi.hetzner.cloud"
	locationLabel = csiDriver + "/location"
	// attachedAnnotation names a volume's node, in place of a VolumeAttachment.
	attachedAnnotation = "sandbox.invalid/attached-to"
	minVolumeSize      = 10
	gibibyte           = 1 << 30
)

// csiSession is a CSI controller that has started.
type csiSession struct {
	*hetznerClient
	driver charts.CSIDriver
}

type hetznerVolume struct {
	ID       int64       `json:"id"`
	Server   int64       `json:"server"` // zero while detached
	Location hetznerName `json:"location"`
}

type volumeRequest struct {
	Name     string            `json:"name"`
	Size     int64             `json:"size"`
	Location string            `json:"location"`
	Labels   map[string]string `json:"labels"`
}

func (v *hetznerVolume) path() string { return fmt.Sprintf("/volumes/%d", v.ID) }

// volumeWork is what the driver has to do about one claim or volume.
type volumeWork struct {
	subject object
	run     func(context.Context) error
}

// tendVolumes is the controller of Hetzner's CSI driver.
func (c *Cluster) tendVolumes(ctx context.Context, pace *pacer) error {
	var session *csiSession
	var due []volumeWork
	err := c.locked(func() error {
		err := c.startCSI(pace)
		if session = c.csi; session != nil {
			due = append(session.claimWork(pace), session.volumeWork(pace)...)
		}
		return err
	})
	for _, work := range due {
		outcome := work.run(ctx)
		pace.finish(work.subject.GetUID(), outcome)
		err = errors.Join(err, c.logFailure(session.pod, work.subject, outcome))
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

// labelLocations is what the driver's pod on each node does when it starts.
func (c *Cluster) labelLocations() error {
	var err error
	for _, obj := range c.store.objects[pods] {
		pod := as[*corev1.Pod](obj)
		if pod.Labels[componentLabel] != csiNodeDaemon || !podReady(pod) {
			continue
		}
		node, location := get[*corev1.Node](c.store, nodes, "", pod.Spec.NodeName), c.hardware[pod.Spec.NodeName].Location
		if node != nil && location != "" && node.Labels[locationLabel] != location {
			err = errors.Join(err, edit(c.store, nodes, node, func(node *corev1.Node) {
				metav1.SetMetaDataLabel(&node.ObjectMeta, locationLabel, location)
			}))
		}
	}
	return err
}

func (s *csiSession) claimWork(pace *pacer) []volumeWork {
	var due []volumeWork
	for _, claim := range list[*corev1.PersistentVolumeClaim](s.cluster.store, claims) {
		class, ours := s.driver.Class(claim.Spec.StorageClassName)
		node := get[*corev1.Node](s.cluster.store, nodes, "", claim.Annotations[selectedNodeAnnotation])
		if !ours || claim.Spec.StorageClassName == nil || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil || node == nil {
			continue
		}
		if location := node.Labels[locationLabel]; location != "" && pace.due(claim.UID, "", 0) {
			due = append(due, volumeWork{claim, func(ctx context.Context) error { return s.provision(ctx, claim, class, location) }})
		}
	}
	return due
}

func (s *csiSession) volumeWork(pace *pacer) []volumeWork {
	var due []volumeWork
	for _, volume := range list[*corev1.PersistentVolume](s.cluster.store, volumes) {
		if volume.Spec.CSI == nil || volume.Spec.CSI.Driver != csiDriver {
			continue
		}
		attached, host := volume.Annotations[attachedAnnotation], s.cluster.hostOf(volume)
		switch {
		case attached != host && pace.due(volume.UID, attached+">"+host, 0):
			due = append(due, volumeWork{volume, func(ctx context.Context) error { return s.move(ctx, volume, host) }})
		case attached == host && doomed(volume) && pace.due(volume.UID, "delete", 0):
			due = append(due, volumeWork{volume, func(ctx context.Context) error { return s.destroy(ctx, volume) }})
		}
	}
	return due
}

// hostOf names the node that a volume belongs on, if any. It stays on one for as long as a pod there has it.
func (c *Cluster) hostOf(volume *corev1.PersistentVolume) string {
	ref, attached := volume.Spec.ClaimRef, volume.Annotations[attachedAnnotation]
	if ref == nil || volume.Status.Phase != corev1.VolumeBound {
		return ""
	}
	users := slices.DeleteFunc(c.usersOf(ref.Namespace, ref.Name), finished)
	switch {
	case slices.ContainsFunc(users, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == attached }):
		return attached
	case len(users) > 0:
		return users[0].Spec.NodeName
	}
	return ""
}

func (s *csiSession) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim, class charts.StorageClass, location string) error {
	name := volumeName(claim)
	size := max(minVolumeSize, (claim.Spec.Resources.Requests.Storage().Value()+gibibyte-1)/gibibyte)
	made, err := findOne[hetznerVolume](ctx, s.hetznerClient, "volumes", "name", name)
	if err == nil && made == nil {
		request := volumeRequest{name, size, location, s.driver.VolumeLabels(claim.Namespace, claim.Name, name)}
		if err = s.act(ctx, http.MethodPost, "/volumes", request); err == nil {
			made, err = findOne[hetznerVolume](ctx, s.hetznerClient, "volumes", "name", name)
		}
	}
	if err != nil || made == nil {
		return cmp.Or(err, errors.New("the volume has disappeared"))
	}
	volume := provisionedVolume(claim, csiDriver, locationLabel, made.Location.Name)
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: strconv.FormatInt(made.ID, 10), FSType: "ext4"}
	volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size*gibibyte, resource.BinarySI)}
	volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimPolicy(class.ReclaimPolicy)
	return s.cluster.locked(func() error { return s.cluster.store.save(volumes, volume) })
}

// backing gives the cloud's volume, or nil if it is gone.
func (s *csiSession) backing(ctx context.Context, volume *corev1.PersistentVolume) (*hetznerVolume, error) {
	var answer struct {
		Volume *hetznerVolume `json:"volume"`
	}
	err := s.call(ctx, http.MethodGet, "/volumes/"+volume.Spec.CSI.VolumeHandle, nil, &answer)
	if refused, ok := errors.AsType[*hetznerError](err); ok && refused.Code == "not_found" {
		return nil, nil
	}
	return answer.Volume, err
}

// move detaches a volume, and attaches it to a node's server if host names one.
func (s *csiSession) move(ctx context.Context, volume *corev1.PersistentVolume, host string) error {
	backing, err := s.backing(ctx, volume)
	if err == nil && backing != nil && backing.Server != 0 {
		err = s.act(ctx, http.MethodPost, backing.path()+"/actions/detach", nil)
	}
	if err == nil && host != "" {
		err = s.attach(ctx, backing, host)
	}
	if err != nil {
		return err
	}
	return s.cluster.locked(func() error {
		return edit(s.cluster.store, volumes, volume, func(volume *corev1.PersistentVolume) {
			metav1.SetMetaDataAnnotation(&volume.ObjectMeta, attachedAnnotation, host)
		})
	})
}

func (s *csiSession) attach(ctx context.Context, backing *hetznerVolume, host string) error {
	if backing == nil {
		return errors.New("volume not found")
	}
	server, err := findOne[hetznerServer](ctx, s.hetznerClient, "servers", "name", host)
	if err != nil || server == nil {
		return cmp.Or(err, fmt.Errorf("server %s not found", host))
	}
	return s.act(ctx, http.MethodPost, backing.path()+"/actions/attach", map[string]int64{"server": server.ID})
}

func (s *csiSession) destroy(ctx context.Context, volume *corev1.PersistentVolume) error {
	backing, err := s.backing(ctx, volume)
	if err == nil && backing != nil && backing.Server != 0 {
		err = s.act(ctx, http.MethodPost, backing.path()+"/actions/detach", nil)
	}
	if err == nil && backing != nil {
		err = s.call(ctx, http.MethodDelete, backing.path(), nil, nil)
	}
	if err != nil {
		return err
	}
	return s.cluster.locked(func() error {
		if current := get[*corev1.PersistentVolume](s.cluster.store, volumes, "", volume.Name); current != nil {
			return s.cluster.store.remove(volumes, current)
		}
		return nil
	})
}
