package kubeapi_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func TestEachNodeKeepsItsOwnPodRangesUntilNoneIsLeft(t *testing.T) {
	h := start(t, kubeapi.Config{ClusterCIDR: "10.50.0.0/23", MoreCIDRs: []netip.Prefix{netip.MustParsePrefix("fd00:50::/56")}})
	for _, name := range []string{"a", "b", "a", "c"} {
		h.register(kubeapi.Kubelet{Name: name})
	}
	assert.Equal(t, []string{"10.50.0.0/24", "fd00:50::/64"}, h.node("a").Spec.PodCIDRs)
	assert.Equal(t, []string{"10.50.1.0/24", "fd00:50:0:1::/64"}, h.node("b").Spec.PodCIDRs)
	assert.Equal(t, "10.50.1.0/24", h.node("b").Spec.PodCIDR)
	assert.Empty(t, h.node("c").Spec.PodCIDRs)
}
