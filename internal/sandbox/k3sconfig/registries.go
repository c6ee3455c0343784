package k3sconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"

	"go.yaml.in/yaml/v3"
)

const registriesFile = "/etc/rancher/k3s/registries.yaml"

// Registries is registries.yaml, which k3s reads when it starts.
type Registries struct {
	Mirrors map[string]Mirror         `yaml:"mirrors"`
	Configs map[string]RegistryAccess `yaml:"configs"`
}

// Mirror lists the places to try before a registry itself.
type Mirror struct {
	Endpoints []string `yaml:"endpoint"`
}

// RegistryAccess is how one host is spoken to.
type RegistryAccess struct {
	Auth struct {
		Username string `yaml:"username"`
		Password string `yaml:"password"`
	} `yaml:"auth"`
	TLS struct {
		CAFile     string `yaml:"ca_file"`
		SkipVerify bool   `yaml:"insecure_skip_verify"`
	} `yaml:"tls"`
}

// MirrorOf is a registry's own entry, or else the wildcard's.
func (r Registries) MirrorOf(registry string) (mirror Mirror, listed bool) {
	if mirror, listed = r.Mirrors[registry]; !listed {
		mirror, listed = r.Mirrors["*"]
	}
	return mirror, listed
}

// AccessTo is a host's entry. The wildcard's lends its TLS settings, and never its credentials.
func (r Registries) AccessTo(host string) RegistryAccess {
	access, listed := r.Configs[host]
	if !listed {
		access.TLS = r.Configs["*"].TLS
	}
	return access
}

func (c *Config) readRegistries(root fs.FS) error {
	file := c.settings.text("private-registry", registriesFile)
	data, err := fs.ReadFile(root, rel(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c.Registries); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("failed to read %s: %w", file, err)
	}
	for registry, mirror := range c.Registries.Mirrors {
		for _, endpoint := range mirror.Endpoints {
			if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
				return fmt.Errorf("%s: invalid endpoint %q for %s", file, endpoint, registry)
			}
		}
	}
	return nil
}
