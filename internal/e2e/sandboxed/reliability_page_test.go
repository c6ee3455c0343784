package sandboxed

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryTestInTheTableOfKnownFaultsExists(t *testing.T) {
	const internal = "../.."
	page, err := os.ReadFile(filepath.Join(internal, "../docs/reliability.md"))
	require.NoError(t, err)
	_, section, found := strings.Cut(string(page), "\n## Known faults of clouds and k3s\n")
	require.True(t, found)
	section, _, _ = strings.Cut(section, "\n## ")

	var sources strings.Builder
	for _, pattern := range []string{"*/*_test.go", "*/*/*_test.go"} {
		files, err := filepath.Glob(filepath.Join(internal, pattern))
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			sources.Write(text)
		}
	}
	names, missing := regexp.MustCompile(`\bTest[A-Z]\w*`).FindAllString(section, -1), []string{}
	require.NotEmpty(t, names)
	for _, name := range names {
		if !strings.Contains(sources.String(), "\nfunc "+name+"(") {
			missing = append(missing, name)
		}
	}
	assert.Empty(t, missing)
}
