package addon

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/k3yard/k3yard/internal/cluster"
)

// oldestCharts are the first versions that take k3yard's values, and that k3yard can sign in to.
var oldestCharts = map[string]string{certManager: "v1.15.0", cluster.RancherAddon: "2.13.0"}

// rancherLine is a minor release of Rancher. Its chart refuses Kubernetes minors after newest, and Rancher supports none before oldest.
type rancherLine struct {
	minor          uint
	oldest, newest int
}

var rancherLines = []rancherLine{{13, 32, 34}, {14, 33, 35}, {15, 34, 36}}

// withChosenVersions gives the entries the versions that a spec names.
func withChosenVersions(entries []Addon, spec *cluster.Spec) []Addon {
	for i, a := range entries {
		if a.chosen != nil {
			entries[i].Version = cmp.Or(a.chosen(&spec.Addons), a.Version)
		}
	}
	return entries
}

func checkChosenVersions(ps *cluster.Problems, spec *cluster.Spec) {
	for _, a := range Entries() {
		if a.chosen == nil || a.chosen(&spec.Addons) == "" {
			continue
		}
		asked, path := a.chosen(&spec.Addons), "addons."+a.Name+".version"
		if _, err := version.ParseSemantic(asked); err != nil || !versionPattern.MatchString(asked) {
			ps.Addf(path, "Give one exact version, such as %s, not %s.", a.Version, cluster.Quote(asked))
		} else if Older(asked, oldestCharts[a.Name]) {
			ps.Addf(path, "k3yard installs %s from %s on.", a.Title, oldestCharts[a.Name])
		}
	}
}

// Older compares two versions of a chart. It is false if either cannot be read.
func Older(a, b string) bool {
	first, firstErr := version.ParseSemantic(a)
	second, secondErr := version.ParseSemantic(b)
	return firstErr == nil && secondErr == nil && first.LessThan(second)
}

func rancherVersion(spec *cluster.Spec) string {
	return cmp.Or(spec.Addons.Rancher.Version, rancherEntry().Version)
}

// rancherLineOf is false too for a spec without Rancher.
func rancherLineOf(spec *cluster.Spec) (rancherLine, bool) {
	chosen, err := version.ParseSemantic(rancherVersion(spec))
	i := slices.IndexFunc(rancherLines, func(l rancherLine) bool { return err == nil && chosen.Major() == 2 && chosen.Minor() == l.minor })
	if i < 0 || !spec.Addons.Rancher.On() {
		return rancherLine{}, false
	}
	return rancherLines[i], true
}

// NewestMinorFor is the newest Kubernetes minor that all of a spec's add-ons support.
func NewestMinorFor(spec *cluster.Spec) int {
	if line, known := rancherLineOf(spec); known {
		return min(line.newest, NewestMinor)
	}
	return NewestMinor
}

// RancherRefusal says why the spec's Rancher cannot be installed on a release, or is empty.
func RancherRefusal(spec *cluster.Spec, release cluster.Version) string {
	line, known := rancherLineOf(spec)
	if !known || release.Minor() <= line.newest {
		return ""
	}
	advice := fmt.Sprintf("Use v1.%d", line.newest)
	if i := slices.IndexFunc(rancherLines, func(l rancherLine) bool { return release.Minor() <= l.newest }); i >= 0 {
		advice += fmt.Sprintf(", or set addons.rancher.version to a release of 2.%d", rancherLines[i].minor)
	}
	return fmt.Sprintf("The chart of Rancher %s refuses Kubernetes after 1.%d, and this is %s. %s.", rancherVersion(spec), line.newest, release, advice)
}

// RancherDoubt is for a release that the chart takes and Rancher's makers do not support. It is otherwise empty.
func RancherDoubt(spec *cluster.Spec, release cluster.Version) string {
	if line, known := rancherLineOf(spec); known && release != "" && release.Minor() < line.oldest {
		return fmt.Sprintf("Rancher %s supports Kubernetes 1.%d to 1.%d, and may not work on %s.", rancherVersion(spec), line.oldest, line.newest, release)
	}
	return ""
}
