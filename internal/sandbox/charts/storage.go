package charts

import (
	"errors"
	"fmt"
	"slices"
)

const cephDefaults = "{configMapName: ceph-csi-config, cephConfConfigMapName: ceph-config, kmsConfigMapName: ceph-csi-encryption-kms-config}"

type longhornValues struct {
	Global, LonghornManager Placement
	DefaultSettings         struct{ DeletingConfirmationFlag scalar }
}

func (r Release) longhornWorkloads() []Workload {
	v := read[longhornValues](r)
	if len(v.LonghornManager.Tolerations) == 0 {
		v.LonghornManager.Tolerations = v.Global.Tolerations
	}
	image := "docker.io/longhornio/longhorn-manager:v" + r.Version
	return []Workload{
		{Name: "longhorn-manager", Image: image, Daemon: true, Agent: true, Placement: v.LonghornManager},
		{Name: "longhorn-driver-deployer", Image: image, Placement: v.Global},
	}
}

// checkLonghornHost is stricter than the real manager, which needs only iscsiadm to start, and the rest for its volumes.
func checkLonghornHost(m Machine) error {
	var problems []error
	for _, names := range [][]string{{"open-iscsi", "iscsi-initiator-utils"}, {"nfs-common", "nfs-utils"}, {"cryptsetup"}, {"dmsetup", "device-mapper"}} {
		if !slices.ContainsFunc(names, m.HasPackage) {
			problems = append(problems, fmt.Errorf("please make sure that %s is installed on the host", names[0]))
		}
	}
	if !m.UnitActive("iscsid.service") {
		problems = append(problems, errors.New("iscsid is not running"))
	}
	return errors.Join(append(problems, needModule(m, "iscsi_tcp"), needModule(m, "dm_crypt"))...)
}

func needModule(m Machine, name string) error {
	if !m.ModuleLoaded(name) {
		return fmt.Errorf("the kernel module %s is not loaded", name)
	}
	return nil
}

// CheckUninstall is the release's pre-delete hook.
func (r Release) CheckUninstall() error {
	if r.Chart == LonghornChart && read[longhornValues](r).DefaultSettings.DeletingConfirmationFlag != "true" {
		return errors.New("job longhorn-uninstall failed: cannot uninstall Longhorn because deleting-confirmation-flag is set to `false`")
	}
	return nil
}

type cephValues struct {
	FullnameOverride                                       string
	ConfigMapName, CephConfConfigMapName, KMSConfigMapName string
	Provisioner, NodePlugin                                Placement
}

func (r Release) cephWorkloads(release string) []Workload {
	v := read[cephValues](r)
	name, image := r.fullName(release, v.FullnameOverride), "quay.io/cephcsi/cephcsi:v"+r.Version
	return []Workload{
		{Name: name + "-nodeplugin", Image: image, Daemon: true, HostNetwork: true, Agent: true, Placement: v.NodePlugin},
		{Name: name + "-provisioner", Image: image, Placement: v.Provisioner},
	}
}

// checkCephHost is stricter than the real plugin, which brings its own tools and tries to load the module.
func (r Release) checkCephHost(m Machine) error {
	switch {
	case !m.HasPackage("ceph-common"):
		return errors.New("ceph-common is not installed on the host")
	case r.Chart == CephRBDChart:
		return needModule(m, "rbd")
	}
	return needModule(m, "ceph")
}

// cephConfigMaps are those that two releases in one namespace could both claim.
func (r Release) cephConfigMaps() []ConfigMap {
	v := read[cephValues](r)
	return []ConfigMap{{Name: v.ConfigMapName}, {Name: v.CephConfConfigMapName}, {Name: v.KMSConfigMapName}}
}
