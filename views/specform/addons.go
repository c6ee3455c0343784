package specform

import (
	"net/url"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Chart is the text of one of the user's own.
type Chart struct {
	Name, Repo, Chart, Version, Namespace, Needs string
	cluster.Overrides
}

// Manifest is the text of one of the user's own.
type Manifest struct{ Name, Namespace, Content, Needs string }

func readOverrides(get func(string) string) cluster.Overrides {
	return cluster.Overrides{Values: cluster.Values(get("values")), ValuesSecret: cluster.SecretName(get("valuesSecret"))}
}

// readAddons names a switch after its add-on, without "enabled".
func (f *Form) readAddons(values url.Values) {
	for _, keys := range f.Addons.Keys() {
		path := "addons." + keys.Name
		if keys.Enabled != nil {
			*keys.Enabled = new(values.Get(path) != "")
		}
		*keys.Overrides = readOverrides(func(key string) string { return plainLines(values.Get(path + "." + key)) })
	}
	issuer := &f.Addons.LetsEncrypt
	issuer.Email, issuer.Staging = values.Get("addons.lets-encrypt.email"), ticked(values.Get("addons.lets-encrypt.staging") != "")
	f.Charts = readRows(values, ChartsPath, "name", func(get func(string) string) Chart {
		return Chart{
			Name: get("name"), Repo: get("repo"), Chart: get("chart"), Version: get("version"), Namespace: get("namespace"), Needs: get("needs"), Overrides: readOverrides(get),
		}
	})
	f.Manifests = readRows(values, ManifestsPath, "name", func(get func(string) string) Manifest {
		return Manifest{Name: get("name"), Namespace: get("namespace"), Content: get("content"), Needs: get("needs")}
	})
}

func (f *Form) takeAddons(addons cluster.Addons) {
	f.Charts = converted(addons.Charts, func(c cluster.OwnChart) Chart {
		return Chart{Name: c.Name, Repo: c.Repo, Chart: c.Chart, Version: c.Version, Namespace: c.Namespace, Needs: strings.Join(c.Needs, ", "), Overrides: c.Overrides}
	})
	f.Manifests = converted(addons.Manifests, func(m cluster.OwnManifest) Manifest {
		return Manifest{Name: m.Name, Namespace: m.Namespace, Content: m.Content, Needs: strings.Join(m.Needs, ", ")}
	})
	f.Addons = addons
	f.Addons.Charts, f.Addons.Manifests = nil, nil
}

// addons leaves out a switch that is off, wherever a spec with its defaults does.
func (f *Form) addons() cluster.Addons {
	addons, usual := f.Addons, new(new(cluster.Spec).WithDefaults()).Addons.Keys()
	for i, keys := range addons.Keys() {
		if keys.Enabled != nil && *keys.Enabled != nil && *usual[i].Enabled == nil {
			*keys.Enabled = ticked(**keys.Enabled)
		}
	}
	addons.Charts = converted(f.Charts, func(c Chart) cluster.OwnChart {
		return cluster.OwnChart{Name: c.Name, Repo: c.Repo, Chart: c.Chart, Version: c.Version, Namespace: c.Namespace, Needs: words(c.Needs), Overrides: c.Overrides}
	})
	addons.Manifests = converted(f.Manifests, func(m Manifest) cluster.OwnManifest {
		return cluster.OwnManifest{Name: m.Name, Namespace: m.Namespace, Content: m.Content, Needs: words(m.Needs)}
	})
	return addons
}
