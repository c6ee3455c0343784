package addon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestEntriesWarnOfTooFewOrTooManyNodes(t *testing.T) {
	warned := func(a Addon, workers int) string {
		keys := "ingress: {controller: traefik}\n"
		if workers > 0 {
			keys += fmt.Sprintf("pools: [{name: web, count: %d}]", workers)
		}
		spec := clustertest.Spec(t, keys)
		return strings.Join(a.warnings(&spec), " ")
	}
	assert.Empty(t, warned(traefikEntry(), 25))
	assert.Contains(t, warned(traefikEntry(), 26), "up to 26 nodes")
	assert.Contains(t, warned(longhornEntry(), 0), "Set controlPlane.dedicated to false")
	assert.Contains(t, warned(longhornEntry(), 2), "only 2 nodes")
	assert.Empty(t, warned(longhornEntry(), 3))
}
