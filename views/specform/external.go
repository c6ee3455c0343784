package specform

import (
	"net/url"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// External is the text of the fields of a cluster that has only workers. It is kept while On is false.
type External struct {
	On bool
	cluster.External
	Components cluster.Components
	// Peers holds a range a line.
	Peers string
	// Pasted has, by the path of a secret's field, a value that is still to be sealed. No spec gets it.
	Pasted map[string]string
}

// PasteField names the field that takes the value of the secret at a path.
func PasteField(path string) string { return "paste-" + path }

// SecretAt is the field that names the secret at a path.
func (x *External) SecretAt(path string) *cluster.SecretName {
	if path == cluster.TokenPath {
		return &x.TokenSecret
	}
	return &x.KubeconfigSecret
}

func (f *Form) readExternal(values url.Values) {
	component := func(key string) string { return values.Get(cluster.ComponentsPath + "." + key) }
	f.External = External{
		On: values.Get(cluster.ExternalPath) != "", Peers: values.Get(cluster.PeersPath),
		External: cluster.External{
			Endpoint: values.Get(cluster.ExternalPath + ".endpoint"), CA: values.Get(cluster.ExternalPath + ".ca"),
			TokenSecret: cluster.SecretName(values.Get(cluster.TokenPath)), KubeconfigSecret: cluster.SecretName(values.Get(cluster.KubeconfigPath)),
		},
		Components: cluster.Components{Containerd: component("containerd"), Runc: component("runc"), Crictl: component("crictl"), CNIPlugins: component("cniPlugins")},
	}
	if !f.External.On {
		return
	}
	for i := range f.Pools {
		f.Pools[i].Scaling = false
	}
	for _, path := range []string{cluster.TokenPath, cluster.KubeconfigPath} {
		if pasted := values.Get(PasteField(path)); strings.TrimSpace(pasted) != "" {
			if f.External.Pasted == nil {
				f.External.Pasted = map[string]string{}
			}
			f.External.Pasted[path] = pasted
		}
	}
}

func externalOf(spec *cluster.Spec) External {
	x := External{On: spec.External(), Components: spec.Kubernetes.Components, Peers: writeItems(spec.Network.Allow.Peers)}
	if x.On {
		x.External = *spec.ControlPlane.External
	}
	return x
}

// writeTo also drops the problems of the fields that the form then hides.
func (x *External) writeTo(spec *cluster.Spec, problems *cluster.Problems) {
	spec.Kubernetes.Components, spec.Network.Allow.Peers = x.Components, Items(x.Peers)
	if !x.On {
		return
	}
	spec.ControlPlane.External = new(x.External)
	*problems = slices.DeleteFunc(*problems, func(p cluster.Problem) bool {
		return slices.ContainsFunc([]string{ControlPath, "backups", BalancersPath}, func(path string) bool { return strings.HasPrefix(p.Location, path) })
	})
}

// Kubeadm reports whether the form is for workers that join with it.
func (f *Form) Kubeadm() bool { return cluster.Distribution(f.Distribution) == cluster.Kubeadm }
