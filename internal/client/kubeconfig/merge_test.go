package kubeconfig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	shop, gateway = "k3yard-shop", "https://gateway.example/clusters/shop"

	theirs = `# Mine.
apiVersion: v1
kind: Config
current-context: work # for now
future: {key: 1.10}
clusters:
- name: work
  cluster:
    server: https://work.example
    certificate-authority: certs/ca.pem
users:
- name: work
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: login, interactiveMode: Never}
contexts:
- name: work
  context: {cluster: work, user: work, namespace: "no"}
`
)

func configOf(name, server, user string) string {
	return fmt.Sprintf(`kind: Config
apiVersion: v1
current-context: %[1]s
clusters: [{name: %[1]s, cluster: {server: %[2]q}}]
users: [{name: %[1]s, user: {%[3]s}}]
contexts: [{name: %[1]s, context: {cluster: %[1]s, user: %[1]s}}]
`, name, server, user)
}

func issue(name, server, token string) Issued {
	return Issued{Text: []byte(configOf(name, server, "token: "+token)), Dashboard: "https://k3yard.example"}
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// merged is what kubectl then reads.
func merged(t *testing.T, issued Issued, files ...string) *clientcmdapi.Config {
	t.Helper()
	_, err := Merge(t.Context(), files, issued)
	require.NoError(t, err)
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	require.NoError(t, err)
	return config
}

func TestAMergeOnlyAddsLines(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(theirs)
	require.NoError(t, err)
	for _, text := range []string{theirs, "\ufeff" + strings.ReplaceAll(theirs, "\n", "\r\n"), utf16, theirs + "---\n"} {
		path := fileWith(t, text)
		config := merged(t, issue(shop, gateway, "t1"), path)
		assert.Equal(t, "t1", config.AuthInfos[config.Contexts[shop].AuthInfo].Token)
		assert.Equal(t, gateway, config.Clusters[config.Contexts[shop].Cluster].Server)
		rest := textOf(t, path)
		for line := range strings.Lines(theirs) {
			var found bool
			_, rest, found = strings.Cut(rest, line)
			require.True(t, found, "%q in\n%s", line, textOf(t, path))
		}
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode().Perm())
		left, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, left, 1, "no lock and no draft")
	}
}

func TestOnlyTheFirstContextBecomesCurrent(t *testing.T) {
	for _, text := range []string{"", "# Nothing yet.", "{}", `{"kind": "Config", "clusters": null, "contexts": [], "current-context": ""}`} {
		assert.Equal(t, shop, merged(t, issue(shop, gateway, "t1"), fileWith(t, text)).CurrentContext, text)
	}
	assert.Equal(t, shop, merged(t, issue(shop, gateway, "t1"), filepath.Join(t.TempDir(), ".kube", "config")).CurrentContext)
	assert.Empty(t, merged(t, issue(shop, gateway, "t1"), fileWith(t, strings.Replace(theirs, "current-context: work", "", 1))).CurrentContext)
	assert.Equal(t, "work", merged(t, issue(shop, gateway, "t1"), fileWith(t, ""), fileWith(t, theirs)).CurrentContext)
}

func TestARenewalKeepsWhatTheUserSetAlsoAfterKubectlHasRewrittenTheFile(t *testing.T) {
	path := fileWith(t, configOf(shop, gateway, "token: downloaded"))
	config := merged(t, issue(shop, gateway, "t1"), path)
	config.Contexts[shop].Namespace, config.Clusters[shop].ProxyURL = "mine", "http://proxy.example"
	require.NoError(t, clientcmd.WriteToFile(*config, path))

	config = merged(t, issue(shop, "https://moved.example", "t2"), path)
	assert.Equal(t, "t2", config.AuthInfos[shop].Token)
	assert.Equal(t, "https://moved.example", config.Clusters[shop].Server)
	assert.Equal(t, "http://proxy.example", config.Clusters[shop].ProxyURL)
	assert.Equal(t, "mine", config.Contexts[shop].Namespace)
}

func TestAForeignEntryIsNeverOverwritten(t *testing.T) {
	ofAnother := fileWith(t, "")
	merged(t, Issued{Text: issue(shop, "https://other.example", "t0").Text, Dashboard: "https://other.example"}, ofAnother)
	for kind, texts := range map[string][]string{
		"cluster": {configOf(shop, "https://other.example", "token: theirs"), textOf(t, ofAnother)},
		"context": {"contexts: [{name: k3yard-shop, context: {cluster: work, user: work}}]"},
		"user":    {"users: [{name: k3yard-shop, user: {token: theirs}}]", configOf(shop, gateway, "exec: {command: login}")},
	} {
		for _, text := range texts {
			first, second := fileWith(t, theirs), fileWith(t, text)
			_, err := Merge(t.Context(), []string{first, second}, issue(shop, gateway, "t1"))
			assert.Equal(t, &ClashError{File: second, Kind: kind, Name: shop}, err)
			assert.Equal(t, []string{theirs, text}, []string{textOf(t, first), textOf(t, second)})
		}
	}
}

func TestAChosenNameBelongsToOneCluster(t *testing.T) {
	path := fileWith(t, configOf("admin", gateway, "token: theirs"))
	ours, other := issue(shop, gateway, "t1"), issue("k3yard-blog", "https://gateway.example/clusters/blog", "t2")
	ours.Rename, other.Rename = "no", "no"
	merged(t, ours, path)
	assert.Equal(t, "t1", merged(t, ours, path).AuthInfos["no"].Token)

	ours.Rename = "admin"
	for _, issued := range []Issued{ours, other} {
		_, err := Merge(t.Context(), []string{path}, issued)
		require.ErrorAs(t, err, new(*ClashError))
	}
}

func TestOfSeveralFilesTheOneThatKubectlHeedsIsWritten(t *testing.T) {
	missing, first, second := filepath.Join(t.TempDir(), "missing"), fileWith(t, theirs), fileWith(t, configOf(shop, gateway, "token: old"))
	t.Setenv("KUBECONFIG", strings.Join([]string{"", os.DevNull, missing, first, second}, string(filepath.ListSeparator)))
	files, err := Files("")
	require.NoError(t, err)
	assert.Equal(t, "t1", merged(t, issue(shop, gateway, "t1"), files...).AuthInfos[shop].Token)
	assert.Equal(t, theirs, textOf(t, first))
	assert.Equal(t, first, merged(t, issue("k3yard-blog", gateway, "t2"), files...).Contexts["k3yard-blog"].LocationOfOrigin)
	assert.NoFileExists(t, missing)
}

func TestALinkStaysALink(t *testing.T) {
	for _, target := range []string{fileWith(t, theirs), filepath.Join(t.TempDir(), "not-yet")} {
		dir := t.TempDir()
		relative, err := filepath.Rel(dir, target)
		require.NoError(t, err)
		link := filepath.Join(dir, "config")
		require.NoError(t, os.Symlink(relative, link))
		merged(t, issue(shop, gateway, "t1"), link)
		assert.Contains(t, textOf(t, target), "token: t1")
		still, err := os.Readlink(link)
		require.NoError(t, err)
		assert.Equal(t, relative, still)
	}
}

func TestAFileThatWouldBeHarmedIsLeftAlone(t *testing.T) {
	anchored := `clusters:
- {name: k3yard-shop, cluster: &shared {server: "` + gateway + `"}}
- {name: other, cluster: *shared}
`
	for text, want := range map[string]string{
		"clusters: [":               "line 1",
		"name: shop\naccount: main": "kind: Config",
		"- a":                       "not a set of keys",
		theirs + "users: []\n":      "already defined",
		theirs + "---\n" + theirs:   "second document",
		anchored:                    "anchor",
	} {
		path := fileWith(t, text)
		_, err := Merge(t.Context(), []string{path}, issue(shop, gateway, "t1"))
		require.ErrorContains(t, err, want)
		assert.Equal(t, text, textOf(t, path))
	}
	readOnly := fileWith(t, theirs)
	require.NoError(t, os.Chmod(readOnly, 0o400))
	_, err := Merge(t.Context(), []string{readOnly}, issue(shop, gateway, "t1"))
	require.ErrorContains(t, err, "read-only")
}

func TestNoProgramToRunIsTakenFromTheServer(t *testing.T) {
	config := merged(t, issue(shop, gateway, "t1, exec: {command: anything}"), fileWith(t, ""))
	assert.Nil(t, config.AuthInfos[shop].Exec)
}

func TestMergesAtOnceLoseNothingAndKubectlsLockIsHeeded(t *testing.T) {
	path := fileWith(t, theirs)
	var all sync.WaitGroup
	for i := range 5 {
		all.Go(func() {
			_, err := Merge(t.Context(), []string{path}, issue(fmt.Sprint("k3yard-", i), gateway, "t"))
			assert.NoError(t, err)
		})
	}
	all.Wait()
	assert.Len(t, merged(t, issue(shop, gateway, "t1"), path).Contexts, 7)

	require.NoError(t, os.WriteFile(path+".lock", nil, 0o600))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Merge(ended, []string{path}, issue(shop, gateway, "t2"))
	require.ErrorContains(t, err, "remove "+path+".lock")
	assert.FileExists(t, path+".lock")
}
