package template

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

// ownerFields are those that were found unfit for members.
var ownerFields = append([]Field{
	"controlPlane.hosts", "pools.hosts", "network.existing", "network.subnetwork", "controlPlane.placementGroup", "pools.placementGroup", "network.allow.nodePorts", "network.rules", "network.domain", "network.apiAddress",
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
	// They decide who reaches the API and the nodes, and whether pods' traffic is encrypted.
	"network.subnets.controlPlane", "network.subnets.workers", "network.subnets.balancers",
	"network.apiBalancers.enabled", "network.apiBalancers.locations", "network.apiBalancers.public", "network.apiBalancers.port",
	"network.nat.enabled", "network.nat.serverTypes", "network.nat.locations", "network.cni.plugin", "network.cni.routing", "network.cni.wireguard",
	// A mirror chooses the images that system pods run, and is sent whichever of the team's secrets it names.
	"registries.embedded", "registries.mirrors",
	// These run as root on the nodes.
	"setup.packages", "setup.before", "setup.after", "pools.setup.packages", "pools.setup.before", "pools.setup.after",
	"controlPlane.setup.packages", "controlPlane.setup.before", "controlPlane.setup.after",
	"addons.system-upgrade-controller.enabled", "addons.longhorn.enabled", "addons.ceph-client.enabled", "addons.ceph-csi-rbd.enabled", "addons.ceph-csi-cephfs.enabled",
	// Rancher is cluster-admin where it runs, and in each cluster that is registered in it.
	"addons.rancher.enabled", "addons.rancher.hostname", "rancher.cluster", "rancher.url", "rancher.tokenSecret", "rancher.ca",
	// An old chart may have a known way in.
	"addons.rancher.version", "addons.cert-manager.version",
	// Helm installs them as cluster-admin.
	"addons.charts", "addons.manifests",
	// It goes with the image.
	"pools.os",
	// The workers get one of the team's secrets, and whoever runs that control plane is root on them.
	"controlPlane.external", "network.allow.peers",
	"kubernetes.components.containerd", "kubernetes.components.runc", "kubernetes.components.crictl", "kubernetes.components.cniPlugins",
	// Nobody may set these.
	"controlPlane.os", "controlPlane.autoscale.min", "controlPlane.autoscale.max",
}, overrideFields()...)

// overrideFields can give a chart's pods any image, and any of the team's secrets.
func overrideFields() []Field {
	var fields []Field
	for _, keys := range new(cluster.Addons).Keys() {
		fields = append(fields, Field("addons."+keys.Name+".values"), Field("addons."+keys.Name+".valuesSecret"))
	}
	return fields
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
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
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

func TestTheManualsExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../docs/templates.md")
	require.NoError(t, err)
	examples := strings.Split(string(page), "```yaml\n")[1:]
	require.NotEmpty(t, examples)
	for _, rest := range examples {
		example, _, _ := strings.Cut(rest, "```")
		_, problems := Parse([]byte(example), "", []string{"web"})
		assert.Empty(t, problems, example)
	}
}
