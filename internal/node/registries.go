package node

import (
	"fmt"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// ownMark starts a file of k3yard's in a place where a host may have one of its own.
	ownMark = "# Written by k3yard"
)

type registriesConfig struct {
	Mirrors map[string]registryMirror `yaml:"mirrors"`
	Configs map[string]registryAccess `yaml:"configs,omitempty"`
}

type registryMirror struct {
	Endpoints []string `yaml:"endpoint,omitempty"`
}

type registryAccess struct {
	Auth struct {
		Username string   `yaml:"username,omitempty"`
		Password verbatim `yaml:"password,omitempty"`
	} `yaml:"auth,omitempty"`
	TLS struct {
		CAFile string `yaml:"ca_file,omitempty"`
	} `yaml:"tls,omitempty"`
}

// verbatim is written without escapes where YAML allows, so that a secret is still recognised if a command prints the file.
type verbatim string

func (v verbatim) MarshalYAML() (any, error) {
	style := yaml.LiteralStyle
	if strings.TrimSpace(string(v)) != string(v) {
		style = yaml.DoubleQuotedStyle // A block that starts with a tab cannot be read back.
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: style, Value: string(v)}, nil
}

// registryFiles leaves out the credentials whose passwords are not among the values.
func (d Distribution) registryFiles(registries cluster.Registries, values cluster.SecretValues) ([]File, error) {
	if len(registries.Mirrors) == 0 && !registries.Shared() {
		return []File{{Path: d.registriesPath(), Withdrawn: true}}, nil
	}
	config := registriesConfig{Mirrors: map[string]registryMirror{}, Configs: map[string]registryAccess{}}
	if registries.Shared() {
		config.Mirrors["*"] = registryMirror{} // Nodes share the images of those registries only that are listed.
	}
	var files []File
	for i, mirror := range registries.Mirrors {
		config.Mirrors[mirror.Registry] = registryMirror{Endpoints: mirror.Endpoints}
		ca := textFile(fmt.Sprintf("%s/registry-ca-%d.crt", stateDir, i), strings.TrimSpace(mirror.CA)+"\n")
		if mirror.CA != "" {
			files = append(files, ca)
		}
		for _, host := range hostsOf(mirror) {
			access := config.Configs[host]
			if password, known := values[mirror.PasswordSecret]; known {
				access.Auth.Username, access.Auth.Password = mirror.Username, verbatim(password)
			}
			if mirror.CA != "" {
				access.TLS.CAFile = ca.Path
			}
			if access != (registryAccess{}) {
				config.Configs[host] = access
			}
		}
	}
	document, err := marshal(config)
	return append(files, textFile(d.registriesPath(), ownMark+"\n"+string(document))), err
}

// hostsOf lists where a mirror's credentials and authority apply.
func hostsOf(mirror cluster.Mirror) []string {
	var hosts []string
	for _, endpoint := range mirror.Endpoints {
		if parsed, err := url.Parse(endpoint); err == nil && parsed.Host != "" {
			hosts = append(hosts, parsed.Host)
		}
	}
	switch {
	case len(mirror.Endpoints) > 0:
		return hosts
	case mirror.Registry == "docker.io":
		// containerd looks credentials up by the host that it talks to.
		return []string{mirror.Registry, "registry-1.docker.io"}
	}
	return []string{mirror.Registry}
}

func requirePasswords(registries cluster.Registries, values cluster.SecretValues) error {
	for _, mirror := range registries.Mirrors {
		if _, known := values[mirror.PasswordSecret]; mirror.PasswordSecret != "" && !known {
			return fmt.Errorf("the secret %s, for the mirror of %s, has no value", mirror.PasswordSecret, mirror.Registry)
		}
	}
	return nil
}

// withdraw removes a file of configDir if it is k3yard's, and puts back the one that a host had before.
func withdraw(path string) Command {
	return Command{Input: line(path), Script: `set -eu
read -r path
grep -q '^` + ownMark + `$' "$path" 2>/dev/null || exit 0
earlier=` + earlierConfig + `/${path##*/}
if [ -f "$earlier" ]; then
	cp -p "$earlier" "$path.k3yard"
	mv -f "$path.k3yard" "$path"
else
	rm -f "$path"
fi`}
}
