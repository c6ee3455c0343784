package specdoc

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/template"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// candidates may be specs: a page's YAML blocks, a test's strings, or a whole YAML file.
func candidates(name string, content []byte) (found []string) {
	switch path.Ext(name) {
	case ".md":
		for _, block := range yamlBlock.FindAllSubmatch(content, -1) {
			found = append(found, string(block[1]))
		}
	case ".go":
		var source scanner.Scanner
		source.Init(token.NewFileSet().AddFile(name, -1, len(content)), content, nil, 0)
		for _, kind, literal := source.Scan(); kind != token.EOF; _, kind, literal = source.Scan() {
			if text, err := strconv.Unquote(literal); kind == token.STRING && err == nil && strings.Contains(text, ":") {
				found = append(found, text, "{"+text+"}") // Many tests leave out the braces.
			}
		}
	default:
		found = append(found, string(content))
	}
	return found
}

// completed takes a template's spec, and adds the name and the account that an excerpt leaves out.
func completed(text string) (spec string, ok bool) {
	var keys map[string]yaml.Node
	if len(text) > 64<<10 || yaml.Unmarshal([]byte(text), &keys) != nil || len(keys) == 0 {
		return "", false
	}
	if inner, isTemplate := keys["spec"]; isTemplate {
		if keys = nil; inner.Decode(&keys) != nil || len(keys) == 0 {
			return "", false
		}
	} else if _, hasAccount := keys["account"]; hasAccount && keys["name"].Value != "" {
		return text, true
	}
	for _, required := range []string{"name", "account"} {
		if keys[required].Value == "" {
			keys[required] = yaml.Node{Kind: yaml.ScalarNode, Value: "shop"}
		}
	}
	encoded, err := yaml.Marshal(keys)
	return string(encoded), err == nil
}

func TestEveryValidExampleInTheRepositoryPasses(t *testing.T) {
	check, repository := judge(t), os.DirFS("../..")
	source := regexp.MustCompile(`(\.md|_test\.go|\.ya?ml)$`)
	passed := map[string]int{}
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || name != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !source.MatchString(name):
			return nil
		}
		content, err := fs.ReadFile(repository, name)
		for _, text := range candidates(name, content) {
			if spec, ok := completed(text); ok && valid(spec) {
				passed[path.Ext(name)]++
				assert.NoError(t, check(spec), "%s:\n%s", name, spec)
				assert.NoError(t, check(printed(t, spec)), "%s, with its defaults:\n%s", name, spec)
			}
		}
		return err
	}))
	t.Log(passed)
	assert.Greater(t, passed[".md"], 15, "the docs' examples are no longer found")
	assert.Greater(t, passed[".go"], 200, "the tests' examples are no longer found")

	for _, builtIn := range template.BuiltIn() {
		assert.NoError(t, check(printed(t, named+"template: "+builtIn.Name)), builtIn.Name)
	}
}

func printed(t *testing.T, text string) string {
	t.Helper()
	doc, err := cluster.Parse([]byte(text))
	require.NoError(t, err)
	spec := doc.Spec.WithDefaults()
	encoded, err := spec.YAML()
	require.NoError(t, err)
	return string(encoded)
}
