package fuzz

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud/hosts/checks"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/node"
)

func FuzzWhatANodePrints(f *testing.F) {
	seed(f, "k3s version v1.36.5+k3s1 (abc)\ngo version go1.26", `{"release": "v1.36.5+k3s1"}`, "4 ab /", "4 ab a/..",
		"4096\n"+strings.Repeat("ab", 32)+"  /var/lib/rancher/k3s/server/db/snapshots/one\n",
		`[{"ifname": "enp7s0", "address": "86:00:00:00:00:01", "addr_info": [{"local": "10.0.0.2"}]}]`,
		"0b0e\nreboot-required\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", "a\nlevel=fatal msg=\"no \\\"token\\\"\"\nb")
	f.Fuzz(func(t *testing.T, output string) {
		if version := node.ParseVersion(output); version != "" {
			require.Contains(t, strings.Fields(output), string(version))
		}
		if given, err := node.ParseGiven(output); err == nil {
			_, isRelease := cluster.ParseVersion(string(given.Release))
			require.True(t, isRelease)
		}
		if file, err := node.ParseFile(output); err == nil {
			require.Positive(t, file.Size)
			require.Equal(t, "snapshots", filepath.Dir(filepath.Join("snapshots", file.File)), "%q must name a file in the folder", file.File)
			require.NotContains(t, file.File, "\n")
		}
		if checkup, err := node.ParseCheckup(output); err == nil {
			require.True(t, checkup.BootID != "" && len(checkup.BootID) <= 64, checkup.BootID)
		}
		if found, err := node.FindInterface(output, netip.MustParseAddr("10.0.0.2"), "86:00:00:00:00:01"); err != nil {
			require.Zero(t, found)
		}
		require.LessOrEqual(t, utf8.RuneCountInString(node.LastWords(output)), len(output))
	})
}

// The fuzzer writes one part of a sound host's answer, since a whole one is too long to make progress with.
func FuzzWhatAHostPrints(f *testing.F) {
	const mark = "\nk3yard-survey:"
	sound, err := os.ReadFile("../cloud/hosts/checks/testdata/debian.txt")
	require.NoError(f, err)
	for _, part := range strings.Split(string(sound), mark)[1:] {
		f.Add(part)
	}
	then := time.Unix(1800000000, 0)
	f.Fuzz(func(t *testing.T, part string) {
		seen := checks.Observation{Output: string(sound) + mark + part, Asked: then, Answered: then.Add(time.Second)}
		result := checks.Examine(&inventory.Host{Name: "a", Address: "a.test", Port: 22, User: "root"}, seen)
		require.NotEmpty(t, result.Findings)
		for _, finding := range result.Findings {
			said := finding.Detail + finding.Fix + result.Facts.Hostname + result.Facts.System
			require.True(t, utf8.ValidString(said) && !strings.ContainsFunc(said, unicode.IsControl), "%q", said)
			require.Less(t, len(said), 8<<10)
			require.Equal(t, finding.Verdict != inventory.Passed, finding.Fix != "", finding)
		}
	})
}
