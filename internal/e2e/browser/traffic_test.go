package browser

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const privateShop = `name: shop
account: main
controlPlane: {serverTypes: [cx23], locations: [fsn1]}
pools: [{name: batch, serverTypes: [cx33], locations: [fsn1], autoscale: {min: 1, max: 3}}]
network: {apiBalancers: {enabled: true, public: false}, nat: {enabled: true}, allow: {api: []}}
ingress: {controller: traefik, locations: [fsn1]}
addons: {hcloud-csi: {enabled: false}}
`

type balancer struct {
	PublicNet struct {
		Enabled bool
		IPv4    struct{ IP string }
	} `json:"public_net"`
}

// onlyPublicBalancer gives its IPv4 address, as the project has it.
func (p project) onlyPublicBalancer() string {
	p.t.Helper()
	var listing struct {
		Balancers []balancer `json:"load_balancers"`
	}
	require.NoError(p.t, json.Unmarshal(p.send(http.MethodGet, "/v1/load_balancers", nil), &listing))
	public := slices.DeleteFunc(listing.Balancers, func(b balancer) bool { return !b.PublicNet.Enabled })
	require.Len(p.t, public, 1)
	return public[0].PublicNet.IPv4.IP
}

func TestAPrivateClusterShowsWhereTrafficEntersAndWhatAutoscales(t *testing.T) {
	t.Parallel()
	b, _, p := withProject(t)
	b.createFromYAML(privateShop)
	b.sees("#phase", "Ready")
	ingress := p.onlyPublicBalancer()
	b.sees("#reach", "Only the private network can connect")
	b.sees("#ingress", regexp.MustCompile(`Point DNS at:\s*A\s*`+regexp.QuoteMeta(ingress)))
	b.sees("#nat", "Ready")
	b.sees("#autoscaling", regexp.MustCompile(`1 node\s*of 1 to 3`))
	b.sees("main", regexp.MustCompile(`€[\d.]+ to €[\d.]+ as it scales`))
	b.sees("main", "cx33, pool batch")
	b.audit("private-overview")

	b.follow("Outputs")
	b.counts("#outputs-balancers tbody tr", 2)
	b.sees("#outputs-balancers", ingress)
	b.sees("#outputs-nodes", "pool batch, autoscaled")
	b.sees("main", regexp.MustCompile(`Public API\s*None`))
	b.audit("private-outputs")

	b.follow("Nodes")
	b.counts(`td:text-is("None, behind NAT")`, 2)
	b.audit("private-nodes")
	b.click(`tr:has-text("NAT machine") a`)
	b.sees("main", "This machine runs no k3s")
	b.audit("nat-machine")
}
