package service

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestProblemsOfTheTextTheSpecAndTheCatalogueComeTogether(t *testing.T) {
	y := newYard(t)
	_, err := y.apply(y.admin, `name: Shop
account: sandbox
colour: blue
kubernetes: {version: v1.36.99+k3s1}
controlPlane:
  count: 2
  locations: [fsn1, ash]
pools:
  - {name: web, serverTypes: [cx22], image: windows}
`)
	assert.Equal(t, []string{
		"name", "colour", "kubernetes.version", "controlPlane.count", "controlPlane.locations[1]",
		"pools[0].serverTypes[0]", "pools[0].image",
	}, locations(err))
	clusters, err := y.Clusters(t.Context(), y.admin)
	require.NoError(t, err)
	assert.Empty(t, clusters)
}

func TestASpecIsPricedBeforeItHasAName(t *testing.T) {
	y := newYard(t)
	preview, err := y.PreviewCluster(t.Context(), y.admin, y.parse("{account: sandbox, template: production}"), Precondition{})
	require.NoError(t, err)
	assert.Equal(t, []string{"name"}, locations(preview.Problems))
	assert.Equal(t, "52.43", preview.Estimate.Bill.Total.Monthly.StringFixed(2), "3 × 5.49 + 3 × 8.49 + 7.49 + 6 × 0.50")
}

// race applies each spec at once, and counts those that were taken.
func (y *yard) race(expect Precondition, specs ...string) int {
	var taken atomic.Int32
	var racers sync.WaitGroup
	for _, spec := range specs {
		doc := y.parse(spec)
		racers.Go(func() {
			_, err := y.ApplyCluster(y.t.Context(), y.admin, doc, expect)
			if err == nil {
				taken.Add(1)
			}
		})
	}
	racers.Wait()
	return int(taken.Load())
}

func TestOfSimultaneousRequestsOnlyOneMeetsItsPrecondition(t *testing.T) {
	y := newYard(t)
	specs := make([]string, 6)
	for i := range specs {
		specs[i] = "{name: shop, account: sandbox}"
	}
	assert.Equal(t, 1, y.race(Precondition{MustBeNew: true}, specs...))

	for i := range specs {
		specs[i] = fmt.Sprintf("{name: shop, account: sandbox, controlPlane: {labels: {edit: %d}}}", i)
	}
	assert.Equal(t, 1, y.race(Precondition{Generation: 1}, specs...))
}

func TestNobodyDoesAnythingWithoutSigningIn(t *testing.T) {
	y := newYard(t)
	_, err := y.apply(y.admin, "{name: shop, account: sandbox}")
	require.NoError(t, err)

	ctx, nobody := t.Context(), Actor{}
	for name, err := range map[string]error{
		"accounts":   second(y.Accounts(ctx, nobody)),
		"add":        second(y.AddAccount(ctx, nobody, NewAccount{})),
		"token":      y.ReplaceToken(ctx, nobody, SandboxAccount, ""),
		"remove":     y.RemoveAccount(ctx, nobody, SandboxAccount),
		"catalogue":  second(y.Catalogue(ctx, nobody, SandboxAccount)),
		"clusters":   second(y.Clusters(ctx, nobody)),
		"log":        second(y.ClusterLog(ctx, nobody, "shop", 0)),
		"apply":      second(y.apply(nobody, "{name: other, account: sandbox}")),
		"pause":      y.PauseCluster(ctx, nobody, "shop"),
		"kubeconfig": second(y.IssueKubeconfig(ctx, nobody, "shop", KubeconfigRequest{Type: Direct})),
		"delete":     y.DeleteCluster(ctx, nobody, "shop", cluster.KeepVolumes),
	} {
		assert.Equal(t, Unauthenticated, kindOf(err), name)
	}
}

func second[T any](_ T, err error) error { return err }

func TestAReleaseWithoutAdmissionPoliciesIsRefused(t *testing.T) {
	p := &Preview{Version: "v1.29.15+k3s1"}
	p.checkSupport()
	assert.Equal(t, []string{"kubernetes.version"}, locations(p.Problems))

	p = &Preview{Version: "v1.30.0+k3s1"}
	assert.Len(t, p.checkSupport(), 1, "the add-ons are newer")
	assert.Empty(t, p.Problems)
}
