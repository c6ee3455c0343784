package sandboxed

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestAReleasedHostServesAgainHereAndElsewhere(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a", "b", "c")...)
	r.create(onHosts("a", "b, c"))
	r.storeOn("c")

	without := onHosts("a", "b")
	for _, query := range []string{"", "?confirm=true"} {
		assert.Contains(t, r.refused(http.MethodPut, "/clusters/shop"+query, r.spec(shop, without), http.StatusConflict).Detail, "default/data")
	}
	r.assertOn(r.change(without, "c"), "a", "b")
	r.assertReleased("c")
	r.assertOn(r.change(onHosts("a", "b, c")), "a", "b", "c")

	r.assertOn(r.change(onHosts("a", "c"), "b"), "a", "c")
	r.putNamed("other", onHosts("b", ""))
	assert.Equal(t, "b", r.awaitNamed("other", inPhase("Ready")).server().Host)
	assert.Equal(t, "other", r.host("b").Cluster)
	assert.NotSame(t, r.box.Machines().Kubernetes("a"), r.box.Machines().Kubernetes("b"))
}

func TestAServerIsReplacedByNamingAnotherHost(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a", "b", "c", "d", "e")...)
	r.create(onHosts("a, b, c", "e"))
	r.remember("before")
	r.assertOn(r.change(onHosts("b, c, d", "e"), "a"), "b", "c", "d", "e")
	r.assertReleased("a")
	r.assertOn(r.change(onHosts("b, c, d", "e, a")), "a", "b", "c", "d", "e")
	assert.Equal(t, []string{"before"}, r.memories())
	assert.Equal(t, 1, r.box.Machines().ClustersFounded())
	assert.Empty(t, r.box.Machines().Incidents())
}

func TestAnUnreachableHostIsForgottenAndCleanedLater(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a", "b")...)
	r.create(onHosts("a", "b"))
	r.refused(http.MethodPost, "/clusters/shop/nodes/b/forget", nil, http.StatusConflict)

	require.NoError(t, r.box.Hosts().PowerOff("b"))
	r.await("b to be missed", func(c cluster) bool { return c.Status.Phase == "Degraded" })
	r.confirmEdit(onHosts("a", ""))
	require.NoError(t, r.k3yard.ForgetNode(r.ctx, shop, "b"))
	r.assertOn(r.await("Ready without b", func(c cluster) bool { return c.Status.Phase == "Ready" && len(c.Status.Nodes) == 1 }), "a")
	assert.Equal(t, "not-cleaned", r.host("b").State)
	assert.Contains(t, r.refusal(shop, onHosts("a", "b")), "clean")

	require.NoError(t, r.box.Hosts().PowerOn("b"))
	assert.Equal(t, "not-cleaned", r.check("b").State)
	must(r.k3yard.CleanHost(r.ctx, rackAccount, "b"))(r.world)
	r.assertReleased("b")
	r.assertOn(r.change(onHosts("a", "b")), "a", "b")
}

func TestDeletingAClusterCanKeepItsLocalVolumes(t *testing.T) {
	r := startRack(t)
	r.stock(machine.HostOptions{Name: "a"}, machine.HostOptions{Name: "b", User: "ops", Sudo: machine.SudoNoPassword})
	c := r.create(onHosts("a", "b"))
	r.storeOn("b")
	assert.Equal(t, []string{"volumes"}, locations(r.refused(http.MethodDelete, "/clusters/shop", nil, http.StatusUnprocessableEntity)))

	r.beginDelete("?volumes=keep")
	r.awaitGone()
	kept := "/var/lib/rancher/k3yard-volumes/" + c.ID + "-b/"
	assert.Equal(t, "orders\n", r.shell("b", "cat "+kept+"pvc-*_default_data/table"))
	others := r.files("b")
	maps.DeleteFunc(others, func(path, _ string) bool { return strings.HasPrefix(path, kept) })
	assert.Equal(t, r.untouched["b"], others)
	r.assertReleased("a")
	assert.Equal(t, "free", r.check("b").State)
}
