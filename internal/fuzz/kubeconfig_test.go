package fuzz

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/client/kubeconfig"
)

const issuedConfig = `kind: Config
current-context: k3yard-shop
clusters: [{name: k3yard-shop, cluster: {server: "https://gateway.test"}}]
users: [{name: k3yard-shop, user: {token: fresh}}]
contexts: [{name: k3yard-shop, context: {cluster: k3yard-shop, user: k3yard-shop}}]
`

type kubeconfigUsers struct {
	Users []kubeconfigUser
}

type kubeconfigUser struct {
	Name string
	User struct{ Token string }
}

// A merge leaves the file alone if it fails. Otherwise it adds the user, keeps the others, and can be repeated.
func FuzzKubeconfigMerge(f *testing.F) {
	seed(f, "", "# Only a comment", issuedConfig, `{"kind": "Config", "users": null}`, "kind: Pod",
		"kind: Config # mine\r\nusers:\r\n- &work {name: work, user: {token: old}}\r\n- <<: *work\r\n  name: other\r\ncontexts: []\r\n")
	issued := kubeconfig.Issued{Text: []byte(issuedConfig), Dashboard: "https://k3yard.test"}
	f.Fuzz(func(t *testing.T, theirs string) {
		file := filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(file, []byte(theirs), 0o600))
		_, mergeErr := kubeconfig.Merge(t.Context(), []string{file}, issued)
		merged, err := os.ReadFile(file)
		require.NoError(t, err)
		if mergeErr != nil {
			require.Equal(t, theirs, string(merged))
			return
		}
		var before, after kubeconfigUsers
		_ = yaml.Unmarshal([]byte(theirs), &before) // A file without content may be unreadable as it is.
		require.NoError(t, yaml.Unmarshal(merged, &after), string(merged))
		ours := kubeconfigUser{Name: "k3yard-shop"}
		ours.User.Token = "fresh"
		require.Contains(t, after.Users, ours, string(merged))
		for _, user := range before.Users {
			if user.Name != ours.Name {
				require.Contains(t, after.Users, user)
			}
		}
		_, err = kubeconfig.Merge(t.Context(), []string{file}, issued)
		require.NoError(t, err, string(merged))
	})
}
