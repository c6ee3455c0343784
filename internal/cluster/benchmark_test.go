package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

// BenchmarkLargestInputs takes the costliest shapes of text under 1 MiB through every check.
func BenchmarkLargestInputs(b *testing.B) {
	numbered := func(format string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	many := strings.Repeat
	for name, text := range map[string]string{
		"unknown keys":    numbered(many("k", 30)+"%d: 1\n", 24_000),
		"pools":           "pools: [" + many("{},", 49_000) + "]",
		"labels":          "controlPlane:\n labels:\n" + numbered("  example.com/label-%d: value\n", 24_000),
		"taints":          "controlPlane: {taints: [" + numbered("k%d=v:NoSchedule,", 45_000) + "]}",
		"unknown types":   "controlPlane:\n serverTypes: " + many("a,", 500_000),
		"types by places": "controlPlane:\n serverTypes: " + many("cax11,", 80_000) + "\n locations: fsn1," + many("nbg1,", 80_000),
		"pools by places": "pools: [" + many("{},", 40_000) + "]\ncontrolPlane:\n locations: " + many("nbg1,", 150_000),
		"ranges":          "network:\n allow:\n  ssh: " + many("::,", 330_000),
		"SSH keys":        "sshKeys: [" + many("ssh-ed25519 AAAA,", 49_000) + "]",
		"flat list":       "pools: [" + many("a,", 500_000) + "]",
		"brackets":        many("[", 1_000_000),
		"deep brackets":   "a: [" + many(many("[", 9000)+many("]", 9000)+",", 55) + "]",
		"documents":       many("---\n", 250_000),
		"comments":        many("#\n\n", 330_000) + "a: b",
		"nested comments": numbered("a%d:\n b:\n  c: d\n  #\n #\n#\n", 34_000),
		"anchors":         "a: [" + numbered("&a%d b,", 90_000) + "]",
		"directives":      numbered("%%TAG !a%d! b\n", 60_000) + "---\na: b",
		"surrogates":      `{"name": "` + many(`\ud83d\ude00`, 80_000) + `"}`,
	} {
		b.Run(name, func(b *testing.B) {
			if len(text) > cluster.MaxSpecBytes {
				b.Fatalf("%d bytes would be refused unread", len(text))
			}
			for b.Loop() {
				if doc, err := cluster.Parse([]byte(text)); err == nil {
					spec := doc.Spec.WithDefaults()
					problems := spec.Validate()
					spec.FillFrom(clustertest.Catalogue())
					_ = doc.Report(problems.Merge(spec.ValidateAgainst(clustertest.Catalogue(), nothingBuilt)))
				}
			}
		})
	}
}

func nothingBuilt(cluster.Group) bool { return false }
