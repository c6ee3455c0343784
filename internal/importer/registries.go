package importer

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const anyRegistry = "*"

func (c *converter) convertRegistries() {
	switchAt, config := c.addonSwitch("embedded_registry_mirror"), c.file.get("addons.embedded_registry_mirror."+registryConfigKey)
	shared := c.flag(switchAt, c.release >= firstV2) && c.apply(switchAt, func(s *cluster.Spec) { s.Registries.Embedded = new(true) })
	if config.shape != mapping {
		config.reason = "It is not the YAML of a registries.yaml."
		return
	}
	if shared && config.get("mirrors").child(anyRegistry) == nil {
		c.warn(config, "The nodes share the images of every registry, not only of those listed here. Any pod can then use a private image that some node has pulled.")
	}
	config.reason = "A spec takes a registry's endpoints, a user with a password, and a certificate that is pasted in as ca."
	for _, e := range keysOf(config.get("mirrors")) {
		mirror := cluster.Mirror{Registry: c.keyText(e)}
		if mirror.Registry == "" {
			continue
		}
		c.eachWord(e.get("endpoint"), func(_ *entry, endpoint string) { mirror.Endpoints = append(mirror.Endpoints, endpoint) })
		if len(mirror.Endpoints) > 0 {
			c.apply(e, func(s *cluster.Spec) { s.Registries.Mirrors = append(s.Registries.Mirrors, mirror) })
		}
	}
	for _, e := range keysOf(config.get("configs")) {
		c.convertLogin(e)
	}
}

func keysOf(e *entry) []*entry {
	if e.shape != mapping {
		return nil
	}
	return e.children
}

// convertLogin gives the user of one host to the mirrors that lead there, or else to that registry itself.
func (c *converter) convertLogin(e *entry) {
	password := e.get("auth.password")
	if !password.present() || !e.get("auth.username").present() {
		return
	}
	host, user := c.keyText(e), c.text(e.get("auth.username"))
	if host == "" || user == "" {
		return
	}
	secret := cluster.SecretName(tidyName("registry-"+host, longestName))
	elsewhere := func(endpoint string) bool {
		_, address, hasScheme := strings.Cut(endpoint, "://")
		if !hasScheme {
			address = endpoint
		}
		return !strings.HasPrefix(address+"/", host+"/")
	}
	applied := c.apply(e, func(s *cluster.Spec) {
		used := false
		for i := range s.Registries.Mirrors {
			// A mirror's password goes to all its endpoints, and must reach no host that did not get it before.
			if mirror := &s.Registries.Mirrors[i]; len(mirror.Endpoints) > 0 && !slices.ContainsFunc(mirror.Endpoints, elsewhere) {
				mirror.Username, mirror.PasswordSecret, used = user, secret, true
			}
		}
		if !used {
			s.Registries.Mirrors = append(s.Registries.Mirrors, cluster.Mirror{Registry: host, Username: user, PasswordSecret: secret})
		}
	})
	if password.taken = true; applied {
		c.warn(password, "The password is not copied. Store it as the team's secret %s, which the spec names.", secret)
	}
}
