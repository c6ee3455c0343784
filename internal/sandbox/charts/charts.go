// Package charts knows the Helm charts that stand-in controllers can install:
// where they are published, which values they take, and how those values
// configure the program inside. It does no I/O.
//
// It is stricter than Helm in one way: a values key that the chart does not
// have is an error, so that a typo cannot pass unnoticed.
package charts

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The charts that can be installed.
const (
	CloudControllerChart = "hcloud-cloud-controller-manager"
	CSIChart             = "hcloud-csi"
	CertManagerChart     = "cert-manager"
	ReloaderChart        = "reloader"
	HeadlampChart        = "headlamp"
	AutoscalerChart      = "cluster-autoscaler"
	CiliumChart          = "cilium"
	TraefikChart         = "traefik"
	LonghornChart        = "longhorn"
	CephRBDChart         = "ceph-csi-rbd"
	CephFSChart          = "ceph-csi-cephfs"
)

type chart struct {
	name     string
	repo     string
	oci      string
	versions []string // oldest first
	keys     schema
	defaults string // only those that the stand-ins read
	check    func(Release) error
	files    files // nil where a stand-in makes the workloads
}

const (
	hetznerRepo = "https://charts.hetzner.cloud"
	cephRepo    = "https://ceph.github.io/csi-charts"
)

// The newest version of each Hetzner chart is known only from third parties' pins.
var catalogue = []chart{
	podinfo,
	rancher,
	{
		name: CloudControllerChart,
		repo: hetznerRepo,
		versions: strings.Fields(`1.26.0 1.27.0 1.28.0 1.29.0 1.29.1 1.29.2 1.30.0 1.30.1
			1.31.0 1.31.1 1.32.0 1.33.0 1.34.0 1.35.0 1.39.1`),
		keys:     cloudControllerKeys,
		defaults: cloudControllerDefaults,
		check:    checkCloudController,
	},
	{
		name: CSIChart,
		repo: hetznerRepo,
		versions: strings.Fields(`2.18.0 2.18.1 2.18.2 2.18.3 2.19.0 2.19.1 2.20.0 2.20.1 2.20.2
			2.21.0 2.21.1 2.21.2 2.22.0 2.22.1 2.24.2`),
		keys:     csiKeys,
		defaults: csiDefaults,
		check:    checkCSI,
	},
	{
		name: CertManagerChart,
		repo: "https://charts.jetstack.io",
		oci:  "oci://quay.io/jetstack/charts/cert-manager",
		versions: strings.Fields(`1.19.0 1.19.1 1.19.2 1.19.3 1.19.4 1.19.5 1.19.6
			1.20.0 1.20.1 1.20.2 1.20.3 1.21.0 1.21.1 1.21.2 1.21.3`),
		keys:     certManagerKeys,
		defaults: "startupapicheck: {enabled: true}",
		check:    checkCertManager,
	},
	{
		name:     ReloaderChart,
		repo:     "https://stakater.github.io/stakater-charts",
		versions: []string{"2.2.16"},
		keys:     reloaderKeys,
		defaults: reloaderDefaults,
		check:    checkProgram,
	},
	{
		name:     HeadlampChart,
		repo:     "https://kubernetes-sigs.github.io/headlamp",
		versions: []string{"0.45.0"},
		keys:     headlampKeys,
		defaults: headlampDefaults,
		check:    checkProgram,
	},
	{
		name: AutoscalerChart, repo: "https://kubernetes.github.io/autoscaler", versions: []string{"9.59.0"},
		keys: autoscalerKeys, defaults: autoscalerDefaults, check: checkAutoscaler,
	},
	{
		name: CiliumChart, repo: "https://helm.cilium.io", versions: []string{"1.20.0"},
		keys: ciliumKeys, defaults: ciliumDefaults, check: decodes[ciliumValues],
	},
	{
		name: TraefikChart, repo: "https://traefik.github.io/charts", versions: []string{"41.3.0"},
		keys: traefikKeys, defaults: traefikDefaults, check: checkTraefik,
	},
	{name: LonghornChart, repo: "https://charts.longhorn.io", versions: []string{"1.12.1"}, keys: longhornKeys, check: decodes[longhornValues]},
	{name: CephRBDChart, repo: cephRepo, versions: []string{"3.17.1"}, keys: cephRBDKeys, defaults: cephDefaults, check: decodes[cephValues]},
	{name: CephFSChart, repo: cephRepo, versions: []string{"3.17.1"}, keys: cephFSKeys, defaults: cephDefaults, check: decodes[cephValues]},
}

// Release is a chart with usable values. It survives a round trip through JSON.
type Release struct {
	Chart   string `json:"chart"`
	Version string `json:"version"` // without a leading "v"
	Values  Values `json:"values"`
	// Objects are what its templates gave, if it has any here.
	Objects []json.RawMessage `json:"objects,omitempty"`
}

// Secrets reads one key of a Secret in a namespace that the caller has chosen.
type Secrets func(name, key string) (value string, ok bool)

// Install does the checking of `helm install` for a HelmChart. secrets reads
// the HelmChart's own namespace. The error is fit for the job's log.
func Install(spec Spec, secrets Secrets) (Release, error) {
	if spec.ChartContent != "" {
		return installPacked(spec, secrets)
	}
	c, err := find(spec)
	if err != nil {
		return Release{}, err
	}
	version := strings.TrimPrefix(spec.Version, "v")
	if spec.Version == "" {
		version = c.versions[len(c.versions)-1]
	}
	if !slices.Contains(c.versions, version) {
		return Release{}, fmt.Errorf("chart %q matching %s not found in %s index", c.name, spec.Version, c.repo)
	}
	values, err := spec.values(c.defaults, secrets)
	if err != nil {
		return Release{}, err
	}
	if problems := c.keys.check("", "", values); len(problems) > 0 {
		return Release{}, fmt.Errorf("values don't meet the specifications of chart %s:\n- %s",
			c.name, strings.Join(problems, "\n- "))
	}
	release := Release{Chart: c.name, Version: version, Values: values}
	if err := c.check(release); err != nil {
		return Release{}, err
	}
	release.Objects, err = c.files.render(values)
	return release, err
}

func find(spec Spec) (chart, error) {
	repo, repoExists := strings.TrimSuffix(spec.Repo, "/"), false
	for _, c := range catalogue {
		if c.repo == repo && c.name == spec.Chart || repo == "" && c.oci != "" && c.oci == spec.Chart {
			return c, nil
		}
		repoExists = repoExists || c.repo == repo
	}
	switch {
	case repoExists:
		return chart{}, fmt.Errorf("chart %q not found in %s index", spec.Chart, repo)
	case repo == "":
		return chart{}, fmt.Errorf("chart %q not found, and no repository is named", spec.Chart)
	default:
		return chart{}, fmt.Errorf("looks like %q is not a valid chart repository or cannot be reached", spec.Repo)
	}
}

func checkCertManager(r Release) error {
	var v struct {
		CRDs            struct{ Enabled bool }
		InstallCRDs     bool
		StartupAPICheck struct{ Enabled bool }
	}
	if err := r.Values.decode(&v); err != nil {
		return err
	}
	if v.CRDs.Enabled && v.InstallCRDs {
		return errors.New("the deprecated installCRDs option cannot be enabled together with crds.enabled")
	}
	if !v.CRDs.Enabled && !v.InstallCRDs && v.StartupAPICheck.Enabled {
		return errors.New("failed post-install: job cert-manager-startupapicheck failed: " +
			"the cert-manager CRDs are not yet installed on the Kubernetes API server")
	}
	return nil
}
