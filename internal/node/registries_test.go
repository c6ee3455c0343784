package node_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const registriesFile = "/etc/rancher/k3s/registries.yaml"

// filesWith lists the files that tell a worker of the registries.
func filesWith(t *testing.T, registries cluster.Registries, values cluster.SecretValues) ([]node.File, error) {
	c := clustertest.Cluster(t, "pools: [{name: web}]")
	c.Spec.Registries = registries
	files, err := node.Files(c, worker(), secrets, ip("10.0.0.2"), values)
	return slices.DeleteFunc(files, func(f node.File) bool { return !strings.Contains(f.Path, "/registr") }), err
}

func TestRegistries(t *testing.T) {
	registries := cluster.Registries{Embedded: new(true), Mirrors: []cluster.Mirror{
		{Registry: "docker.io", Username: "007", PasswordSecret: "hub"},
		{Registry: "quay.io", Endpoints: []string{"https://a.example:5000/v2/quay", "http://b.example"}, Username: "no", PasswordSecret: "pull", CA: "CERTIFICATE"},
	}}
	files, err := filesWith(t, registries, cluster.SecretValues{"hub": "1e3", "pull": `it's: "#{x}" $(id)`})
	require.NoError(t, err)
	golden.Equal(t, "files-registries", listing(files))

	_, err = filesWith(t, registries, cluster.SecretValues{"hub": "x"})
	assert.EqualError(t, err, "the secret pull, for the mirror of quay.io, has no value")
}

func TestK3sReadsAPasswordAsItWasSaved(t *testing.T) {
	registries := cluster.Registries{Mirrors: []cluster.Mirror{{Registry: "gcr.io", Username: "_json_key", PasswordSecret: "pull"}}}
	for _, password := range []string{"null", " spaced ", "  a", "\ta\\n", "{\n  \"key\": \"é\"\n}\n"} {
		files, err := filesWith(t, registries, cluster.SecretValues{"pull": password})
		require.NoError(t, err)
		var read k3sconfig.Registries
		require.NoError(t, yaml.Unmarshal(files[0].Content, &read), password)
		assert.Equal(t, password, read.AccessTo("gcr.io").Auth.Password)
	}
}

func TestAHostsOwnRegistriesAreKeptAndComeBack(t *testing.T) {
	ours, err := filesWith(t, cluster.Registries{Embedded: new(true)}, nil)
	require.NoError(t, err)
	none, err := filesWith(t, cluster.Registries{}, nil)
	require.NoError(t, err)
	none[0].Path = "." + none[0].Path

	for _, undo := range []node.Command{none[0].Write(), node.K3s.Uninstall("mine", "")} {
		bare, owned := newDisk(t), newDisk(t)
		owned.put(registriesFile, "theirs")
		for _, d := range []disk{bare, owned} {
			d.must(node.K3s.Reserve("mine"))
			before := d.files()
			d.must(none[0].Write())
			assert.Equal(t, before, d.files())
			d.put(registriesFile, string(ours[0].Content))
			d.must(undo)
		}
		assert.NoFileExists(t, bare.root+registriesFile)
		content, err := os.ReadFile(owned.root + registriesFile)
		require.NoError(t, err)
		assert.Equal(t, "theirs", string(content))
	}
}
