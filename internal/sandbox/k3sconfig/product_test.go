package k3sconfig_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

func loadRKE2(config string) (*k3sconfig.Config, error) {
	files := root("/etc/rancher/rke2/config.yaml", config, k3sconfig.File, "not: read")
	return k3sconfig.Load(files, k3sconfig.Launch{Product: k3sconfig.RKE2, Role: k3sconfig.Server})
}

func TestRKE2HasKeysAndDefaultsOfItsOwn(t *testing.T) {
	usual, err := loadRKE2("")
	require.NoError(t, err)
	assert.Equal(t, "canal", usual.Critical.CNI)
	assert.Equal(t, []string{"local-storage", "servicelb"}, usual.Disable)
	assert.Equal(t, k3sconfig.Init, usual.Startup(root(k3sconfig.WALDir+"/0.wal", "")), "k3s's data is not its own")

	chosen, err := loadRKE2("ingress-controller: none\nenable-servicelb: true\ndisable: [rke2-metrics-server]")
	require.NoError(t, err)
	assert.Equal(t, []string{"local-storage", "traefik", "metrics-server"}, chosen.Disable)
	require.ErrorContains(t, chosen.Critical.Match(usual.Critical), "disable-servicelb")

	for _, config := range []string{"cluster-init: true", "flannel-iface: eth0", "flannel-backend: none", "disable-network-policy: true"} {
		_, err := loadRKE2(config)
		require.ErrorContains(t, err, "flag provided but not defined", config)
	}
	_, err = k3sconfig.Load(root(k3sconfig.File, "cni: canal"), k3sconfig.Launch{Role: k3sconfig.Server})
	assert.ErrorContains(t, err, "flag provided but not defined")
}
