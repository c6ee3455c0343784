package browser

import (
	"regexp"
	"testing"
)

func TestTheFormBuildsAnRKE2Cluster(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters/new")
	b.fill("Name", "shop")
	b.click("#section-network > summary")
	b.click("#fold-network-cni > summary")
	b.sees("#fold-network-cni > summary", "Flannel")

	b.chooseOption("Distribution", "RKE2")
	b.sees("#basics", regexp.MustCompile(`Runs RKE2 v[\d.]+\+rke2r1`))
	b.sees("#fold-network-cni > summary", "Canal")
	b.sees("#section-settings > summary", "RKE2 settings")
	b.must(b.named("checkbox", "Encrypt pods' traffic with WireGuard").Check())
	b.sees("#fold-network-cni > summary", "Canal, encrypted")
	b.chooseOption("Network plugin", "Calico")
	b.counts(`[type=checkbox][name="network.cni.wireguard"]`, 0)
	b.audit("new-rke2")

	b.press("Create cluster")
	b.sees("main", regexp.MustCompile(`· RKE2 v[\d.]+\+rke2r1`))
	b.sees("main", "Install RKE2")
}
