package addon

type toggle struct {
	Enabled bool `yaml:"enabled"`
}

type creation struct {
	Create bool `yaml:"create"`
}

type certManagerChart struct {
	CRDs toggle `yaml:"crds"`
}

func certManagerValues(Inputs) certManagerChart { return certManagerChart{CRDs: toggle{Enabled: true}} }

type reloaderChart struct {
	Reloader reloader `yaml:"reloader"`
}

type reloader struct {
	WatchGlobally bool `yaml:"watchGlobally"`
	AutoReloadAll bool `yaml:"autoReloadAll"`
}

// reloaderValues has it watch every namespace, and restart only the workloads that ask for it.
func reloaderValues(Inputs) reloaderChart {
	return reloaderChart{Reloader: reloader{WatchGlobally: true, AutoReloadAll: false}}
}

type headlampChart struct {
	ClusterRoleBinding creation       `yaml:"clusterRoleBinding"`
	Ingress            toggle         `yaml:"ingress"`
	Config             headlampConfig `yaml:"config"`
}

type headlampConfig struct {
	OIDC struct {
		Secret creation `yaml:"secret"`
	} `yaml:"oidc"`
}

// headlampValues leaves out what the chart makes unasked: a binding to cluster-admin,
// and an empty Secret named oidc, which could collide with one of the user's.
func headlampValues(Inputs) headlampChart {
	return headlampChart{ClusterRoleBinding: creation{Create: false}, Ingress: toggle{Enabled: false}}
}
