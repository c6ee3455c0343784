//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// keyPair is a certificate and its key, in PEM.
type keyPair struct {
	Cert, Key []byte
}

func issue(ca k3sconfig.CA, leaf k3sconfig.Leaf) (keyPair, error) {
	cert, key, err := ca.Issue(leaf)
	return keyPair{cert, key}, err
}

func clientLeaf(name string, groups ...string) k3sconfig.Leaf {
	return k3sconfig.Leaf{CommonName: name, Groups: groups, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
}

func serverLeaf(name string, hosts ...string) k3sconfig.Leaf {
	return k3sconfig.Leaf{CommonName: name, Hosts: hosts, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
}

func tlsFile(name string) string { return filepath.Join(k3sconfig.TLSDir, name) }

// trusting returns settings that accept servers of one authority and show the given certificates.
func trusting(caPEM []byte, pairs ...keyPair) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(caPEM) {
		return nil, errors.New("no valid CA certificate")
	}
	for _, pair := range pairs {
		certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
		if err != nil {
			return nil, err
		}
		config.Certificates = append(config.Certificates, certificate)
	}
	return config, nil
}

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: default
contexts:
  - {name: default, context: {cluster: default, user: default}}
clusters:
  - {name: default, cluster: {server: %q, certificate-authority-data: %q}}
users:
  - {name: default, user: {client-certificate-data: %q, client-key-data: %q}}
`

func kubeconfig(server string, caPEM []byte, user keyPair) []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, kubeconfigFormat, server, encode(caPEM), encode(user.Cert), encode(user.Key))
}
