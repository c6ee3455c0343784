package views

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views/specform"
)

func draw(t *testing.T, view templ.Component) *html.Node {
	t.Helper()
	var text strings.Builder
	require.NoError(t, view.Render(t.Context(), &text))
	page, err := html.Parse(strings.NewReader(text.String()))
	require.NoError(t, err)
	return page
}

func attribute(n *html.Node, key string) (string, bool) {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val, true
	}
	return "", false
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}

func byID(t *testing.T, page *html.Node, id string) *html.Node {
	t.Helper()
	for n := range page.Descendants() {
		if value, _ := attribute(n, "id"); value == id {
			return n
		}
	}
	require.Failf(t, "no such element", "#%s", id)
	return nil
}

// submitted is what a browser would post of the page's fields.
func submitted(page *html.Node) url.Values {
	values := url.Values{}
	for n := range page.Descendants() {
		name, _ := attribute(n, "name")
		value, hasValue := attribute(n, "value")
		kind, _ := attribute(n, "type")
		_, checked := attribute(n, "checked")
		_, selected := attribute(n, "selected")
		switch {
		case n.Type != html.ElementNode:
		case n.Data == "textarea":
			values.Add(name, strings.ReplaceAll(textOf(n), "\n", "\r\n"))
		case n.Data == "option" && selected:
			name, _ = attribute(n.Parent, "name")
			values.Add(name, value)
		case n.Data == "input" && (checked || (kind != "checkbox" && kind != "radio")):
			values.Add(name, either(hasValue, value, "on"))
		}
	}
	return values
}

// fillEveryField gives each field a value of its own, so that one which the form lacks is noticed.
func fillEveryField(v reflect.Value, on bool, serial *int) {
	*serial++
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fillEveryField(field, on, serial)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillEveryField(v.Elem(), on, serial)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fillEveryField(v.Index(0), on, serial)
		fillEveryField(v.Index(1), on, serial)
	case reflect.Map:
		if v.Type() == reflect.TypeFor[cluster.Settings]() {
			v.Set(reflect.ValueOf(cluster.Settings{"a=b: c": {"[one,\n\ttwo]", "=three"}, fmt.Sprint("key", *serial): {""}}))
			return
		}
		v.Set(reflect.ValueOf(map[string]string{"a=b": "one, two\n\tthree ", fmt.Sprint("key", *serial): ""}))
	case reflect.Bool:
		v.SetBool(on)
	case reflect.Int:
		v.SetInt(int64(*serial))
	default:
		v.SetString(fmt.Sprintf(`<"&%d`, *serial))
	}
}

func TestEverySpecFieldSurvivesThePage(t *testing.T) {
	for _, on := range []bool{true, false} {
		for _, can := range cluster.Providers() {
			spec := fullSpec(can, on)
			form := redrawn(t, &Editor{Form: specform.FromSpec(&spec)})
			assert.Equal(t, cluster.Document{Spec: spec}, form.Document(), can.Name)

			text, err := form.YAML()
			require.NoError(t, err)
			read, err := cluster.Parse([]byte(text))
			require.NoError(t, err, text)
			assert.Equal(t, spec, read.Spec, text)
		}
	}
}

// fullSpec has every field that the provider takes. Its last pool gives a count, and the others hosts or bounds.
func fullSpec(can cluster.Capabilities, on bool) cluster.Spec {
	var spec cluster.Spec
	fillEveryField(reflect.ValueOf(&spec).Elem(), on, new(0))
	spec.Provider, spec.ControlPlane.External = can.Name.InSpec(), nil
	spec.DropNeedless()
	for i, group := range spec.Groups() {
		if can.Inventory && i < len(spec.Pools) {
			group.Count = nil
		} else {
			group.Hosts = nil
		}
		if can.Inventory || i == len(spec.Pools) {
			group.Autoscale = cluster.Autoscale{}
		}
	}
	spec = spec.WithDefaults()
	spec.DropIdle()
	if spec.DropUnfit(); !can.Controllers {
		spec.Addons.CloudController.Enabled, spec.Addons.CSI.Enabled = new(false), new(false)
	}
	return spec.Explicit() // As the form does beside a stored template.
}

func redrawn(t *testing.T, e *Editor) specform.Form {
	t.Helper()
	return specform.Read(submitted(draw(t, EditorForm(Page{}, e))))
}

func TestEachProblemStandsBesideItsFieldAndInTheSummary(t *testing.T) {
	fields := map[string]string{
		"name":                        "field-name",
		"pools[0].taints[1]":          "field-pools-0-taints",
		"pools[0].labels.example/a.b": "field-pools-0-labels",
		"controlPlane.serverTypes[0]": "field-controlPlane-serverTypes",
		"network.allow.api":           "field-network-allow-api",
		"sshKeys[2]":                  "field-sshKeys",
		"addons.hcloud-csi.enabled":   "field-addons-hcloud-csi",
		"kubernetes.settings.token":   "field-kubernetes-settings",
		"pools[0].settings.disable":   "field-pools-0-settings",
		"upgrades.window.days[1]":     "field-upgrades-window-days",
		"backups.storage":             "field-backups-storage",

		"pools[1].autoscale":                "field-pools-1-autoscale",
		"pools[1].autoscale.max":            "field-pools-1-autoscale-max",
		"pools[1].setup.before[0]":          "field-pools-1-setup-before",
		"setup.packages[3]":                 "field-setup-packages",
		"network.subnets.workers":           "field-network-subnets-workers",
		"network.apiBalancers.locations[1]": "field-network-apiBalancers-locations",
		"network.nat.serverTypes[0]":        "field-network-nat-serverTypes",
		"network.cni.routing":               "field-network-cni-routing",
		"ingress.locations":                 "field-ingress-locations",
		"registries.mirrors[0]":             "field-registries-mirrors-0",
		"registries.mirrors[0].ca":          "field-registries-mirrors-0-ca",
		"addons.hcloud-csi.values":          "field-addons-hcloud-csi-values",
		"addons.traefik":                    "field-addons-traefik",
		"addons.lets-encrypt.email":         "field-addons-lets-encrypt-email",
		"addons.charts[0].needs[0]":         "field-addons-charts-0-needs",
		"addons.manifests[0].content":       "field-addons-manifests-0-content",
	}
	editor := &Editor{Checked: true, Form: formOf(t, `{pools: [{name: a}, {name: b, autoscale: {max: 2}}], network: {nat: {enabled: true}},
ingress: {controller: traefik}, registries: {mirrors: [{}]}, addons: {lets-encrypt: {enabled: true}, charts: [{}], manifests: [{}]}}`)}
	editor.Quote.Problems.Addf("pools", "Has no field.")
	for location := range fields {
		editor.Quote.Problems.Addf(location, "Wrong at %s.", location)
	}
	page := draw(t, EditorForm(Page{}, editor))

	summary := textOf(byID(t, page, "problems"))
	assert.Contains(t, summary, "28 problems")
	assert.Contains(t, summary, "pools: Has no field.")
	for location, id := range fields {
		described, _ := attribute(byID(t, page, id), "aria-describedby")
		assert.Contains(t, described, id+"-problems")
		assert.Contains(t, textOf(byID(t, page, id+"-problems")), "Wrong at "+location)
		assert.Contains(t, summary, "Wrong at "+location)
	}
}
