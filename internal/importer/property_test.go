package importer

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
)

// checkPromises holds for any input: it is refused with a reason, or gives a valid spec that is open only by a warning or the file's word.
func checkPromises(t require.TestingT, file string, opts Options) (told string) {
	result, err := HetznerK3s([]byte(file), opts)
	if err != nil {
		_, explained := errors.AsType[cluster.Problems](err)
		require.True(t, explained, err)
		return err.Error()
	}
	requireValid(t, result)
	allow, warnings := result.Spec.WithDefaults().Network.Allow, result.Warnings.Error()
	if !strings.Contains(file, "/0") && !strings.Contains(file, `\`) && !strings.Contains(file, "\x00") {
		require.Equal(t, strings.Contains(warnings, "SSH is open to everyone"), cluster.Open(allow.SSH))
		require.True(t, !cluster.Open(allow.API) || strings.Contains(warnings, "The API is open to everyone"))
	}
	require.True(t, len(allow.NodePorts) == 0 || strings.Contains(warnings, "opens the node ports"))
	return result.everything()
}

var oddValues = []string{
	"", "true", "false", "0", "2", "-1", "99", "1000", "[]", "{}", "[a, [b]]", "{a: b}", "new", "none", "control", "external", "ash", "sin", "cilium", "native",
	"10.0.0.0/8", "10.43.0.0/16", "10.0.0.0/24", "172.31.0.0/16", "198.19.0.0/16", "'::1'", "a:NoExecute", `"a\nb"`, `"\0"`, `" \t"`, "ü", "${X}", "{{ x }}", "','", "'-'",
	strings.Repeat("long", 30),
}

func TestAnyEditOfAFileKeepsThePromises(t *testing.T) {
	t.Parallel()
	value := regexp.MustCompile(`^( *(- )?\w+:| *-).*`)
	rapid.Check(t, func(t *rapid.T) {
		file := strings.ReplaceAll(fixture(t, rapid.SampledFrom(fixtures).Draw(t, "fixture")), "/0", "/1")
		// Its secret is known only by the line that an edit may remove.
		lines := strings.Split(strings.Replace(file, "register sesame", "register", 1), "\n")
		for range rapid.IntRange(1, 12).Draw(t, "edits") {
			at := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
			edited := slices.Clone(lines)
			switch rapid.IntRange(0, 5).Draw(t, "edit") {
			case 0:
				edited = slices.Delete(edited, at, at+1)
			case 1:
				edited[at] = strings.TrimPrefix(edited[at], "  ")
			case 2:
				edited = slices.Insert(edited, at, rapid.SampledFrom(lines).Draw(t, "copied"))
			default:
				edited[at] = value.ReplaceAllString(edited[at], "$1") + " " + rapid.SampledFrom(oddValues).Draw(t, "value")
			}
			if _, err := cluster.ReadTree([]byte(strings.Join(edited, "\n"))); err == nil {
				lines = edited
			}
		}
		told := checkPromises(t, strings.Join(lines, "\n"), Options{Account: rapid.SampledFrom([]string{"", "main"}).Draw(t, "account")})
		require.NotContains(t, told, sesame)
	})
}

func FuzzHetznerK3s(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, file string) { checkPromises(t, file, Options{}) })
}
