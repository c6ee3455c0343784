package node

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestTheSettingsFileHasTypedValuesAndAppendsItsLists(t *testing.T) {
	spec := clustertest.Spec(t, `
kubernetes:
  settings: {disable: metrics-server, write-kubeconfig-mode: 0644, write-kubeconfig-group: on, etcd-snapshot-retention: "3"}
controlPlane:
  settings: {debug: yes, kubelet-arg: ["max-pods=200", "v=1 #token: x"]}
pools: [{name: a}]`)
	server, err := settingsFile(&spec, spec.Groups()[0])
	require.NoError(t, err)
	assert.Equal(t, "/etc/rancher/k3s/config.yaml.d/50-k3yard-settings.yaml", server.Path)
	assert.Equal(t, `debug: true
disable+:
    - metrics-server
etcd-snapshot-retention: 3
kubelet-arg+:
    - max-pods=200
    - "v=1 #token: x"
write-kubeconfig-group: "on"
write-kubeconfig-mode: "0644"
`, string(server.Content))

	worker, err := settingsFile(&spec, spec.Groups()[1])
	require.NoError(t, err)
	assert.Equal(t, "{}\n", string(worker.Content))
}
