package addon

import (
	_ "embed"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

const upgradeControllerVersion = "v0.20.1"

//go:embed upgrade_controller.yaml
var upgradeControllerObjects string

var (
	upgradeImagePattern = regexp.MustCompile(upgradeImageOf(cluster.K3s) + "|" + upgradeImageOf(cluster.RKE2))

	k3sControllerValues, rke2ControllerValues = upgradeControllerValues(cluster.K3s), upgradeControllerValues(cluster.RKE2)
)

// upgradeImageOf matches a distribution's own image for Plans, from any registry.
func upgradeImageOf(d cluster.Distribution) string { return `(^|/)` + string(d) + `-upgrade([:@]|$)` }

func upgradeControllerValues(d cluster.Distribution) tree {
	return mustRead(strings.NewReplacer("$VERSION", upgradeControllerVersion, "$K3S_IMAGE", upgradeImageOf(d), "$BUSY", cluster.BusyAnnotation,
		"upgrades k3s", "upgrades "+d.Title()).Replace(upgradeControllerObjects))
}

func mustRead(text string) (values tree) {
	if err := yaml.Unmarshal([]byte(text), &values); err != nil {
		panic(err)
	}
	return values
}

// upgradeControllerEntry is packed by k3yard, since its makers publish only manifests. It comes with no Plan.
func upgradeControllerEntry() Addon {
	return Addon{
		Name: cluster.UpgradeController, Title: "System upgrade controller", Summary: "Runs your own Plans on the nodes. Upgrading Kubernetes stays with k3yard.",
		Version: upgradeControllerVersion, Namespace: "system-upgrade",
		Reserved: reserve("it keeps Plans out of the way of k3yard's own upgrades", "planPolicy", "planPolicyBinding", "jobPolicy", "jobPolicyBinding"),
		Leaves:   "Its Plans stay, but nothing runs them.",
		Setting:  func(a *cluster.Addons) *cluster.Addon { return &a.UpgradeController },
		values: func(in Inputs) any {
			if in.Spec.Distribution() == cluster.RKE2 {
				return rke2ControllerValues
			}
			return k3sControllerValues
		},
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
		(upgradeImagePattern.MatchString(o.text("spec", "upgrade", "image")) || upgradeImagePattern.MatchString(o.text("spec", "prepare", "image")))
}
