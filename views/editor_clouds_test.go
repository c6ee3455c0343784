package views

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/views/specform"
)

func TestTheFormShowsWhatEachCloudCanDoAndKeepsIt(t *testing.T) {
	optional := []string{
		"network.existing", "network.subnetwork", "pools[0].diskGB", "pools[0].placementGroup",
		"network.nat.enabled", "network.subnets.workers", "network.apiBalancers.enabled", "network.cni.routing",
	}
	for text, want := range map[string][]string{
		"{provider: azure, network: {cni: {plugin: cilium}}, pools: [{name: web, diskGB: 64}]}":                                   {"pools[0].diskGB"},
		"{provider: gce, network: {existing: office, subnetwork: apps, cni: {plugin: cilium}}, pools: [{name: web, diskGB: 64}]}": {"network.existing", "network.subnetwork", "pools[0].diskGB"},
	} {
		form := formOf(t, text)
		var page strings.Builder
		require.NoError(t, EditorForm(Page{}, &Editor{Form: form}).Render(t.Context(), &page))
		var shown []string
		for _, name := range optional {
			if strings.Contains(page.String(), `id="`+fieldID(name)+`"`) {
				shown = append(shown, name)
			}
		}
		assert.Equal(t, want, shown, text)
		assert.NotContains(t, page.String(), ">Autoscale<")
		again := new(redrawn(t, &Editor{Form: form})).Document()
		assert.Equal(t, form.Document(), again)
		assert.Equal(t, 64, *again.Spec.Pools[0].DiskGB)
	}
}

func TestASwitchBetweenCloudsDropsTheirNamesAndLetsNobodyElseIn(t *testing.T) {
	for _, way := range [][]string{{"azure"}, {"hosts", "gce"}, {"gce", "azure", "hetzner"}} {
		form := formOf(t, `{name: shop, account: a, network: {allow: {ssh: [192.0.2.0/24]}, existing: office, cni: {plugin: cilium, routing: native}},
pools: [{name: web, count: 2, serverTypes: [cx23], locations: [fsn1], image: debian-13, placementGroup: mine}, {name: batch, autoscale: {max: 4}}]}`)
		for _, provider := range way {
			form.SwitchProvider(formOf(t, "provider: "+provider))
			form = redrawn(t, &Editor{Form: form})
		}
		spec := new(form.Document().Spec).WithDefaults()
		assert.Empty(t, spec.Validate(), way)
		assert.Equal(t, []string{"192.0.2.0/24"}, spec.Network.Allow.SSH, way)
		assert.Equal(t, specform.Group{Name: "web", Count: "2", Repair: true}, form.Pools[0], way)
		assert.Empty(t, spec.Network.Existing, way)
		assert.Equal(t, spec.Can().Controllers, spec.Addons.CSI.On(), way)
	}
}

func TestHundredsOfTypesAreSearchedAndNotAllDrawn(t *testing.T) {
	catalogue := clustertest.LargeCloud()
	for cores := range 600 {
		catalogue.ServerTypes = append(catalogue.ServerTypes, cluster.ServerType{
			Name: fmt.Sprintf("standard_m%d", cores), Cores: cores, MemoryGB: 1, Offers: []cluster.Offer{{Location: "westeurope-1", Price: cluster.Price{Unknown: true}}},
		})
	}
	e := &Editor{Form: formOf(t, "{provider: azure, controlPlane: {locations: westeurope-1}}"), Catalogue: catalogue}
	listed := func() string {
		return textOf(byID(t, draw(t, EditorForm(Page{}, e)), "field-controlPlane-serverTypes-all"))
	}
	assert.Contains(t, listed(), "The first 40 of 605 types.")
	assert.NotContains(t, listed(), "standard_m599")

	e.Form.Control.Search = specform.TypeSearch{Name: " Standard_M", Cores: "598", MemoryGB: "many"}
	e.Form = redrawn(t, e)
	assert.Contains(t, listed(), "2 of 605 types match.")
	assert.Regexp(t, "standard_m599.*Unknown", listed())
	assert.NotContains(t, listed(), "€0.00")
}
