package k3sconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Token is a join token. A bare password has no CAHash and no User.
type Token struct {
	CAHash   string
	User     string
	Password string
	// Bootstrap says that Password is one of Kubernetes's bootstrap tokens, which have no user.
	Bootstrap bool
}

var (
	secureToken     = regexp.MustCompile(`^K10([0-9a-f]{64})::([^:]*):(.+)$`)
	pinnedBootstrap = regexp.MustCompile(`^K10([0-9a-f]{64})::([a-z0-9]{6}\.[a-z0-9]{16})$`)
	bootstrapToken  = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
)

// ErrNotAuthorized means that the cluster does not know a token.
var ErrNotAuthorized = errors.New("not authorized")

// ParseToken reads a bare password, K10<hash>::<user>:<password> or K10<hash>::<bootstrap token>. Its errors
// never quote the token.
func ParseToken(raw string) (Token, error) {
	if m := secureToken.FindStringSubmatch(raw); m != nil {
		return Token{CAHash: m[1], User: m[2], Password: m[3]}, nil
	}
	if m := pinnedBootstrap.FindStringSubmatch(raw); m != nil {
		return Token{CAHash: m[1], Password: m[2], Bootstrap: true}, nil
	}
	if raw == "" || strings.HasPrefix(raw, "K10") || bootstrapToken.MatchString(raw) {
		return Token{}, errors.New("failed to normalize token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>")
	}
	return Token{Password: raw}, nil
}

// Encode returns the token as it is written in a file.
func (t Token) Encode() string {
	if t.CAHash == "" {
		return t.Password
	}
	return "K10" + t.CAHash + "::" + t.User + ":" + t.Password
}

// CheckCA compares a pinned hash with the bytes of server-ca.crt, which a
// server also offers at /cacerts.
func (t Token) CheckCA(serverCA []byte) error {
	if t.CAHash == "" {
		return nil
	}
	hash, err := CAHash(serverCA)
	if err != nil {
		return err
	}
	if hash != t.CAHash {
		return fmt.Errorf("token CA hash does not match the Cluster CA certificate hash: %s != %s", t.CAHash, hash)
	}
	return nil
}

// CAHash hashes the exact bytes of a single certificate's file, or the DER of
// a chain's root.
func CAHash(serverCA []byte) (string, error) {
	chain, err := parseCertificates(serverCA)
	if err != nil {
		return "", err
	}
	if len(chain) > 1 {
		serverCA = chain[len(chain)-1].Raw
	}
	sum := sha256.Sum256(serverCA)
	return hex.EncodeToString(sum[:]), nil
}

// Passwords are the secrets of a cluster's two users, "server" and "node".
type Passwords struct {
	Server string
	Agent  string
}

// Passwords returns the secrets that a founding server gives its cluster.
func (c *Config) Passwords() Passwords {
	if c.AgentToken.Password == "" {
		return Passwords{Server: c.Token.Password, Agent: c.Token.Password}
	}
	return Passwords{Server: c.Token.Password, Agent: c.AgentToken.Password}
}

// Admit checks a joining machine's tokens. A token's own user does not count,
// because k3s logs in under the name of its role.
func (p Passwords) Admit(c *Config) error {
	switch {
	case c.Role == Agent && c.Token.Password != p.Agent, c.Role == Server && c.Token.Password != p.Server:
		return ErrNotAuthorized
	case c.Role == Server && c.Passwords().Agent != p.Agent:
		return fmt.Errorf("agent-token differs from the cluster's: %w", ErrNotAuthorized)
	}
	return nil
}
