package specform

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestRulesAreReadAsPeopleTypeThem(t *testing.T) {
	want := clustertest.Spec(t, `network: {rules: [{port: 443, from: [192.0.2.0/24, "::/0"], description: "Web #1"}]}`)
	for _, text := range []string{writeRules(want.Network.Rules), "# ours\r\nTCP 443 192.0.2.0/24, ::/0 #Web #1\r\n", "443/tcp FROM 192.0.2.0/24 ::/0 # Web #1"} {
		typed := cluster.Spec{Network: cluster.Network{Rules: readRules(text)}}
		assert.Equal(t, want.Network.Rules, typed.WithDefaults().Network.Rules, text)
	}
	assert.Equal(t, []string{"443", "::/0"}, readRules("tcp 80 443 ::/0")[0].From, "a second port is left for validation to refuse")
}

func TestRulesAndNodePortsSurviveTheFormAndItsYAML(t *testing.T) {
	spec := clustertest.Spec(t, `network: {allow: {nodePorts: [192.0.2.1]}, rules: [{protocol: gre, from: 192.0.2.1, description: '"a": b'}]}`)
	form := FromSpec(&spec)
	text, err := form.YAML()
	require.NoError(t, err)
	document, err := cluster.Parse([]byte(text))
	require.NoError(t, err)
	assert.Equal(t, spec.Network, document.Spec.WithDefaults().Network)
}
