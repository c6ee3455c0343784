package sandboxed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestAFamilyWithoutQuotaGivesWayToAnother(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		small, large, other, quota := "standard_d2s_v5", "standard_d4s_v5", "standard_d2as_v5", "standardDSv5Family"
		if a.account.Provider == standin.GCE.Name {
			small, large, other, quota = "n2-standard-2", "n2-standard-4", "e2-standard-2", "N2_CPUS"
		}
		ofTypes := func(types ...string) string {
			return fmt.Sprintf("controlPlane: {count: 1, serverTypes: [%s]}\npools: []\n", strings.Join(types, ", "))
		}
		require.NoError(t, a.estate.Inject(standin.Faults{NoQuota: []string{small}}))

		a.put(ofTypes(small, large))
		block := a.await("a block", func(c cluster) bool { return len(c.Status.Blocks) > 0 }).Status.Blocks[0]
		assert.Contains(t, block.Message, quota)
		assert.Contains(t, block.Advice, "another family")

		a.put(ofTypes(small, large, other))
		c := a.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })
		assert.Equal(t, other, c.server().ServerType)
		assert.Contains(t, a.log(), small+" is sold out or over its quota")
		a.assertWhole(c)
	})
}
