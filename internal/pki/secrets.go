package pki

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Secrets is everything secret about one cluster. It is made before any
// machine exists, so that all of them can boot at once.
type Secrets struct {
	ServerCA        Pair   `json:"serverCA"`
	ClientCA        Pair   `json:"clientCA"`
	RequestHeaderCA Pair   `json:"requestHeaderCA"`
	ServerPassword  string `json:"serverPassword"`
	AgentPassword   string `json:"agentPassword"`
	// LoginSeed gives the SSH key with which k3yard signs in to the machines.
	LoginSeed []byte `json:"loginSeed"`
	// HostKeySeed gives each node's first host key, so that an order that is
	// repeated after a lost reply carries the same one.
	HostKeySeed []byte `json:"hostKeySeed"`
}

// NewSecrets makes a cluster's secrets.
func NewSecrets(cluster string) (*Secrets, error) {
	s := &Secrets{
		ServerPassword: hex.EncodeToString(randomSeed()),
		AgentPassword:  hex.EncodeToString(randomSeed()),
		LoginSeed:      randomSeed(),
		HostKeySeed:    randomSeed(),
	}
	var serverErr, clientErr, headerErr error
	s.ServerCA, serverErr = NewCA(cluster + "-server-ca")
	s.ClientCA, clientErr = NewCA(cluster + "-client-ca")
	s.RequestHeaderCA, headerErr = NewCA(cluster + "-request-header-ca")
	return s, errors.Join(serverErr, clientErr, headerErr)
}

// ServerToken lets a machine join as a server. It amounts to cluster-admin.
func (s *Secrets) ServerToken() string { return s.token("server", s.ServerPassword) }

// AgentToken lets a machine join as a worker only.
func (s *Secrets) AgentToken() string { return s.token("node", s.AgentPassword) }

// token pins the CA. For a single certificate, k3s hashes the file's exact bytes.
func (s *Secrets) token(user, password string) string {
	return fmt.Sprintf("K10%x::%s:%s", sha256.Sum256(s.ServerCA.Cert), user, password)
}

// Passwords lists the strings that must be kept out of logs.
func (s *Secrets) Passwords() []string {
	return []string{s.ServerPassword, s.AgentPassword, s.WindowsPassword(), s.RancherPassword()}
}

// NodePassword is the same whenever a host joins under one name, so that no restored Secret turns it away.
func (s *Secrets) NodePassword(host, node string) string {
	mac := hmac.New(sha256.New, []byte(s.ServerPassword))
	mac.Write([]byte("node password " + host + " " + node))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// LoginKey is the cluster's own SSH key.
func (s *Secrets) LoginKey() SSHKey { return SSHKey{ed25519.NewKeyFromSeed(s.LoginSeed)} }

// FirstHostKey is the key that a node's user data gives it.
func (s *Secrets) FirstHostKey(node string) SSHKey {
	mac := hmac.New(sha256.New, s.HostKeySeed)
	mac.Write([]byte(node))
	return SSHKey{ed25519.NewKeyFromSeed(mac.Sum(nil))}
}

// SSHKey is an Ed25519 key pair.
type SSHKey struct{ key ed25519.PrivateKey }

// Signer returns the key for x/crypto/ssh.
func (k SSHKey) Signer() ssh.Signer {
	signer, err := ssh.NewSignerFromKey(k.key)
	if err != nil {
		panic(fmt.Sprintf("x/crypto/ssh supports Ed25519: %v", err))
	}
	return signer
}

// Public returns the public key as one line of authorized_keys.
func (k SSHKey) Public() string { return AuthorizedKey(k.Signer().PublicKey()) }

// Private returns the key in OpenSSH's format, the same each time. That format's random check number, which only serves to notice a
// wrong passphrase, is cleared: with it a pool's user data would always differ, and no two callers would share a sign-in.
func (k SSHKey) Private() (string, error) {
	const magic, checkBytes = "openssh-key-v1\x00", 8
	block, err := ssh.MarshalPrivateKey(k.key, "")
	if err != nil {
		return "", fmt.Errorf("encode an SSH key: %w", err)
	}
	var file struct {
		Cipher, KDF, Options string
		Keys                 uint32
		Public, Private      []byte
	}
	if err := ssh.Unmarshal(block.Bytes[len(magic):], &file); err != nil {
		return "", fmt.Errorf("encode an SSH key: %w", err)
	}
	clear(file.Private[:checkBytes])
	block.Bytes = append([]byte(magic), ssh.Marshal(file)...)
	return string(pem.EncodeToMemory(block)), nil
}

// AuthorizedKey writes a public key as one line of authorized_keys, with no comment.
func AuthorizedKey(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func randomSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}
