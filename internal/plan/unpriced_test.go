package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

func billed(lines []cluster.BillLine) (texts []string) {
	for _, line := range lines {
		texts = append(texts, fmt.Sprintf("%d × %s: %s", line.Count, line.What, cluster.AtLeast("EUR", line.Price.Monthly, line.Price.Unknown)))
	}
	return texts
}

func onLargeCloud(t *testing.T, keys string) (cluster.Spec, plan.Estimate) {
	t.Helper()
	spec := clustertest.LargeCloudSpec(t, keys)
	return spec, plan.Foresee(&cluster.Cluster{}, &spec, clustertest.LargeCloud(), cloud.Listing{}).Estimate
}

func TestDisksAreBilledApartAndDefaultsAreGeneralPurposeTypes(t *testing.T) {
	spec, estimate := onLargeCloud(t, "pools: [{name: web, count: 2, diskGB: 100}]")
	assert.Equal(t, []string{"standard_d2s_v5", "standard_d2as_v5"}, spec.Pools[0].ServerTypes)
	assert.Equal(t, []string{
		"1 × standard_d2s_v5, control plane: €70.00", "2 × standard_d2s_v5, pool web: €140.00",
		"1 × Disk, 40 GB: €5.00", "2 × Disk, 100 GB: €18.00", "3 × IPv4 address: €9.00",
	}, billed(estimate.Bill.Lines))
	assert.Equal(t, []any{"242", false}, []any{estimate.MonthlyMax.String(), estimate.MaxUnknown})
	assert.Empty(t, plan.Unpriced(&spec, clustertest.LargeCloud()))
}

func TestAnUnknownPriceIsNeverTakenForNothing(t *testing.T) {
	spec, estimate := onLargeCloud(t, "pools: [{name: web, count: 2, serverTypes: [standard_d2s_v5, standard_e2s_v5]}]")
	assert.False(t, estimate.Bill.Total.Unknown)
	assert.True(t, estimate.MaxUnknown, "the fallback has no price")
	assert.Equal(t, []string{"2 × standard_e2s_v5: unknown"}, billed(plan.Unpriced(&spec, clustertest.LargeCloud())))

	spec, estimate = onLargeCloud(t, "controlPlane: {diskGB: 500}")
	assert.Equal(t, "at least €73.00", cluster.AtLeast("EUR", estimate.Bill.Total.Monthly, estimate.Bill.Total.Unknown))
	assert.Equal(t, []string{"1 × Disk, 500 GB: unknown"}, billed(plan.Unpriced(&spec, clustertest.LargeCloud())))

	wanted := cluster.Choice{ServerType: "standard_d2s_v5", Location: "westeurope-1"}
	got := cluster.Choice{ServerType: "standard_e2s_v5", Location: "westeurope-1"}
	assert.Contains(t, plan.FallbackNote(cluster.GCE.Can(), clustertest.LargeCloud(), "ubuntu-24.04", wanted, got, []string{"a"}), "the difference in price is unknown")
	assert.Contains(t, plan.Suggest(&spec, spec.Groups()[0], clustertest.LargeCloud()), "standard_e2s_v5 in westeurope-1/westeurope-2 (price unknown)")
}
