//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const renewalWindow = 120 * 24 * time.Hour

// keepLeaf returns the pair at path.crt and path.key. It first stores the fresh one
// there, unless the old one says the same and is not about to expire.
func keepLeaf(path string, fresh keyPair) (keyPair, error) {
	cert, certErr := os.ReadFile(path + ".crt")
	key, keyErr := os.ReadFile(path + ".key")
	if old := (keyPair{cert, key}); certErr == nil && keyErr == nil && old.standsFor(fresh, time.Now()) {
		return old, nil
	}
	return fresh, writeFiles(map[string][]byte{path + ".crt": fresh.Cert, path + ".key": fresh.Key})
}

func (p keyPair) standsFor(fresh keyPair, now time.Time) bool {
	has, err := tls.X509KeyPair(p.Cert, p.Key)
	wants, freshErr := tls.X509KeyPair(fresh.Cert, fresh.Key)
	if err != nil || freshErr != nil {
		return false
	}
	hosts := slices.Clone(wants.Leaf.DNSNames)
	for _, ip := range wants.Leaf.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return has.Leaf.NotAfter.Sub(now) > renewalWindow &&
		has.Leaf.Subject.String() == wants.Leaf.Subject.String() &&
		slices.Equal(has.Leaf.AuthorityKeyId, wants.Leaf.AuthorityKeyId) &&
		!slices.ContainsFunc(hosts, func(host string) bool { return has.Leaf.VerifyHostname(host) != nil })
}

// runCertificateCommand is `k3s certificate`. Rotating only removes the leaves: the next start issues them.
func runCertificateCommand(args []string) error {
	if !slices.Equal(args, []string{"rotate"}) {
		return errors.New("this stand-in for k3s has only certificate rotate, without flags")
	}
	var problems error
	for _, dir := range []string{agentDir, k3sconfig.TLSDir, tlsFile("etcd")} {
		certificates, err := filepath.Glob(filepath.Join(dir, "*.crt"))
		problems = errors.Join(problems, err)
		for _, path := range certificates {
			if !strings.HasSuffix(path, "-ca.crt") {
				problems = errors.Join(problems, os.Remove(path), os.Remove(strings.TrimSuffix(path, ".crt")+".key"))
			}
		}
	}
	return problems
}
