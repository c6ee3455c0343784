package addon

import (
	_ "embed"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	upgradeControllerVersion = "v0.20.1"
	// k3sUpgradeImage matches k3s's own image for Plans, from any registry.
	k3sUpgradeImage = `(^|/)k3s-upgrade([:@]|$)`
)

//go:embed upgrade_controller.yaml
var upgradeControllerObjects string

var (
	k3sUpgradePattern = regexp.MustCompile(k3sUpgradeImage)

	upgradeControllerValues = mustRead(strings.NewReplacer(
		"$VERSION", upgradeControllerVersion, "$K3S_IMAGE", k3sUpgradeImage, "$BUSY", cluster.BusyAnnotation).Replace(upgradeControllerObjects))
)

func mustRead(text string) (values tree) {
	if err := yaml.Unmarshal([]byte(text), &values); err != nil {
		panic(err)
	}
	return values
}

// upgradeControllerEntry is packed by k3yard, since its makers publish only manifests. It comes with no Plan.
func upgradeControllerEntry() Addon {
	return Addon{
		Name: cluster.UpgradeController, Title: "System upgrade controller", Summary: "Runs your own Plans on the nodes. Upgrading k3s stays with k3yard.",
		Version: upgradeControllerVersion, Namespace: "system-upgrade",
		Reserved: reserve("it keeps Plans out of the way of k3yard's own upgrades", "planPolicy", "planPolicyBinding", "jobPolicy", "jobPolicyBinding"),
		Leaves:   "Its Plans stay, but nothing runs them.",
		Setting:  func(a *cluster.Addons) *cluster.Addon { return &a.UpgradeController },
		values:   func(Inputs) any { return upgradeControllerValues },
		warnings: func(spec *cluster.Spec) []string {
			if !spec.Upgrades.AppliesReboots() {
				return nil
			}
			return []string{"k3yard reboots the nodes that ask for it. Leave reboots out of the system upgrade controller's Plans, or set upgrades.reboots to false."}
		},
	}
}

func upgradesK3s(o object) bool {
	return o.group() == "upgrade.cattle.io" && o.kind() == "Plan" &&
		(k3sUpgradePattern.MatchString(o.text("spec", "upgrade", "image")) || k3sUpgradePattern.MatchString(o.text("spec", "prepare", "image")))
}
