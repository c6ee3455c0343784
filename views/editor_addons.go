package views

import (
	"cmp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views/specform"
)

// metricsServer is the distribution's own, and no entry of the catalogue.
var metricsServer = addon.Addon{
	Name: cluster.MetricsServer, Title: cluster.MetricsServer, Summary: "Measures CPU and memory for kubectl top and pod autoscalers. Switching it restarts Kubernetes on the servers.",
}

type overrideFields struct{ values, secret field }

// addonFields are those of one add-on of the catalogue.
type addonFields struct {
	title string
	// own is the switch, if there is one. It holds the problems that no other field does.
	own field
	// An add-on without a switch follows other fields. One that is not offered is for another provider.
	switched, on, offered bool

	overrides      overrideFields
	email, staging field
	// choices are its version and host name, where it has them.
	choices []field
	shows   struct{ overrides, issuer bool }
}

func (e *Editor) addonFields() []addonFields {
	var all []addonFields
	described := append(addon.Entries(), metricsServer)
	for _, keys := range e.Form.Addons.Keys() {
		a, _ := addon.Named(described, keys.Name)
		all = append(all, e.fieldsOfAddon(a, keys))
	}
	return all
}

func (e *Editor) fieldsOfAddon(a addon.Addon, keys cluster.AddonKeys) addonFields {
	path := "addons." + keys.Name
	f := addonFields{title: a.Title, switched: keys.Enabled != nil, offered: !a.NeedsToken || keys.Enabled == nil || e.Form.Can().Controllers}
	f.own = e.field(path, a.Title, "", a.Summary+either(a.NeedsToken, " Needs the project's token inside the cluster.", ""))
	if f.on = a.Wanted(&e.Quote.Spec); f.switched {
		f.on = cluster.Addon{Enabled: *keys.Enabled}.On()
	} else {
		f.own.hint = a.Summary + either(f.on, " It comes with your other choices.", " It is not installed.")
	}
	own := *keys.Overrides
	f.overrides = overrideFields{
		values: e.field(path+".values", "Values for "+a.Title, string(own.Values), "As YAML. They are laid over k3yard's own."),
		secret: e.field(path+".valuesSecret", "Secret values for "+a.Title, string(own.ValuesSecret), "A secret of the team that holds more such YAML."),
	}
	f.shows.overrides = own != cluster.Overrides{} || f.on && !a.HostsOnly() && e.lock(path+".values") == ""
	if keys.Name == cluster.Issuer {
		issuer := e.Form.Addons.LetsEncrypt
		f.email = e.field(path+".email", "E-mail for Let's Encrypt", issuer.Email, "Optional. The account is registered to it.")
		f.staging = e.field(path+".staging", "Use the staging service", either(issuer.Staged(), "on", ""), "No browser trusts its certificates, but its limits suit trials.")
		f.shows.issuer = f.on || f.email.value+f.staging.value != ""
	}
	f.choices = e.addonChoiceFields(a, f.on)
	f.own.problems = e.messagesBeside(path, f.details()...)
	return f
}

// details are the fields that are shown below the switch.
func (f addonFields) details() []field {
	shown := slices.Clone(f.choices)
	if f.shows.issuer {
		shown = append(shown, f.email, f.staging)
	}
	if f.shows.overrides {
		shown = append(shown, f.overrides.values, f.overrides.secret)
	}
	return shown
}

func (f overrideFields) summary() string {
	return either(f.values.value+f.secret.value == "", "k3yard's own", "With yours on top")
}

type chartFields struct {
	*entry
	name, namespace, needs, repo, chart, version field
	overrides                                    overrideFields
}

const needsHint = "Add-ons to install first, such as cert-manager."

func (e *Editor) chartFields() []chartFields {
	var all []chartFields
	for i, c := range e.Form.Charts {
		n := e.entry(specform.ChartsPath, i, "chart", c.Name)
		all = append(all, chartFields{
			entry:     n,
			name:      n.add(e, "name", "Release name", c.Name, ""),
			namespace: n.add(e, "namespace", "Namespace", c.Namespace, "Left empty, it is the release's name."),
			needs:     n.add(e, "needs", "Needs", c.Needs, needsHint),
			repo:      n.add(e, "repo", "Repository", c.Repo, "Left empty for an oci:// chart."),
			chart:     n.add(e, "chart", "Chart", c.Chart, "Its name, or an oci:// address."),
			version:   n.add(e, "version", "Chart version", c.Version, "An exact one, such as 1.2.3."),
			overrides: overrideFields{
				values: n.add(e, "values", "Values", string(c.Values), "As YAML."),
				secret: n.add(e, "valuesSecret", "Secret values", string(c.ValuesSecret), "A secret of the team that holds more such YAML."),
			},
		})
	}
	return all
}

type manifestFields struct {
	*entry
	name, namespace, needs, content field
}

func (e *Editor) manifestFields() []manifestFields {
	var all []manifestFields
	for i, m := range e.Form.Manifests {
		n := e.entry(specform.ManifestsPath, i, "manifest", m.Name)
		all = append(all, manifestFields{
			entry:     n,
			name:      n.add(e, "name", "Manifest name", m.Name, ""),
			namespace: n.add(e, "namespace", "Namespace", m.Namespace, "For objects that name none."),
			needs:     n.add(e, "needs", "Needs", m.Needs, needsHint),
			content:   n.add(e, "content", "Objects", m.Content, "As YAML, with --- between them. The team can read these, so hold no secret in them."),
		})
	}
	return all
}

// everyAddonField is for the summary of problems.
func (e *Editor) everyAddonField() []field {
	var all []field
	for _, f := range e.addonFields() {
		all = append(append(all, f.own), f.details()...)
	}
	for _, f := range e.chartFields() {
		all = append(all, f.summarised()...)
	}
	for _, f := range e.manifestFields() {
		all = append(all, f.summarised()...)
	}
	return all
}

func (e *Editor) parkedAddons() []field {
	var parked []field
	for _, f := range e.addonFields() {
		if !f.offered {
			parked = append(append(parked, f.own.holding(either(f.on, "on", ""))...), f.details()...)
		}
	}
	return parked
}

func (e *Editor) addonSummary() string {
	var titles []string
	for _, f := range e.addonFields() {
		if f.offered && f.switched && f.on {
			titles = append(titles, f.title)
		}
	}
	if own := len(e.Form.Charts) + len(e.Form.Manifests); own > 0 {
		titles = append(titles, cluster.Count(own, "add-on")+" of your own")
	}
	return cmp.Or(strings.Join(titles, ", "), "None")
}
