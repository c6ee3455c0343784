package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	standInName = "imported"

	longestName = 40
	// A host name holds the cluster's name and a pool's. These are what the two may have together.
	longestPair, longestAutoscaledPair = 51, 39
	shortestPoolName                   = 4
)

var notInName, accents = regexp.MustCompile(`[^a-z0-9]+`), regexp.MustCompile(`\p{Mn}`)

func tidyName(written string, longest int) string {
	plain := accents.ReplaceAllString(norm.NFKD.String(written), "")
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(plain), "-"), "-")
	return strings.TrimRight(name[:min(len(name), longest)], "-")
}

func (c *converter) convertBasics() {
	c.convertName()
	protect := c.flag(c.file.get("protect_against_deletion"), c.release >= firstWithSwitches)
	c.spec.Protect = &protect
	if e := c.file.get("k3s_upgrade_concurrency"); e.present() {
		atOnce := c.number(e, 1)
		c.apply(e, func(s *cluster.Spec) { s.Upgrades.Concurrency = &atOnce })
	}
	if e := c.file.get("config_format_version"); c.number(e, 1) != 1 {
		c.warn(e, "The import knows only format 1, and reads the file as that.")
	}
	c.file.leave("The token is not copied: k3yard uses that of the cloud account.", "hetzner_token")
	c.file.leave("k3yard hands out kubeconfigs itself, on the cluster's page and by its client.", "kubeconfig_path")
	c.file.leave("k3yard names machines after the cluster and the pool.", "include_instance_type_in_instance_name")
	c.file.leave("k3yard leaves the root partition to the image, which grows it to the whole disk.", "grow_root_partition_automatically")
	c.file.leave("k3yard runs on Hetzner's Ubuntu and Debian images, and on no snapshot.", "snapshot_os")
}

func (c *converter) convertName() {
	e, longest := c.file.get("cluster_name"), longestName
	if c.autoscales() {
		longest = longestAutoscaledPair - shortestPoolName
	}
	written := c.text(e)
	c.try(func(s *cluster.Spec) { s.Name = tidyName(written, longest) })
	switch {
	case written == "":
		c.warn(e, "The file gives the cluster no name to use, so it is %s.", c.spec.Name)
	case written != c.spec.Name:
		c.warn(e, "The cluster is named %s: its name has up to %d lower-case letters, digits and hyphens, and is not new.", c.spec.Name, longest)
	}
}

// convertVersion keeps every release that k3yard would build.
func (c *converter) convertVersion() {
	e, current := c.file.get("k3s_version"), fmt.Sprintf("v1.%d", addon.NewestMinor)
	written := "v" + strings.TrimPrefix(c.word(e), "v")
	spellings := []string{written, written + "+k3s1", written + ".0+k3s1", strings.Replace(written, "-k3s", "+k3s", 1)}
	at := slices.IndexFunc(spellings, func(text string) bool {
		version, exact := cluster.ParseVersion(text)
		return exact && version.Distribution() == cluster.K3s
	})
	version, instead := cluster.Version(spellings[max(at, 0)]), ""
	switch minor := version.Minor(); {
	case at < 0:
		c.warn(e, "The file names no release of k3s, such as v1.36.5+k3s1. The spec has the channel %s.", current)
		instead = current
	case minor < cluster.OldestMinor:
		c.warn(e, "k3s %s is retired, and k3yard needs 1.%d or later. The spec has the channel %s: check that your workloads run on it.", version, cluster.OldestMinor, current)
		instead = current
	case minor < addon.OldestAutoscaledMinor && len(c.spec.AutoscaledGroups()) > 0:
		c.warn(e, "k3s %s is too old for k3yard's autoscaler, which needs 1.%d or later. The spec has the channel %s: check that your workloads run on it.", version, addon.OldestAutoscaledMinor, current)
		instead = current
	case minor < addon.OldestMinor:
		c.warn(e, "k3s %s is retired, and k3yard's add-ons support 1.%d to 1.%d. The spec keeps it; the channel %s is current.", version, addon.OldestMinor, addon.NewestMinor, current)
	case minor > addon.NewestMinor:
		c.warn(e, "k3s %s is newer than k3yard's add-ons support. The spec keeps it; the newest that they support is the channel %s.", version, current)
	}
	if instead == "" && string(version) != written {
		c.warn(e, "This is read as the release %s.", version)
	}
	c.spec.Kubernetes.Version = cmp.Or(instead, string(version))
}
