package views

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/template"
	"github.com/k3yard/k3yard/views/specform"
)

func formOf(t *testing.T, text string) specform.Form {
	t.Helper()
	doc, err := cluster.Parse([]byte(text))
	require.NoError(t, err)
	require.Empty(t, doc.Problems)
	return specform.FromSpec(&doc.Spec)
}

func TestASwitchOfProviderIsValidAndCanBeUndone(t *testing.T) {
	onCloud := formOf(t, `{name: shop, account: a, network: {allow: {ssh: [192.0.2.0/24]}, domain: shop.internal,
nat: {enabled: true, serverTypes: cx23}, apiBalancers: {locations: [nbg1, fsn1], port: 443}, cni: {plugin: cilium, routing: native},
subnets: {controlPlane: 10.0.1.0/24, workers: 10.0.2.0/24, balancers: 10.0.3.0/24}},
ingress: {controller: traefik, locations: fsn1}, addons: {hcloud-csi: {values: "a: 1\nb: 2\n"}},
pools: [{name: web, count: 2, serverTypes: [cx23], locations: [fsn1], image: debian-13, labels: {tier: web}}, {name: batch, autoscale: {max: 4}}]}`)
	onHosts := formOf(t, `{name: shop, account: a, network: {domain: shop.internal},
pools: [{name: web, hosts: [a, {name: b, nodeName: big, labels: {disk: ssd}}], labels: {tier: web}}]}`)
	for _, trip := range [][2]specform.Form{{onCloud, formOf(t, "provider: hosts")}, {onHosts, formOf(t, "name: x")}} {
		form, before := trip[0], trip[0].Document()
		home := specform.FromSpec(&cluster.Spec{Provider: form.Provider})

		form.SwitchProvider(trip[1])
		form = redrawn(t, &Editor{Form: form})
		away := new(form.Document().Spec).WithDefaults()
		assert.Empty(t, away.Validate())
		assert.Equal(t, trip[1].Provider, away.Provider)
		assert.Equal(t, []any{2, "web", "shop.internal"}, []any{away.Pools[0].Size(), away.Pools[0].Labels["tier"], away.Network.Domain})
		assert.Equal(t, !away.Can().Inventory, away.Pools[0].Repaired())
		assert.Equal(t, away.Can().Controllers, away.Addons.CSI.On())

		form.SwitchProvider(home)
		assert.Equal(t, before, new(redrawn(t, &Editor{Form: form})).Document())
	}
}

func TestAMemberSendsPickedHostsBackAsTheyAre(t *testing.T) {
	form := formOf(t, "{name: shop, account: a, controlPlane: {hosts: [{name: a, taints: ['x=y:NoSchedule']}]}}")
	page := draw(t, EditorForm(Page{}, &Editor{Form: form, Quote: Quote{Rules: template.Rules{Member: true}}}))

	assert.Contains(t, textOf(byID(t, page, "field-controlPlane-hosts-lock")), "Only an owner")
	assert.Equal(t, form.Control.Hosts, specform.Read(submitted(byID(t, page, "state"))).Control.Hosts)
}

func TestAHostsProblemStandsBesideItsOwnField(t *testing.T) {
	fields := map[string]string{
		"pools[0].hosts":                   "field-pools-0-hosts",
		"controlPlane.count":               "field-controlPlane-hosts",
		"pools[0].hosts[1]":                "field-pools-0-hosts-1",
		"pools[0].hosts[0].nodeName":       "field-pools-0-hosts-0-nodeName",
		"pools[0].hosts[1].settings.token": "field-pools-0-hosts-1-settings",
		"network.apiAddress":               "field-network-apiAddress",
	}
	editor := &Editor{Checked: true, Form: formOf(t, "pools: [{name: web, hosts: [a, b]}]")}
	editor.Form.Control.Picking = true
	for location := range fields {
		editor.Quote.Problems.Addf(location, "Wrong at %s.", location)
	}
	page := draw(t, EditorForm(Page{}, editor))

	assert.Contains(t, textOf(byID(t, page, "problems")), "6 problems")
	for location, id := range fields {
		assert.Contains(t, textOf(byID(t, page, id+"-problems")), "Wrong at "+location+".")
	}
}

func TestOnlyHostsThatCanBeHadAreOffered(t *testing.T) {
	editor := &Editor{ClusterID: "own", Form: formOf(t, "{controlPlane: {hosts: [server]}, pools: [{name: web, hosts: [mine]}, {name: any}]}")}
	editor.Catalogue = &cluster.Catalogue{Hosts: []cluster.HostOffer{
		{Name: "free"}, {Name: "held", Holder: "other"}, {Name: "mine", Holder: "own"}, {Name: "server"}, {Name: "unfit", Unfit: "It has no systemd."},
	}}
	groups := editor.groups()

	var rows [][]any
	for _, row := range groups[1].inventory.offers {
		rows = append(rows, []any{row.state, row.reason, row.pickable})
	}
	assert.Equal(t, [][]any{
		{"Free", "", true}, {"In this cluster", "", true}, {"Held", "Another cluster has it.", false},
		{"Taken", "It is in the control plane.", false}, {"Not usable", "It has no systemd.", false},
	}, rows)
	assert.Equal(t, "1 host of the account is free.", groups[2].count.hint)
}
