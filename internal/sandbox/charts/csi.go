package charts

import (
	"errors"
	"fmt"
	"maps"
	"strings"
)

const csiDefaults = `
controller:
  replicaCount: 1
  hcloudToken: {existingSecret: {name: hcloud, key: token}}
storageClasses:
  - {name: hcloud-volumes, defaultStorageClass: true, reclaimPolicy: Delete}
`

// CSIDriver is how Hetzner's CSI driver ends up configured.
type CSIDriver struct {
	Token          string
	Endpoint       string // empty for Hetzner's own
	ExtraLabels    map[string]string
	StorageClasses []StorageClass
}

// StorageClass is one of the classes that the CSI chart makes.
type StorageClass struct {
	Name          string
	Default       bool `json:"defaultStorageClass"`
	ReclaimPolicy string
}

type csiValues struct {
	Controller struct {
		Placement
		ReplicaCount int
		HcloudToken  struct {
			Value          string
			ExistingSecret secretRef
		}
		VolumeExtraLabels map[string]string
		ExtraEnvVars      []envVar
	}
	StorageClasses []StorageClass
}

func (r Release) csiValues() (csiValues, error) {
	var v csiValues
	err := r.Values.decode(&v)
	return v, err
}

func checkCSI(r Release) error {
	v, err := r.csiValues()
	problems := []error{err}
	for _, variable := range v.Controller.ExtraEnvVars {
		problems = append(problems, variable.check(variable.Name))
	}
	for _, class := range v.StorageClasses {
		if class.Name == "" || class.ReclaimPolicy != "Delete" && class.ReclaimPolicy != "Retain" {
			problems = append(problems,
				fmt.Errorf("StorageClass %q is invalid: it needs a name and a reclaimPolicy of Delete or Retain", class.Name))
		}
	}
	return errors.Join(problems...)
}

// CSIDriver starts the release's controller on paper. secrets reads the
// release's namespace. An error is what the pod would crash with.
func (r Release) CSIDriver(secrets Secrets) (CSIDriver, error) {
	v, err := r.csiValues()
	if err != nil {
		return CSIDriver{}, err
	}
	token := envVar{Value: v.Controller.HcloudToken.Value}
	if token.Value == "" {
		token.ValueFrom = &envSource{SecretKeyRef: &v.Controller.HcloudToken.ExistingSecret}
	}
	vars := map[string]envVar{"HCLOUD_TOKEN": token}
	for _, variable := range v.Controller.ExtraEnvVars {
		vars[variable.Name] = variable
	}
	env, err := environment(vars, secrets)
	if err != nil {
		return CSIDriver{}, err
	}
	return CSIDriver{
		Token: env["HCLOUD_TOKEN"], Endpoint: env["HCLOUD_ENDPOINT"],
		ExtraLabels: v.Controller.VolumeExtraLabels, StorageClasses: v.StorageClasses,
	}, nil
}

// Class finds the class that a claim names, or the default one for nil.
func (d CSIDriver) Class(name *string) (StorageClass, bool) {
	for _, class := range d.StorageClasses {
		if name == nil && class.Default || name != nil && *name == class.Name {
			return class, true
		}
	}
	return StorageClass{}, false
}

// VolumeLabels are the labels of the volume that is made for a claim. Like the
// driver, it keeps the end of a value that is too long.
func (d CSIDriver) VolumeLabels(namespace, claim, volume string) map[string]string {
	const maxValue = 63
	labels := map[string]string{"managed-by": "csi-driver"}
	maps.Copy(labels, d.ExtraLabels)
	labels["pvc-namespace"], labels["pvc-name"], labels["pv-name"] = namespace, claim, volume
	for key, value := range labels {
		if len(value) > maxValue {
			labels[key] = strings.TrimLeft(value[len(value)-maxValue:], "-_.")
		}
	}
	return labels
}
