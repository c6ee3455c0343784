package front

import (
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/pki"
)

const month = 30 * 24 * time.Hour

// issue returns a chain of two certificates, with its key.
func issue(t *testing.T, name string) pemPair {
	t.Helper()
	ca, err := pki.NewCA("test")
	require.NoError(t, err)
	leaf, err := ca.IssueServer([]string{name}, time.Now().Add(month))
	require.NoError(t, err)
	return pemPair{cert: string(leaf.Cert) + string(ca.Cert), key: string(leaf.Key)}
}

func TestAPairThatCannotServeSaysWhy(t *testing.T) {
	good, now := issue(t, "one"), time.Now()
	block := func(kind string, headers map[string]string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Headers: headers, Bytes: []byte("opaque")}))
	}
	for _, c := range []struct {
		pair pemPair
		at   time.Time
		want string
	}{
		{pemPair{good.cert, issue(t, "two").key}, now, "--tls-key is not the key of the first certificate"},
		{good, now.Add(2 * month), "--tls-cert: the certificate expired at"},
		{good, now.Add(-month), "--tls-cert: the certificate is not valid until"},
		{pemPair{good.cert, block("ENCRYPTED PRIVATE KEY", nil)}, now, "--tls-key: the key is encrypted"},
		{pemPair{good.cert, block("RSA PRIVATE KEY", map[string]string{"Proc-Type": "4,ENCRYPTED"})}, now, "--tls-key: the key is encrypted"},
		{pemPair{good.key, good.cert}, now, "--tls-cert: the file holds no certificate"},
		{pemPair{good.cert, ""}, now, "--tls-key: the file holds no private key"},
		{pemPair{good.cert[:len(good.cert)-100], good.key}, now, "--tls-cert: the file is cut short"},
		{pemPair{block("CERTIFICATE", nil), good.key}, now, "--tls-cert: the certificate cannot be read"},
	} {
		_, err := c.pair.parse(c.at)
		require.ErrorContains(t, err, c.want)
	}
	both := block("EC PARAMETERS", nil) + good.key + good.cert
	certificate, err := pemPair{both, both}.parse(now)
	require.NoError(t, err)
	assert.Len(t, certificate.Certificate, 2)
}

func TestAHalfWrittenPairKeepsTheOldOne(t *testing.T) {
	certFile, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	write := func(file, text string) { require.NoError(t, os.WriteFile(file, []byte(text), 0o600)) }
	old, renewed := issue(t, "old"), issue(t, "renewed")
	write(certFile, old.cert)
	write(keyFile, old.key)
	files, err := openCertificateFiles(certFile, keyFile)
	require.NoError(t, err)
	var logged strings.Builder
	log := slog.New(slog.NewTextHandler(&logged, nil))
	servedAfter := func(looks int) string {
		for range looks {
			files.look(time.Now(), log)
		}
		return files.held.Load().Leaf.DNSNames[0]
	}

	write(certFile, renewed.cert)
	assert.Equal(t, "old", servedAfter(5))
	assert.Equal(t, 1, strings.Count(logged.String(), "is not the key"), "said once")
	require.NoError(t, os.Remove(keyFile))
	assert.Equal(t, "old", servedAfter(2))
	assert.Contains(t, logged.String(), "no such file")

	write(keyFile, renewed.key)
	write(certFile, renewed.cert[:strings.LastIndex(renewed.cert, "-----BEGIN")])
	assert.Equal(t, "old", servedAfter(1), "the chain may yet follow")
	write(certFile, renewed.cert)
	assert.Equal(t, "renewed", servedAfter(2))
	assert.Len(t, files.held.Load().Certificate, 2)

	logged.Reset()
	files.announce("elsewhere", log)
	assert.Contains(t, logged.String(), "not for the public URL")
	for _, day := range []time.Duration{0, 26, 28, 28, 29, 31} {
		files.remind(time.Now().Add(day*24*time.Hour), log)
	}
	assert.Equal(t, 2, strings.Count(logged.String(), "expires soon"))
	assert.Equal(t, 1, strings.Count(logged.String(), "has expired"))
}
