package pki_test

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/pki"
)

func newSecrets(t *testing.T) *pki.Secrets {
	secrets, err := pki.NewSecrets("shop")
	require.NoError(t, err)
	return secrets
}

func TestAClientCertificateIsGoodForItsPersonAndTimeOnly(t *testing.T) {
	secrets, now := newSecrets(t), time.Now()
	issued, err := secrets.ClientCA.IssueClient("user@example.com", []string{"team"}, now.Add(time.Hour))
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	require.NoError(t, err)
	assert.Equal(t, "CN=user@example.com,O=team", pair.Leaf.Subject.String())
	assert.False(t, pair.Leaf.IsCA)

	verify := func(ca pki.Pair, at time.Time, usage x509.ExtKeyUsage) error {
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM(ca.Cert))
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{usage}})
		return err
	}
	require.NoError(t, verify(secrets.ClientCA, now.Add(-30*time.Minute), x509.ExtKeyUsageClientAuth), "on a clock that is behind")
	require.Error(t, verify(secrets.ClientCA, now.Add(2*time.Hour), x509.ExtKeyUsageClientAuth))
	require.Error(t, verify(secrets.ClientCA, now, x509.ExtKeyUsageServerAuth))
	require.Error(t, verify(secrets.RequestHeaderCA, now, x509.ExtKeyUsageClientAuth), "it could then pose as anyone")
}

func TestTokensPinTheAuthoritysExactBytes(t *testing.T) {
	secrets := pki.Secrets{ServerCA: pki.Pair{Cert: []byte("abc")}, ServerPassword: "s", AgentPassword: "a"}
	const pin = "K10ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad::"
	assert.Equal(t, pin+"server:s", secrets.ServerToken())
	assert.Equal(t, pin+"node:a", secrets.AgentToken())
}

func TestNoSecretIsSharedAndHostKeysRepeat(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range []*pki.Secrets{newSecrets(t), newSecrets(t)} {
		first := s.FirstHostKey("a").Public()
		for _, value := range append(s.Passwords(), s.LoginKey().Public(), first, s.FirstHostKey("b").Public()) {
			seen[value] = true
		}
		assert.Equal(t, first, s.FirstHostKey("a").Public(), "a repeated order carries the same key")
	}
	assert.Len(t, seen, 14)
}

func TestAKeyIsEncodedTheSameEachTime(t *testing.T) {
	key := newSecrets(t).LoginKey()
	first, err := key.Private()
	require.NoError(t, err)
	second, err := key.Private()
	require.NoError(t, err)
	assert.Equal(t, first, second)

	read, err := ssh.ParsePrivateKey([]byte(first))
	require.NoError(t, err)
	assert.Equal(t, key.Public(), pki.AuthorizedKey(read.PublicKey()))
}

func TestAnAuthorityIsTrustedHoweverItsFileWasSaved(t *testing.T) {
	ca, err := pki.NewCA("own")
	require.NoError(t, err)
	issued, err := ca.IssueClient("user", nil, time.Now().Add(time.Hour))
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	require.NoError(t, err)

	plain := string(ca.Cert)
	for text, trusted := range map[string]bool{plain: true, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"): true, "": false, string(ca.Key): false} {
		roots, found := pki.SystemRootsWith([]byte(text))
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		assert.Equal(t, trusted, found)
		assert.Equal(t, trusted, err == nil)
	}
}
