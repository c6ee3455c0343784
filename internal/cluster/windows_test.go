package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

const (
	rke2OnAzure  = "provider: azure\nkubernetes: {distribution: rke2}\n"
	fitsWindows  = rke2OnAzure + "network: {cni: {plugin: calico}}\n"
	aWindowsPool = "pools: [{name: win, os: windows}]\n"
)

func TestWhatCannotWorkOnWindowsIsRefusedWithTheReason(t *testing.T) {
	pool := func(keys string) string { return fitsWindows + "pools: [{name: win, os: windows, " + keys + "}]" }
	for _, r := range []refusal{
		{"provider: azure\n" + aWindowsPool, "pools[0].os", "k3s does not run on Windows"},
		{"kubernetes: {distribution: rke2}\n" + aWindowsPool, "pools[0].os", "only on Microsoft Azure"},
		{fitsWindows + "controlPlane: {os: windows}\npools: [{name: web}]", "controlPlane.os", "Only a pool"},
		{fitsWindows + "pools: [{name: win, os: plan9}]", "pools[0].os", "Use linux or windows"},
		{fitsWindows + "pools: [{name: win, image: windows-2022}]", "pools[0].image", "os: windows"},
		{rke2OnAzure + aWindowsPool, "network.cni.plugin", `flannel or calico, not "canal"`},
		{rke2OnAzure + aWindowsPool + "network: {cni: {plugin: flannel, wireguard: true}}", "network.cni.wireguard", "WireGuard"},
		{fitsWindows + aWindowsPool + "registries: {embedded: true}", "registries.embedded", "sharing of images"},
		{fitsWindows + aWindowsPool + "controlPlane: {taints: ['CriticalAddonsOnly:NoExecute']}", "controlPlane.taints", "nowhere to run"},
		{pool("image: ubuntu-24.04"), "pools[0].image", "Use windows-2022"},
		{pool("diskGB: 127"), "pools[0].diskGB", "at least 128 GB"},
		{pool("setup: {packages: [jq]}"), "pools[0].setup.packages", "for Linux"},
		{pool("setup: {after: [date]}"), "pools[0].setup.after", "for Linux"},
		{pool("settings: {selinux: true}"), "pools[0].settings", "selinux is for Linux"},
	} {
		t.Run(r.location+" "+r.words, func(t *testing.T) {
			_, problems := check(t, named(r.keys))
			r.assertOnly(t, problems)
		})
	}
	catalogue := clustertest.Catalogue()
	catalogue.Images = append(catalogue.Images, cluster.Image{Name: cluster.WindowsImage, Arch: cluster.ArchX86})
	for _, r := range []refusal{
		{pool("serverTypes: [cax11], locations: [fsn1]"), "pools[0].serverTypes[0]", "only with x86"},
		{pool("serverTypes: [cx23, tiny1]"), "pools[0].serverTypes[1]", "needs 2 and 4 GB"},
	} {
		spec := clustertest.Spec(t, r.keys)
		r.assertOnly(t, spec.ValidateAgainst(catalogue, nothingBuilt))
	}
}

func TestAWindowsPoolHasItsOwnDefaultsAndNothingOfLinux(t *testing.T) {
	spec := clustertest.Spec(t, fitsWindows+"controlPlane: {locations: fsn1}\nsetup: {packages: [jq]}\npools: [{name: win, os: ' Windows'}, {name: web, os: linux, count: 0}]")
	windows, linux := spec.Groups()[1], spec.Groups()[2]
	assert.Equal(t, []string{"windows-2022", "ubuntu-24.04"}, []string{windows.Image, linux.Image})
	assert.Equal(t, []int{128, 40}, []int{spec.DiskOf(windows), spec.DiskOf(linux)})
	assert.Equal(t, "cx33", windows.ServerTypes[0])
	assert.Equal(t, []cluster.Taint{{Key: "os", Value: "windows", Effect: "NoSchedule"}}, spec.TaintsOf(windows))
	assert.Empty(t, spec.PreparationOf(windows).Packages)
	assert.False(t, spec.ServersReserved(), "the add-ons have only the servers to run on")
}

func TestAComputerNameHasAtMost15Characters(t *testing.T) {
	for pool, want := range map[string]string{"win": "win-x2x2", "a-very-long-pool": "a-very-lon-x2x2", "ninechars-more": "ninechars-x2x2"} {
		n := cluster.Node{Pool: pool, Name: cluster.NodeName("shop", clustertest.ID, pool, "x2x2")}
		assert.Equal(t, want, n.ComputerName())
	}
}
