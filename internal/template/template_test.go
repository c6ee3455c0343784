package template

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

// ownerFields are those that were found unfit for members.
var ownerFields = []Field{
	"controlPlane.hosts", "pools.hosts", "network.existing", "controlPlane.placementGroup", "pools.placementGroup", "network.allow.nodePorts", "network.rules", "network.domain", "network.apiAddress",
	"kubernetes.distribution", "controlPlane.image", "controlPlane.annotations", "controlPlane.dedicated", "pools.image", "pools.annotations",
	"network.range", "network.pods", "network.services", "network.allow.ssh", "network.allow.api", "sshKeys", "namespaces",
	// An argument of the API server or the kubelet can let anyone in.
	"kubernetes.settings", "kubernetes.workerSettings", "controlPlane.settings", "pools.settings",
	// It would stop k3yard from keeping the taints and annotations that an owner chose.
	"managedFields",
	// A snapshot holds every Secret, and a shorter schedule or retention pushes the older ones out.
	"backups.every", "backups.keep", "backups.storage",
	// It reads every Secret, the cloud's token too, and can change every workload.
	"addons.reloader.enabled",
}

func everyField(spec *cluster.Spec) []pair { return pairs(spec, spec, cluster.Pool{}) }

func TestEverySpecFieldIsClassified(t *testing.T) {
	found := []Field{Pools}
	for _, p := range everyField(&cluster.Spec{Pools: []cluster.Pool{{}}}) {
		found = append(found, p.field)
	}
	assert.ElementsMatch(t, slices.Concat(MemberFields(), ownerFields, []Field{Protect, Choice}), found,
		"A new field is closed to members. List it in ownerFields, or in MemberFields if no value of it can amount to root.")
}

func alter(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		alter(v.Elem())
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.Slice:
		item := reflect.New(v.Type().Elem()).Elem()
		alter(item)
		v.Set(reflect.Append(v, item))
	case reflect.Struct:
		alter(v.Field(0))
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		alter(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("a"), value)
	case reflect.Int:
		v.SetInt(v.Int() + 1)
	default:
		v.SetString("other")
	}
}

func TestAMemberCanChangeNoOwnersField(t *testing.T) {
	current := (&cluster.Spec{Template: "development"}).WithDefaults()
	for i, p := range everyField(&current) {
		if !slices.Contains(ownerFields, p.field) {
			continue
		}
		for rules, want := range map[Rules]int{{Member: true}: 1, {Member: true, Current: &current}: 1, {}: 0} {
			spec := current.Clone()
			alter(everyField(&spec)[i].mine)
			spec = rules.Fill(&spec)
			problems := rules.Check(new(spec.WithDefaults()), new(new(rules.Permitted(&spec)).WithDefaults()))
			require.Len(t, problems, want, p.path)
			for _, problem := range problems {
				assert.Equal(t, p.path, problem.Location)
			}
		}
	}
}

func TestEveryProblemOfATemplateHasItsLine(t *testing.T) {
	_, problems := Parse([]byte(`name: production
teams: [nobody]
spec:
  account: main
  controlPlane: {count: 2}
  pool: []
allow:
  sshKeys: {}
  pools.count: {min: 5, max: 2}
  expiresAfter: {max: soon}
  pools.labels: {values: [a]}
  pools.locations: {min: 1}
`), "", []string{"default"})
	var found []string
	for _, p := range problems {
		found = append(found, fmt.Sprint(p.Line, " ", p.Location))
	}
	assert.Equal(t, []string{
		"1 name", "2 teams[0]", "4 spec.account", "5 spec.controlPlane.count", "6 spec.pool", "8 allow.sshKeys",
		"9 allow.pools.count.min", "10 allow.expiresAfter.max", "11 allow.pools.labels.values", "12 allow.pools.locations.min",
	}, found)
}

func TestATemplateMustKeepItsOwnBounds(t *testing.T) {
	_, problems := Parse([]byte("spec: {pools: [{name: a, count: 4}]}\nallow: {pools.count: {max: 3}}"), "ci", nil)
	require.Len(t, problems, 1)
	assert.Equal(t, "spec.pools[0].count", problems[0].Location)
}

func TestATemplateReadsBackFromItsYAML(t *testing.T) {
	written, problems := Parse([]byte(`{spec: {pools: [{name: a}]}, allow: {pools.count: {min: 0, max: 3}, kubernetes.version: {values: ["1.36"]}, pools.labels: }}`), "ci", nil)
	require.Empty(t, problems)
	assert.Equal(t, []string{"v1.36"}, written.Allow[Version].Values)
	for _, original := range append(BuiltIn(), written) {
		original.Name = "copy"
		text, err := original.YAML()
		require.NoError(t, err)
		read, problems := Parse([]byte(text), "", nil)
		require.Empty(t, problems, text)
		assert.Equal(t, original.Definition, read.Definition, text)
	}
}
