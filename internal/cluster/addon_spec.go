package cluster

// Addons switches the catalogue's add-ons on and off, and holds the user's own.
type Addons struct {
	CloudController Addon          `json:"hcloud-ccm,omitzero" yaml:"hcloud-ccm,omitempty,flow"`
	CSI             Addon          `json:"hcloud-csi,omitzero" yaml:"hcloud-csi,omitempty,flow"`
	CertManager     VersionedAddon `json:"cert-manager,omitzero" yaml:"cert-manager,omitempty,flow"`
	LetsEncrypt     LetsEncrypt    `json:"lets-encrypt,omitzero" yaml:"lets-encrypt,omitempty,flow"`
	Reloader        Addon          `json:"reloader,omitzero" yaml:"reloader,omitempty,flow"`
	Headlamp        Addon          `json:"headlamp,omitzero" yaml:"headlamp,omitempty,flow"`
	// MetricsServer is no chart: k3s packages it, and runs it unless its servers disable it.
	MetricsServer     Addon `json:"metrics-server,omitzero" yaml:"metrics-server,omitempty,flow"`
	UpgradeController Addon `json:"system-upgrade-controller,omitzero" yaml:"system-upgrade-controller,omitempty,flow"`
	Longhorn          Addon `json:"longhorn,omitzero" yaml:"longhorn,omitempty,flow"`
	// CephClient is no chart either, but packages and kernel modules on every node.
	CephClient Addon           `json:"ceph-client,omitzero" yaml:"ceph-client,omitempty,flow"`
	CephRBD    Addon           `json:"ceph-csi-rbd,omitzero" yaml:"ceph-csi-rbd,omitempty,flow"`
	CephFS     Addon           `json:"ceph-csi-cephfs,omitzero" yaml:"ceph-csi-cephfs,omitempty,flow"`
	Rancher    RancherSettings `json:"rancher,omitzero" yaml:"rancher,omitempty,flow"`

	// These three have no switch of their own: they follow network.cni, ingress and the pools.
	Cilium     Overrides `json:"cilium,omitzero" yaml:"cilium,omitempty"`
	Traefik    Overrides `json:"traefik,omitzero" yaml:"traefik,omitempty"`
	Autoscaler Overrides `json:"cluster-autoscaler,omitzero" yaml:"cluster-autoscaler,omitempty"`

	Charts    []OwnChart    `json:"charts,omitempty" yaml:"charts,omitempty"`
	Manifests []OwnManifest `json:"manifests,omitempty" yaml:"manifests,omitempty"`
}

// Addon is one add-on's settings.
type Addon struct {
	Enabled   *bool `json:"enabled,omitempty" yaml:"enabled,omitempty"`
	Overrides `yaml:",inline"`
}

// On reports whether the add-on is switched on.
func (a Addon) On() bool { return isTrue(a.Enabled) }

// Overrides are laid over the values that k3yard gives a chart, the secret's last.
type Overrides struct {
	Values       Values     `json:"values,omitempty" yaml:"values,omitempty"`
	ValuesSecret SecretName `json:"valuesSecret,omitempty" yaml:"valuesSecret,omitempty"`
}

// Values are a chart's, as YAML text.
type Values string

// LetsEncrypt is a ClusterIssuer for cert-manager.
type LetsEncrypt struct {
	Enabled   *bool  `json:"enabled,omitempty" yaml:"enabled,omitempty"`
	Email     string `json:"email,omitempty" yaml:"email,omitempty"`
	Staging   *bool  `json:"staging,omitempty" yaml:"staging,omitempty"`
	Overrides `yaml:",inline"`
}

// On reports whether the issuer is switched on.
func (l LetsEncrypt) On() bool { return isTrue(l.Enabled) }

// Staged reports whether it uses the service for tests, whose certificates no browser trusts.
func (l LetsEncrypt) Staged() bool { return isTrue(l.Staging) }

// OwnChart is a Helm chart of the user's choice.
type OwnChart struct {
	Name string `json:"name" yaml:"name"`
	// Repo is left out for a chart that is an oci:// address.
	Repo      string `json:"repo,omitempty" yaml:"repo,omitempty"`
	Chart     string `json:"chart,omitempty" yaml:"chart,omitempty"`
	Version   string `json:"version,omitempty" yaml:"version,omitempty"`
	Namespace string `json:"namespace,omitempty" yaml:"namespace,omitempty"`
	Overrides `yaml:",inline"`
	// Needs names the add-ons that are installed first.
	Needs []string `json:"needs,omitempty" yaml:"needs,omitempty,flow"`
}

// OwnManifest is a set of Kubernetes objects of the user's.
type OwnManifest struct {
	Name string `json:"name" yaml:"name"`
	// Namespace is for the objects that name none.
	Namespace string   `json:"namespace,omitempty" yaml:"namespace,omitempty"`
	Content   string   `json:"content,omitempty" yaml:"content,omitempty"`
	Needs     []string `json:"needs,omitempty" yaml:"needs,omitempty,flow"`
}
