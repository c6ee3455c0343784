package specform

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestSettingsAreReadAsPeopleTypeThem(t *testing.T) {
	want := cluster.Settings{"debug": {"true"}, "kubelet-arg": {"max-pods=200", "v=2"}}
	for _, text := range []string{
		"debug=true\nkubelet-arg=max-pods=200\nkubelet-arg=v=2",
		"--debug\r\n\r\n--kubelet-arg max-pods=200\r\n--kubelet-arg=\"v=2\"",
		"debug: yes\nkubelet-arg: [max-pods=200, 'v=2']",
		"debug: true\nkubelet-arg:\n  - max-pods=200\n  - \"v=2\"",
		"Debug = true\nkubelet-arg = --max-pods=200\nkubelet-arg: 'v=2'",
	} {
		form := Form{Settings: text}
		assert.Equal(t, want, new(form.Document().Spec).WithDefaults().Kubernetes.Settings, text)
	}
}

func TestAnySettingsSurviveTheirText(t *testing.T) {
	setting := rapid.Map(rapid.SliceOfN(awkwardText(), 1, 3), func(values []string) cluster.Setting { return values })
	rapid.Check(t, func(t *rapid.T) {
		settings := cluster.Settings(rapid.MapOfN(awkwardText(), setting, 1, 3).Draw(t, "settings"))
		assert.Equal(t, settings, readSettings(writeSettings(settings)))
	})
}

func TestWhatWasEmptiedOrMistypedInUpkeepReachesTheYAML(t *testing.T) {
	form := FromSpec(&cluster.Spec{Template: "stored"})
	form.Upkeep.ManagedFields, form.Upkeep.BackupsKept, form.Upkeep.Concurrency = nil, "all", "two"
	assert.Len(t, form.Document().Problems, 2)
	text, err := form.YAML()
	require.NoError(t, err)
	for _, kept := range []string{"managedFields: []", "keep: all", "concurrency: two", "settings: {}", "workerSettings: {}", "start: never", "storage: none"} {
		assert.Contains(t, text, kept)
	}
}
