package k3sconfig_test

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const dualRanges = "cluster-cidr: 10.42.0.0/16,fd00:42::/56\nservice-cidr: 10.43.0.0/16,fd00:43::/112\n"

func loadServer(config string) (*k3sconfig.Config, error) {
	return k3sconfig.Load(fstest.MapFS{k3sconfig.File[1:]: {Data: []byte(config)}}, k3sconfig.Launch{Role: k3sconfig.Server})
}

func TestDualStackAndIPv6AloneAreAccepted(t *testing.T) {
	dual, err := loadServer(dualRanges + "node-ip: 10.0.0.1,fd00::1")
	require.NoError(t, err)
	assert.Equal(t, "[10.43.0.10 fd00:43::a]", fmt.Sprint(dual.Critical.ClusterDNS))
	require.NoError(t, dual.Critical.AdmitNode(dual.NodeIPs))
	require.ErrorContains(t, dual.Critical.AdmitNode([]netip.Addr{netip.MustParseAddr("10.0.0.2")}), "same IP version")

	alone, err := loadServer("node-ip: fd00::1")
	require.NoError(t, err)
	assert.Equal(t, "[fd00:42::/56] [fd00:43::/112]", fmt.Sprint(alone.Critical.ClusterCIDRs, alone.Critical.ServiceCIDRs))
}

func TestFamiliesAndSizesThatKubernetesCannotUseAreRefused(t *testing.T) {
	for config, problem := range map[string]string{
		dualRanges + "node-ip: 10.0.0.1":              "and node-ip",
		dualRanges + "node-ip: fd00::1,10.0.0.1":      "must match public address family",
		"node-ip: 10.0.0.1,10.0.0.2":                  "dual-stack pair",
		"cluster-cidr: 10.42.0.0/16,10.44.0.0/16":     "dual-stack pair",
		"cluster-cidr: 10.42.0.0/16,fd00:42::/56":     "and service-cidr",
		"cluster-cidr: fd00:42::/56":                  "and service-cidr",
		"cluster-cidr: 10.42.0.0/25":                  "mask size",
		"node-ip: fd00::1\ncluster-cidr: fd00::/40":   "too big",
		"node-ip: fd00::1\nservice-cidr: fd00:1::/64": "too large",
	} {
		_, err := loadServer(config)
		assert.ErrorContains(t, err, problem, config)
	}
}
