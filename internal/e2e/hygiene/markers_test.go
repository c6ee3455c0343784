package hygiene

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// marker is a secret that the search knows.
type marker struct {
	name      string
	spellings [][]byte
	// givenBy begins the source of the one answer that hands the secret to its owner, if there is one.
	givenBy string
}

func newMarker(name, givenBy string, secrets ...string) marker {
	var spellings []string
	for _, secret := range secrets {
		inHex := hex.EncodeToString([]byte(secret))
		spellings = append(spellings, secret, inHex, strings.ToUpper(inHex), url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret))
		// Inside a longer text, base64 spells a secret in one of three ways, and mixes its ends with their neighbours.
		for skipped := range 3 {
			inner := []byte(secret[skipped:])
			inner = inner[:len(inner)/3*3]
			spellings = append(spellings, base64.StdEncoding.EncodeToString(inner), base64.URLEncoding.EncodeToString(inner))
		}
	}
	slices.Sort(spellings)
	m := marker{name: name, givenBy: givenBy}
	for _, spelling := range slices.Compact(spellings) {
		m.spellings = append(m.spellings, []byte(spelling))
	}
	return m
}

// find returns the text around the first place where the secret shows.
func (m marker) find(text []byte) (around string, found bool) {
	for _, spelling := range m.spellings {
		if at := bytes.Index(text, spelling); at >= 0 {
			return fmt.Sprintf("%q", text[max(at-200, 0):min(at+len(spelling)+40, len(text))]), true
		}
	}
	return "", false
}

// keyParts are a private key's secret number, and the line of its file that holds the middle of that.
func keyParts(t *testing.T, file, passphrase string) []string {
	t.Helper()
	key, err := ssh.ParseRawPrivateKey([]byte(file))
	if passphrase != "" {
		key, err = ssh.ParseRawPrivateKeyWithPassphrase([]byte(file), []byte(passphrase))
	}
	require.NoError(t, err)
	var number []byte
	switch key := key.(type) {
	case *ed25519.PrivateKey:
		number = key.Seed()
	case *ecdsa.PrivateKey:
		number, err = key.Bytes()
		require.NoError(t, err)
	case *rsa.PrivateKey:
		number = key.Primes[0].Bytes()
	default:
		require.Failf(t, "unknown kind of key", "%T", key)
	}
	block, _ := pem.Decode([]byte(file))
	middle := len(block.Bytes) * 3 / 4 // of what is encrypted
	if passphrase == "" {
		middle = bytes.Index(block.Bytes, number) + len(number)/2
	}
	lines := strings.Split(file, "\n")[1:]
	return []string{string(number), lines[middle*4/3/len(lines[0])]}
}

func TestTheSearchFindsASecretHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	const secret = "k3y/ard + <secret>?&=~~~"
	m := newMarker("secret", "", secret)
	for _, before := range []string{"", "a", "u:", "id:"} {
		text := before + secret + "@"
		for _, spelled := range []string{
			text, base64.StdEncoding.EncodeToString([]byte(text)), base64.RawURLEncoding.EncodeToString([]byte(text)),
			fmt.Sprintf("%x", text), fmt.Sprintf("%X", text), url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text),
		} {
			_, found := m.find([]byte(spelled))
			assert.True(t, found, spelled)
		}
	}
	_, found := m.find([]byte("another secret"))
	assert.False(t, found)
}
