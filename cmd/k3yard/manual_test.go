package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fenced  = regexp.MustCompile("(?s)```.*?```")
	link    = regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)\s]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	// shown finds k3yard at the start of a command, in a code span or after a pipe or variables.
	shown = regexp.MustCompile("(?m)(?:^ *|`|\\$ |\\| |<\\(|=\\S* )k3yard ((?:\\\\\n|[^\n`|&#)])*)")
)

// manual has the text of each page by its path.
func manual(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

func anchors(page string) (found []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestTheManualsLinksLeadSomewhereAndTheReadmeHasEachPage(t *testing.T) {
	pages := manual(t)
	for path, page := range pages {
		if name, inDocs := strings.CutPrefix(path, "../../docs/"); inDocs {
			assert.Contains(t, pages["../../README.md"], "(docs/"+name+")")
		}
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, path) && match[2] != "" {
				assert.Contains(t, anchors(pages[target]), match[2], "%s links to %s", path, target)
			}
		}
	}
}

func TestTheManualShowsOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	seen := map[*cobra.Command]bool{}
	for path, page := range manual(t) {
		code := strings.Join(regexp.MustCompile("(?s)```(?:sh|console).*?```").FindAllString(page, -1), "\n")
		spans := strings.Join(regexp.MustCompile("`[^`\n]+`").FindAllString(fenced.ReplaceAllString(page, ""), -1), "\n")
		for _, match := range shown.FindAllStringSubmatch(code+"\n"+spans, -1) {
			words := strings.Fields(match[1])
			command, _, err := root.Find(words)
			require.NoError(t, err, "%s: %s", path, match[0])
			seen[command] = true
			for _, word := range words {
				if flag, isFlag := strings.CutPrefix(strings.Trim(word, "[]"), "--"); isFlag {
					assert.NotNil(t, command.Flag(flag), "%s: %s has no --%s", path, command.CommandPath(), flag)
				}
			}
		}
	}
	assert.Greater(t, len(seen), 15)
}
