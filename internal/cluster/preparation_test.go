package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestEachFaultOfTheSetupIsReportedAtItsField(t *testing.T) {
	assertRefusals(t, []refusal{
		{"setup: {packages: [jq, --purge]}", "setup.packages[1]", "not a package"},
		{"setup: {packages: curl-}", "setup.packages[0]", "not a package"},
		{"pools: [{name: a, setup: {packages: 'jq;reboot'}}]", "pools[0].setup.packages[0]", "not a package"},
		{"setup: {packages: " + list("p%d", 101) + "}", "setup.packages", "the most is 100"},
		{"setup: {before: " + list("echo %d", 51) + "}", "setup.before", "the most is 50"},
		{"controlPlane: {setup: {after: " + strings.Repeat("a", 64<<10+1) + "}}", "controlPlane.setup.after", "the most is 65536"},
		{`setup: {after: [ls, "a\0b"]}`, "setup.after[1]", "NUL"},
		{"setup:\n  before:\n    - echo note: done", "setup.before[0]", "Put it in quotes"},
	})
}

func TestAPoolsSetupFollowsTheClusters(t *testing.T) {
	spec := clustertest.Spec(t, `setup: {packages: "jq, g++ jq", before: "if true; then\r\n\tls\r\nfi\r\n"}
pools: [{name: a, setup: {packages: ["libc6:arm64=2.39-0ubuntu8"], before: [" pwd ", ""], after: [true]}}]`)
	assert.Equal(t, cluster.Preparation{
		Packages: []string{"jq", "g++", "libc6:arm64=2.39-0ubuntu8"}, Before: []string{"if true; then\n\tls\nfi", "pwd"}, After: []string{"true"},
	}, spec.PreparationOf(spec.Groups()[1]))

	printed, err := spec.YAML()
	require.NoError(t, err)
	assert.Contains(t, string(printed), "    - |-\n      if true; then\n      \tls\n      fi\n")
}

func TestValuesMayBeWrittenAsKeys(t *testing.T) {
	spec := clustertest.Spec(t, `pools: [{name: a, labels: &ours {tier: "on"}}]
addons:
  headlamp:
    enabled: true
    values: {replicaCount: 2, podLabels: {<<: *ours}} # two are enough`)
	assert.YAMLEq(t, `{replicaCount: 2, podLabels: {tier: "on"}}`, string(spec.Addons.Headlamp.Values))

	printed, err := spec.YAML()
	require.NoError(t, err)
	assert.Regexp(t, `values: \|-?\n      replicaCount: 2\n      podLabels:\n        <<:\n          tier: "on"\n`, string(printed))
}
