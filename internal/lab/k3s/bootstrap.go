//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	serverDir      = k3sconfig.DataDir + "/server"
	bootstrapFile  = serverDir + "/cred/bootstrap.json"
	encryptionFile = serverDir + "/cred/encryption-config.json"
	serviceKeyFile = k3sconfig.TLSDir + "/service.key"
)

const encryptionFormat = `{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [
  {"resources": ["secrets"], "providers": [{%[1]q: {"keys": [{"name": "%[1]skey", "secret": %[2]q}]}}, {"identity": {}}]}]}
`

// bootstrap is what the first server decides and every later one downloads.
type bootstrap struct {
	Files     map[string][]byte // by absolute path
	Passwords k3sconfig.Passwords
	Critical  k3sconfig.Critical
}

// joinOffer is a server's answer to another that wants to join.
type joinOffer struct {
	Bootstrap bootstrap
	EtcdURL   string
}

func foundCluster(config *k3sconfig.Config) (bootstrap, error) {
	cas, err := k3sconfig.LoadCAs(os.DirFS("/"))
	if err != nil {
		return bootstrap{}, err
	}
	if err := errors.Join(config.Token.CheckCA(cas.Server.CertPEM), config.AgentToken.CheckCA(cas.Server.CertPEM)); err != nil {
		return bootstrap{}, err
	}
	if config.Token.Password == "" {
		config.Token.Password = rand.Text()
	}
	b := bootstrap{Files: cas.Files(), Passwords: config.Passwords(), Critical: config.Critical}
	if config.Critical.SecretsEncryption {
		key := make([]byte, 32)
		if _, err := rand.Read(key); err != nil {
			return bootstrap{}, err
		}
		b.Files[encryptionFile] = fmt.Appendf(nil, encryptionFormat, config.Critical.SecretsEncryptionProvider, base64.StdEncoding.EncodeToString(key))
	}
	b.Files[serviceKeyFile], err = serviceKey()
	return b, err
}

func serviceKey() ([]byte, error) {
	if supplied, err := os.ReadFile(serviceKeyFile); err == nil {
		return supplied, nil
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), nil
}

// askToJoin tries once: a joining server exits if its target is unreachable.
func askToJoin(ctx context.Context, config *k3sconfig.Config) (joinOffer, error) {
	var offer joinOffer
	peer, err := dialSupervisor(ctx, config.Server.String(), serverUser, config.Token)
	if err != nil {
		return offer, err
	}
	if err := peer.get(ctx, "/v1-k3s/server-bootstrap", &offer); err != nil {
		return offer, err
	}
	b := offer.Bootstrap
	return offer, errors.Join(b.Passwords.Admit(config), config.Critical.Match(b.Critical), b.checkDisk())
}

func resumeCluster(config *k3sconfig.Config) (bootstrap, error) {
	var b bootstrap
	saved, err := os.ReadFile(bootstrapFile)
	if err != nil {
		return b, err
	}
	if err := json.Unmarshal(saved, &b); err != nil {
		return b, err
	}
	if config.Token.Password != "" && config.Token.Password != b.Passwords.Server {
		return b, errOtherToken
	}
	return b, b.checkDisk()
}

// serverToken is the configured token, or else the one that an earlier start stored.
func serverToken(config *k3sconfig.Config) (k3sconfig.Token, error) {
	if config.Token.Password != "" {
		return config.Token, nil
	}
	stored, err := os.ReadFile(serverDir + "/token")
	if err != nil {
		return k3sconfig.Token{}, fmt.Errorf("please pass --token: %w", err)
	}
	return k3sconfig.ParseToken(strings.TrimSpace(string(stored)))
}

func (b bootstrap) checkDisk() error {
	for path, content := range b.Files {
		if onDisk, err := os.ReadFile(path); err == nil && !bytes.Equal(onDisk, content) {
			return fmt.Errorf("%s newer than datastore and could cause a cluster outage", path)
		}
	}
	return nil
}

func (b bootstrap) save() error {
	whole, err := json.Marshal(b)
	if err != nil {
		return err
	}
	hash, err := k3sconfig.CAHash(b.Files[tlsFile("server-ca.crt")])
	if err != nil {
		return err
	}
	token := func(user, password string) []byte {
		return []byte(k3sconfig.Token{CAHash: hash, User: user, Password: password}.Encode() + "\n")
	}
	return errors.Join(writeFiles(b.Files), writeFiles(map[string][]byte{
		bootstrapFile:              whole,
		serverDir + "/token":       token(serverUser, b.Passwords.Server),
		serverDir + "/agent-token": token(nodeUser, b.Passwords.Agent),
	}))
}
