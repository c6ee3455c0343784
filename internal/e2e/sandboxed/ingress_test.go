package sandboxed

import (
	"bufio"
	"fmt"
	"net/http"
	"net/netip"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

var webVisitor = netip.MustParseAddr("203.0.113.7")

// visit is one request from the internet. It gives Traefik's status, and the client address that it would pass on.
func (w *world) visit(address string, port uint16) (string, error) {
	conn, err := w.box.Hetzner().Dial(w.ctx, webVisitor, netip.AddrPortFrom(netip.MustParseAddr(address), port))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: shop.example\r\n\r\n")
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(answer.StatusCode, " ", answer.Header.Get(kubeapi.ClientHeader)), answer.Body.Close()
}

// awaitTraefik gives its answer, which must be the same on both ports.
func (w *world) awaitTraefik(address string) string {
	w.t.Helper()
	answers := map[uint16]string{}
	for _, port := range []uint16{80, 443} {
		w.until(func() (err error) {
			answers[port], err = w.visit(address, port)
			return err
		})
	}
	assert.Equal(w.t, answers[80], answers[443])
	return answers[80]
}

// servingBalancer checks that a location's balancer brings a visitor's address to Traefik, over the private network.
func (w *world) servingBalancer(c cluster, location string) (balancer *hcloud.LoadBalancer) {
	w.t.Helper()
	name := shop + "-" + c.ID[:5] + "-ingress-" + location
	find := func() bool {
		balancer = got(w.console().LoadBalancer.GetByName(w.ctx, name))(w)
		return balancer != nil
	}
	w.eventually(name, find)
	assert.Equal(w.t, "404 "+webVisitor.String(), w.awaitTraefik(balancer.PublicNet.IPv4.IP.String()))
	require.True(w.t, find())
	assert.Equal(w.t, location, balancer.Location.Name)
	for _, target := range balancer.Targets {
		assert.True(w.t, target.UsePrivateIP)
	}
	return balancer
}

func TestIngressBalancersFollowTheirLocationsAndGoWithTheIngress(t *testing.T) {
	// It can have more nodes than a balancer has places.
	const base = oneServer + `network: {cni: {wireguard: true}}
pools:
  - {name: web, count: 1, serverTypes: [cx33], locations: [fsn1]}
  - {name: batch, autoscale: {min: 0, max: 30}, serverTypes: [cx33], locations: [fsn1], taints: ["batch:NoSchedule"]}
`
	w := start(t)
	c := w.create(base + "ingress: {controller: traefik, locations: [fsn1, hel1]}")
	assert.Equal(t, "wireguard-native", w.k3sReads(c.server()).Critical.FlannelBackend)
	first, second := w.servingBalancer(c, "fsn1"), w.servingBalancer(c, "hel1")
	require.Len(t, first.Targets, 1, "the server runs no Traefik, and takes no target's place")
	_, err := w.visit(c.worker().PublicIP, uint16(first.Services[0].DestinationPort))
	require.ErrorIs(t, err, hetzner.ErrFiltered)

	w.confirmEdit(base + "ingress: {controller: traefik, locations: [hel1]}")
	w.awaitEdited()
	w.awaitCount(hetzner.LoadBalancers, 1)
	assert.Equal(t, second.ID, w.servingBalancer(c, "hel1").ID, "its address is in someone's DNS")

	w.confirmEdit(base)
	w.awaitEdited()
	w.awaitCount(hetzner.LoadBalancers, 0)

	w.confirmEdit(base + "ingress: {controller: traefik}")
	w.awaitEdited()
	w.servingBalancer(c, "fsn1")
	w.deleteLeavesNothing()
}
