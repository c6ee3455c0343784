package kubeapi

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	claimProtection         = "kubernetes.io/pvc-protection"
	volumeProtection        = "kubernetes.io/pv-protection"
	selectedNodeAnnotation  = "volume.kubernetes.io/selected-node"
	provisionerAnnotation   = "pv.kubernetes.io/provisioned-by"
	localPathNodeAnnotation = "local.path.provisioner/selected-node"
	localPathClass          = "local-path"
	localPathProvisioner    = "rancher.io/local-path"
	localPathDeployment     = "local-path-provisioner"
)

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func claimNames(pod *corev1.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}

// usersOf gives the pods that have a claim on some node.
func (c *Cluster) usersOf(namespace, claim string) []*corev1.Pod {
	return slices.DeleteFunc(list[*corev1.Pod](c.store, pods), func(pod *corev1.Pod) bool {
		return pod.Namespace != namespace || pod.Spec.NodeName == "" || !slices.Contains(claimNames(pod), claim)
	})
}

// provisioned says whether a class makes volumes. Both kinds that do wait for a claim's first pod.
func (c *Cluster) provisioned(class *string) bool {
	if class != nil && c.csi != nil {
		if _, ours := c.csi.driver.Class(class); ours {
			return true
		}
	}
	return ptr.Deref(class, "") == localPathClass && c.hasLocalStorage()
}

func (c *Cluster) hasLocalStorage() bool { return !slices.Contains(c.config.Disabled, "local-storage") }

// defaultClass is the newest of the default classes, or nil.
func (c *Cluster) defaultClass() *string {
	if c.csi != nil {
		if class, ok := c.csi.driver.Class(nil); ok {
			return &class.Name
		}
	}
	if c.hasLocalStorage() {
		return new(localPathClass)
	}
	return nil
}

// volumesOf gives the volumes of a pod's bound claims, or says why no node can take the pod.
func (c *Cluster) volumesOf(pod *corev1.Pod) (found []*corev1.PersistentVolume, missing string) {
	for _, name := range claimNames(pod) {
		claim := get[*corev1.PersistentVolumeClaim](c.store, claims, pod.Namespace, name)
		switch {
		case claim == nil || claim.DeletionTimestamp != nil:
			return nil, fmt.Sprintf("persistentvolumeclaim %q not found", name)
		case claim.Status.Phase == corev1.ClaimBound:
			volume := get[*corev1.PersistentVolume](c.store, volumes, "", claim.Spec.VolumeName)
			if volume == nil {
				return nil, fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
			}
			found = append(found, volume)
		case !c.provisioned(claim.Spec.StorageClassName):
			return nil, "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	return found, ""
}

// selectNodeForClaims tells provisioners where a pod is to run, until all its claims are bound.
func (c *Cluster) selectNodeForClaims(pod *corev1.Pod, fit []string, best string) (bound bool, err error) {
	bound = true
	for _, name := range claimNames(pod) {
		claim := get[*corev1.PersistentVolumeClaim](c.store, claims, pod.Namespace, name)
		if claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		bound = false
		if !slices.Contains(fit, claim.Annotations[selectedNodeAnnotation]) {
			err = errors.Join(err, edit(c.store, claims, claim, func(claim *corev1.PersistentVolumeClaim) {
				metav1.SetMetaDataAnnotation(&claim.ObjectMeta, selectedNodeAnnotation, best)
			}))
		}
	}
	return bound, err
}

// mounted says whether a pod's node has all its volumes.
func (c *Cluster) mounted(pod *corev1.Pod) bool {
	needed, missing := c.volumesOf(pod)
	node := get[*corev1.Node](c.store, nodes, "", pod.Spec.NodeName)
	return missing == "" && len(needed) == len(claimNames(pod)) && !slices.ContainsFunc(needed, func(volume *corev1.PersistentVolume) bool {
		return !reaches(node, volume) || volume.Spec.CSI != nil && volume.Annotations[attachedAnnotation] != node.Name
	})
}

// tendClaims binds and releases volumes, and is k3s's local-path provisioner.
func (c *Cluster) tendClaims() error {
	var err error
	for _, claim := range list[*corev1.PersistentVolumeClaim](c.store, claims) {
		err = errors.Join(err, c.tendClaim(claim))
	}
	for _, volume := range list[*corev1.PersistentVolume](c.store, volumes) {
		err = errors.Join(err, c.tendVolume(volume))
	}
	return err
}

func (c *Cluster) tendClaim(claim *corev1.PersistentVolumeClaim) error {
	if claim.DeletionTimestamp != nil {
		inUse := len(c.usersOf(claim.Namespace, claim.Name)) > 0
		return edit(c.store, claims, claim, func(claim *corev1.PersistentVolumeClaim) { setFinalizer(claim, claimProtection, inUse) })
	}
	if claim.Status.Phase == corev1.ClaimBound {
		return nil
	}
	if class := c.defaultClass(); claim.Spec.StorageClassName == nil && class != nil {
		return edit(c.store, claims, claim, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.StorageClassName = class })
	}
	for _, volume := range list[*corev1.PersistentVolume](c.store, volumes) {
		if suits(volume, claim) {
			return c.bind(volume, claim)
		}
	}
	host := claim.Annotations[selectedNodeAnnotation]
	if ptr.Deref(claim.Spec.StorageClassName, "") != localPathClass || !c.usable(host) || c.runningPod(metav1.NamespaceSystem, localPathDeployment) == nil {
		return nil
	}
	volume := provisionedVolume(claim, localPathProvisioner, corev1.LabelHostname, host)
	volume.Spec.Local = &corev1.LocalVolumeSource{Path: fmt.Sprintf("/var/lib/rancher/k3s/storage/%s_%s_%s", volume.Name, claim.Namespace, claim.Name)}
	volume.Annotations[localPathNodeAnnotation] = host
	if folders := c.folders[host]; folders != nil {
		if err := folders.Make(volume.Spec.Local.Path); err != nil {
			return err
		}
	}
	return c.store.save(volumes, volume)
}

// removeLocalVolume leaves the folder behind on a node that cannot be asked.
func (c *Cluster) removeLocalVolume(volume *corev1.PersistentVolume) error {
	host := volume.Annotations[localPathNodeAnnotation]
	if folders := c.folders[host]; folders != nil && c.usable(host) && volume.Spec.Local != nil {
		if err := folders.Remove(volume.Spec.Local.Path); err != nil {
			return err
		}
	}
	return c.store.remove(volumes, volume)
}

func suits(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := volume.Spec.ClaimRef
	switch {
	case volume.DeletionTimestamp != nil || claim.Spec.VolumeName != "" && claim.Spec.VolumeName != volume.Name:
		return false
	case ref != nil:
		return ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
	}
	return volume.Spec.StorageClassName == ptr.Deref(claim.Spec.StorageClassName, "") &&
		volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 &&
		!slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
			return !slices.Contains(volume.Spec.AccessModes, mode)
		})
}

func referenceTo(claim *corev1.PersistentVolumeClaim) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: core.Version, Kind: claims.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}

func (c *Cluster) bind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	if err := edit(c.store, volumes, volume, func(volume *corev1.PersistentVolume) {
		volume.Spec.ClaimRef, volume.Status.Phase = referenceTo(claim), corev1.VolumeBound
	}); err != nil {
		return err
	}
	return edit(c.store, claims, claim, func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.VolumeName = volume.Name
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity}
	})
}

// provisionedVolume has no source yet. Only nodes with the label can reach it.
func provisionedVolume(claim *corev1.PersistentVolumeClaim, provisioner, label, value string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim), Annotations: map[string]string{provisionerAnnotation: provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef: referenceTo(claim), StorageClassName: *claim.Spec.StorageClassName, AccessModes: claim.Spec.AccessModes,
			Capacity: claim.Spec.Resources.Requests, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
			}}}},
		},
	}
}

func (c *Cluster) tendVolume(volume *corev1.PersistentVolume) error {
	phase := corev1.VolumeAvailable
	if ref := volume.Spec.ClaimRef; ref != nil && ref.UID != "" {
		phase = corev1.VolumeReleased
		if claim := get[*corev1.PersistentVolumeClaim](c.store, claims, ref.Namespace, ref.Name); claim != nil && claim.UID == ref.UID {
			phase = corev1.VolumeBound
		}
	}
	switch {
	case phase != volume.Status.Phase:
		return edit(c.store, volumes, volume, func(volume *corev1.PersistentVolume) { volume.Status.Phase = phase })
	case volume.DeletionTimestamp != nil && phase != corev1.VolumeBound:
		return edit(c.store, volumes, volume, func(volume *corev1.PersistentVolume) { setFinalizer(volume, volumeProtection, false) })
	case doomed(volume) && volume.Annotations[provisionerAnnotation] == localPathProvisioner:
		return c.removeLocalVolume(volume)
	}
	return nil
}

// doomed says whether a volume's provisioner is to delete it.
func doomed(volume *corev1.PersistentVolume) bool {
	return volume.Status.Phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}
