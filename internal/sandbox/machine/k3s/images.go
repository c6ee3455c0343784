package k3s

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const contentDir = agentDir + "/containerd/content/"

// publicRegistries hold every image, for anyone.
var publicRegistries = []string{"docker.io", "registry.k8s.io", "quay.io", "ghcr.io"}

// Registry is a private registry or mirror on the simulated internet. It speaks HTTPS and holds every image.
type Registry struct {
	// Host has the port too, unless that is 443.
	Host string `json:"host"`
	// Username and Password are demanded, unless both are empty.
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	// CA is the PEM certificate of its issuer. It is empty for one that every machine trusts.
	CA string `json:"ca,omitempty"`
}

// SetRegistry adds a registry, or replaces the one of its host.
func (w *World) SetRegistry(registry Registry) error {
	if block, _ := pem.Decode([]byte(registry.CA)); registry.Host == "" || registry.CA != "" && block == nil {
		return errors.New("a registry needs a host, and its ca has to be PEM")
	}
	return w.change(func() error {
		w.state.Registries = slices.DeleteFunc(w.state.Registries, func(r Registry) bool { return r.Host == registry.Host })
		w.state.Registries = append(w.state.Registries, registry)
		return nil
	})
}

// Pull has the k3s on a machine fetch an image, by the registries.yaml that it read
// at its start, and returns the host or the node that served it.
func (w *World) Pull(machine int64, image string) (source string, err error) {
	var d *daemon
	w.locked(func() { d = w.daemons[machine] })
	registry, _, named := strings.Cut(image, "/")
	switch {
	case d == nil:
		return "", errors.New("k3s is not running")
	case !named:
		return "", fmt.Errorf("%q does not start with its registry", image)
	}
	if source = d.peerWith(registry, image); source == "" {
		if source, err = d.download(registry); err != nil {
			return "", fmt.Errorf("failed to pull image %q: %w", image, err)
		}
	}
	return source, d.process.Disk.Put(map[string]disk.File{d.contentFile(image): {Mode: 0o600}})
}

func (d *daemon) contentFile(image string) string { return d.at(contentDir) + url.PathEscape(image) }

// peerWith is the embedded mirror, in which a node takes part for the registries that it lists.
func (d *daemon) peerWith(registry, image string) (name string) {
	takesPart := func(node *daemon) bool {
		_, listed := node.config.Registries.MirrorOf(registry)
		return listed
	}
	d.world.locked(func() {
		c := d.world.home(d.machine())
		if c == nil || !c.Critical.EmbeddedRegistry || !takesPart(d) {
			return
		}
		for machine, peer := range d.world.daemons {
			if peer != d && d.world.home(machine) == c && takesPart(peer) && peer.process.Disk.Exists(peer.contentFile(image)) {
				name = peer.host.Name
			}
		}
	})
	return name
}

func (d *daemon) download(registry string) (host string, err error) {
	mirror, _ := d.config.Registries.MirrorOf(registry)
	endpoints := slices.Clone(mirror.Endpoints)
	if len(endpoints) == 0 || !d.config.Flag("disable-default-registry-endpoint") {
		endpoints = append(endpoints, "https://"+registry)
	}
	var failures []error
	for _, endpoint := range endpoints {
		address, err := url.Parse(endpoint)
		if err != nil {
			return "", err
		}
		if err = d.ask(address); err == nil {
			return address.Host, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", address.Host, err))
	}
	return "", errors.Join(failures...)
}

func (d *daemon) ask(address *url.URL) error {
	if err := d.host.Internet(); err != nil || slices.Contains(publicRegistries, address.Host) {
		return err
	}
	var registry Registry
	d.world.locked(func() {
		if i := slices.IndexFunc(d.world.state.Registries, func(r Registry) bool { return r.Host == address.Host }); i >= 0 {
			registry = d.world.state.Registries[i]
		}
	})
	access := d.config.Registries.AccessTo(address.Host)
	switch {
	case registry.Host == "":
		return errors.New("no such host")
	case address.Scheme != "https":
		return errors.New("400 Bad Request: plain HTTP was sent to an HTTPS port")
	case registry.CA != "" && !access.TLS.SkipVerify && !d.trusts(access.TLS.CAFile, registry.CA):
		return errors.New("x509: certificate signed by unknown authority")
	case registry.Username+registry.Password != "" && (access.Auth.Username != registry.Username || access.Auth.Password != registry.Password):
		return errors.New("401 Unauthorized")
	}
	return nil
}

func (d *daemon) trusts(file, issuer string) bool {
	wanted, _ := pem.Decode([]byte(issuer))
	rest, _ := d.process.Disk.Read(file) // a missing file trusts nobody
	for block, more := pem.Decode(rest); block != nil; block, more = pem.Decode(more) {
		if bytes.Equal(block.Bytes, wanted.Bytes) {
			return true
		}
	}
	return false
}
