package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestAnOwnAddressWithoutAPortHasTheBalancers(t *testing.T) {
	for keys, want := range map[string]string{
		"apiAddress: k8s.example.com":                                                  "k8s.example.com:6443",
		"apiAddress: k8s.example.com, apiBalancers: {enabled: true, port: 443}":        "k8s.example.com:443",
		"apiAddress: 'k8s.example.com:6443', apiBalancers: {enabled: true, port: 443}": "k8s.example.com:6443",
	} {
		assert.Equal(t, want, clustertest.Cluster(t, "network: {"+keys+"}").Endpoint(), keys)
	}
}
