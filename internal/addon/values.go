package addon

// chartValues has the keys that the catalogue sets, of all its charts.
type chartValues struct {
	Networking         *networking         `yaml:"networking,omitempty"`
	Env                map[string]envValue `yaml:"env,omitempty"`
	Controller         *csiController      `yaml:"controller,omitempty"`
	PodAnnotations     map[string]string   `yaml:"podAnnotations,omitempty"`
	CRDs               *toggle             `yaml:"crds,omitempty"`
	Reloader           *reloader           `yaml:"reloader,omitempty"`
	ClusterRoleBinding *creation           `yaml:"clusterRoleBinding,omitempty"`
	Ingress            *toggle             `yaml:"ingress,omitempty"`
	Config             *headlampConfig     `yaml:"config,omitempty"`
}

type toggle struct {
	Enabled bool `yaml:"enabled"`
}

type creation struct {
	Create bool `yaml:"create"`
}

type reloader struct {
	WatchGlobally bool `yaml:"watchGlobally"`
	AutoReloadAll bool `yaml:"autoReloadAll"`
}

// reloaderValues has it watch every namespace, and restart only the workloads that ask for it.
func reloaderValues(Inputs) chartValues {
	return chartValues{Reloader: &reloader{WatchGlobally: true, AutoReloadAll: false}}
}

type headlampConfig struct {
	OIDC struct {
		Secret creation `yaml:"secret"`
	} `yaml:"oidc"`
}

// headlampValues leaves out what the chart makes unasked: a binding to cluster-admin,
// and an empty Secret named oidc, which could collide with one of the user's.
func headlampValues(Inputs) chartValues {
	return chartValues{ClusterRoleBinding: &creation{Create: false}, Ingress: &toggle{Enabled: false}, Config: &headlampConfig{}}
}
