package specform

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
)

func awkwardText() *rapid.Generator[string] {
	return rapid.OneOf(rapid.String(), rapid.StringOfN(rapid.RuneFrom([]rune("a=,:\"'`\\ \t\r\n#<-|")), 0, 8, -1))
}

func TestAnyTextSurvivesTheFormAndItsYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := (&cluster.Spec{Name: "shop", Account: "main"}).WithDefaults()
		spec.ControlPlane.Annotations = rapid.MapOfN(awkwardText(), awkwardText(), 1, 4).Draw(t, "annotations")
		form := FromSpec(&spec)
		assert.Equal(t, cluster.Document{Spec: spec}, form.Document())

		text, err := form.YAML()
		require.NoError(t, err)
		parsed, err := cluster.Parse([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, spec, parsed.Spec, text)
	})
}

func TestAnyItemSurvivesAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(awkwardText(), 1, 4).Draw(t, "items")
		assert.Equal(t, items, Items(writeItems(items)))
	})
}

func TestTextThatNoSpecCanHoldIsAProblemAndReachesTheYAML(t *testing.T) {
	form := FromSpec(&cluster.Spec{Template: "development"})
	form.Pools[0].Count = "three"
	form.Pools[0].Labels = "tier=web\r\n\r\ntier = api"
	form.AllowSSH = " \n"

	document := form.Document()
	assert.Equal(t, cluster.Problems{
		{Location: "pools[0].labels.tier", Message: `"tier" is set twice.`},
		{Location: "pools[0].count", Message: `Expected a whole number, not "three".`},
	}, document.Problems)
	assert.Empty(t, document.Spec.WithDefaults().Network.Allow.SSH, "an emptied allow-list must not let everyone in")

	text, err := form.YAML()
	require.NoError(t, err)
	for _, kept := range []string{"count: three", "tier: web", "tier: api", "ssh: []"} {
		assert.Contains(t, text, kept)
	}
}

func TestAPresetChangesOnlyTheSizesAndTheProtection(t *testing.T) {
	pick := func(preset, labels string) Form {
		return Read(url.Values{
			"name": {"shop"}, "template": {"development"}, "preset": {preset}, "controlPlane.count": {"1"},
			"pools[0].name": {"workers"}, "pools[0].count": {"2"}, "pools[0].labels": {labels}, "pools[0].repair": {"on"},
			"pools[1].name": {"batch"}, "pools[1].count": {"4"},
		})
	}
	batch := Group{Name: "batch", Count: "4"}

	grown := pick("production", "tier=web")
	assert.Equal(t, []string{"shop", "production", "3"}, []string{grown.Name, grown.Template, grown.Control.Count})
	assert.Equal(t, []Group{{Name: "workers", Count: "3", Labels: "tier=web", Repair: true}, batch}, grown.Pools)
	assert.Equal(t, []Group{batch}, pick("single-node", "").Pools)
	assert.Equal(t, []Group{{Name: "workers", Count: "0", Labels: "tier=web", Repair: true}, batch}, pick("single-node", "tier=web").Pools)
	assert.Equal(t, "development", pick("", "").Template)
	assert.True(t, grown.Protect)
	assert.False(t, Read(url.Values{"template": {"production"}, "preset": {"development"}, "protect": {"on"}}).Protect)
	assert.True(t, Read(url.Values{"template": {"single-node"}, "preset": {"development"}, "protect": {"on"}}).Protect)
}

func TestEditsStartFromTheDefaultsThatWereShown(t *testing.T) {
	form := FromSpec(&cluster.Spec{Template: "development"})
	filled := form.Document().Spec
	filled.Pools[0].ServerTypes, filled.Pools[0].Locations = []string{"a", "b"}, []string{"x"}
	press := func(verb Verb, path, item string) { form.Apply(ParseEdit(Edit{verb, path, item}.String()), &filled) }

	press(ToggleType, "pools[0]", "c")
	press(PreferType, "pools[0]", "c")
	press(ToggleType, "pools[0]", "a")
	press(ToggleLocation, "pools[0]", "y")
	press(AddPool, "", "")
	press(RemovePool, "pools[7]", "")
	press(RemovePool, ControlPath, "")
	assert.Equal(t, []Group{
		{Name: "workers", Count: "2", ServerTypes: []string{"c", "b"}, Locations: []string{"x", "y"}, Repair: true},
		{Name: "pool-2", Count: "1", Repair: true},
	}, form.Pools)

	press(DefaultTypes, "pools[0]", "")
	press(DefaultLocations, "pools[0]", "")
	press(RemovePool, "pools[1]", "")
	assert.Equal(t, []Group{{Name: "workers", Count: "2", Repair: true}}, form.Pools)
}
