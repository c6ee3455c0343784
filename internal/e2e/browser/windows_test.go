package browser

import (
	"regexp"
	"testing"
)

func TestAWindowsPoolIsChosenInTheFormAndItsPasswordRevealed(t *testing.T) {
	t.Parallel()
	b, _ := signedIn(t)
	b.visit("/clusters/new?account=sandbox-azure")
	b.fill("Name", "shop")
	b.click("#preset-development")
	b.sees("#section-pools-0 > summary", "2 ×")
	for _, part := range []string{"section-pools-0", "section-network", "fold-network-cni"} {
		b.click("#" + part + " > summary")
	}
	b.chooseOption("System", "Windows")
	b.refuses(b.labelled("System"), "k3s does not run on Windows")
	b.chooseOption("Distribution", "RKE2")
	b.refuses(b.labelled("Network plugin"), "Windows workers need flannel or calico")
	b.chooseOption("Network plugin", "Flannel")
	b.sees("#section-pools-0 > summary", "Windows")
	b.sees("#section-pools-0", "Default (windows-2022)")
	b.audit("new-windows")
	b.press("Create cluster")
	b.follow("Access")
	b.sees("#passwords", "Windows workers")
	b.audit("passwords-card")
	b.press("Reveal the password")
	b.sees("#password-windows .command code", regexp.MustCompile(`^(\w{5}-){4}\w{5}$`))
	b.audit("passwords")
	b.visit("/clusters/shop/passwords")
	b.counts("#password-windows", 0)
}
