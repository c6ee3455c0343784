package inventory_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

func newKey(t *testing.T) crypto.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return key
}

func newECDSAKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func signer(t *testing.T, key crypto.Signer) ssh.Signer {
	signer, err := ssh.NewSignerFromSigner(key)
	require.NoError(t, err)
	return signer
}

func publicLine(t *testing.T, key crypto.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer(t, key).PublicKey())))
}

func openSSHKey(t *testing.T, key crypto.Signer, passphrase string) string {
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block))
}

func certificate(t *testing.T, key crypto.Signer, change func(*ssh.Certificate)) string {
	c := &ssh.Certificate{Key: signer(t, key).PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"ops"}, ValidBefore: ssh.CertTimeInfinity}
	change(c)
	require.NoError(t, c.SignCert(rand.Reader, signer(t, newKey(t))))
	return string(ssh.MarshalAuthorizedKey(c))
}

// byOpenSSL was made by openssl genpkey -algorithm ed25519 -aes-256-cbc, and opens no machine.
func byOpenSSL(t *testing.T) (string, crypto.PublicKey) {
	private, err := os.ReadFile("testdata/pkcs8-encrypted.pem")
	require.NoError(t, err)
	text, err := os.ReadFile("testdata/pkcs8-public.pem")
	require.NoError(t, err)
	block, _ := pem.Decode(text)
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	require.NoError(t, err)
	return string(private), public
}

func legacyEncrypted(t *testing.T, kind string, der []byte, cipher x509.PEMCipher) string {
	block, err := x509.EncryptPEMBlock(rand.Reader, kind, der, []byte("hunter2"), cipher) //nolint:staticcheck // People still have such keys.
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block))
}

func TestAPrivateKeyIsReadInAnyFormAndKeptDecrypted(t *testing.T) {
	edKey, ecKey := newKey(t), newECDSAKey(t)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	sec1, err := x509.MarshalECPrivateKey(ecKey)
	require.NoError(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(edKey)
	require.NoError(t, err)
	armoured := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	sealed, sealedPublic := byOpenSSL(t)
	for text, public := range map[string]crypto.PublicKey{
		openSSHKey(t, edKey, ""):         edKey.Public(),
		openSSHKey(t, rsaKey, "hunter2"): rsaKey.Public(),
		armoured("PRIVATE KEY", pkcs8):   edKey.Public(),
		sealed:                           sealedPublic,
		armoured("EC PARAMETERS", []byte{6}) + armoured("EC PRIVATE KEY", sec1):                          ecKey.Public(),
		armoured("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)):                                 rsaKey.Public(),
		legacyEncrypted(t, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey), x509.PEMCipherAES128): rsaKey.Public(),
		legacyEncrypted(t, "EC PRIVATE KEY", sec1, x509.PEMCipher3DES):                                   ecKey.Public(),
	} {
		for _, lineBreak := range []string{"\n", "\r\n    ", " ", "", `\n`} {
			draft := prepareOne(t, entry{Address: "a", Credentials: credentials{PrivateKey: strings.ReplaceAll(text, "\n", lineBreak), Passphrase: "hunter2"}})
			kept, err := ssh.ParseRawPrivateKey([]byte(draft.Secret.PrivateKey))
			require.NoError(t, err)
			assert.Equal(t, public, kept.(crypto.Signer).Public())
			assert.Equal(t, remote.Secret{PrivateKey: draft.Secret.PrivateKey}, draft.Secret)
		}
	}
}

func TestWhatIsNoUsableKeyIsNamed(t *testing.T) {
	key := newKey(t)
	plain, locked := openSSHKey(t, key, ""), openSSHKey(t, key, "hunter2")
	sealed, _ := byOpenSSL(t)
	block, _ := pem.Decode([]byte(locked))
	rounds := bytes.Index(block.Bytes, []byte("bcrypt")) + len("bcrypt") + 4 + 4 + 16
	binary.BigEndian.PutUint32(block.Bytes[rounds:], 513)
	lines := strings.Split(plain, "\n")
	for _, c := range []struct{ key, passphrase, field, cause string }{
		{publicLine(t, key), "", "privateKey", "public key"},
		{"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none", "", "privateKey", "PuTTY"},
		{"~/.ssh/id_ed25519", "", "privateKey", "path"},
		{"hunter2", "", "privateKey", "no whole private key"},
		{plain[:100], "", "privateKey", "no whole private key"},
		{strings.Replace(plain, lines[2], "", 1), "", "privateKey", "damaged"},
		{string(pem.EncodeToMemory(block)), "hunter2", "privateKey", "512 rounds"},
		{locked, "", "passphrase", "Give its passphrase"},
		{sealed, "", "passphrase", "Give its passphrase"},
		{locked, "hunter2 ", "passphrase", "does not open"},
		{sealed, "hunter2 ", "passphrase", "does not open"},
	} {
		refuseOne(t, entry{Address: "a", Credentials: credentials{PrivateKey: c.key, Passphrase: c.passphrase}}, c.field, c.cause)
	}
}

// Decrypting it for each host would go beyond the limit on rounds.
func TestOneKeyIsDecryptedOnceForAWholeList(t *testing.T) {
	entries, _, _ := inventory.ReadList("h[1:500]")
	drafts, problems := inventory.Prepare(entries, entry{Credentials: credentials{PrivateKey: openSSHKey(t, newKey(t), "p"), Passphrase: "p"}}, nil)
	require.Empty(t, problems)
	assert.Len(t, drafts, inventory.MaxHosts)
}

func TestACertificateMustBeThisUsersForThisKeyAndValid(t *testing.T) {
	key := newKey(t)
	with := func(text string) entry {
		return entry{Address: "ops@a", Credentials: credentials{PrivateKey: openSSHKey(t, key, ""), Certificate: text}}
	}
	good := certificate(t, key, func(*ssh.Certificate) {})
	draft := prepareOne(t, with(" "+strings.ReplaceAll(good, "\n", " comment\r\n")))
	assert.Equal(t, inventory.ByCertificate, draft.Host.SignIn)
	assert.Equal(t, strings.TrimSpace(good), draft.Secret.Certificate)

	for cause, change := range map[string]func(*ssh.Certificate){
		"host's certificate":        func(c *ssh.Certificate) { c.CertType = ssh.HostCert },
		"another key":               func(c *ssh.Certificate) { c.Key = signer(t, newKey(t)).PublicKey() },
		"expired on 1 January 1970": func(c *ssh.Certificate) { c.ValidBefore = 1 },
		"not valid before":          func(c *ssh.Certificate) { c.ValidAfter = uint64(time.Now().Add(time.Hour).Unix()) },
		`is for "web"`:              func(c *ssh.Certificate) { c.ValidPrincipals = []string{"web"} },
	} {
		refuseOne(t, with(certificate(t, key, change)), "certificate", cause)
	}
	refuseOne(t, with(publicLine(t, key)), "certificate", "plain public key")
	refuseOne(t, with("hunter2"), "certificate", "no SSH certificate")
	refuseOne(t, entry{Address: "a", Credentials: credentials{Certificate: good}}, "privateKey", "needs its private key")
}

func TestTheBestOfTheGivenHostKeysIsTaken(t *testing.T) {
	edKey, ecKey := newKey(t), newECDSAKey(t)
	ed, ec, other := publicLine(t, edKey), publicLine(t, ecKey), publicLine(t, newKey(t))
	for text, want := range map[string]string{
		ed + " root@a\r\n":       ed,
		"|1|c2FsdA==|aA== " + ec: ec,
		fmt.Sprintf("# a:2 SSH-2.0-OpenSSH\n[a]:2 %s\n[a]:2 %s\n", ec, ed): ed,
		fmt.Sprintf("[a]:2 %s [a]:2 %s", ec, ed):                           ed,
		fmt.Sprintf("a %s\nb,[a]:2 %s", other, ec):                         ec,
	} {
		assert.Equal(t, want, prepareOne(t, entry{Address: "a:2", HostKey: text}).Host.HostKey, text)
	}
	edPrint, ecPrint := ssh.FingerprintSHA256(signer(t, edKey).PublicKey()), ssh.FingerprintSHA256(signer(t, ecKey).PublicKey())
	for _, text := range []string{
		edPrint, "sha256:" + edPrint[7:] + "=", edPrint[7:], "ED25519 key fingerprint is " + edPrint + ".",
		fmt.Sprintf("256 %s root@a (ECDSA)\n256 %s no comment (ED25519)", ecPrint, edPrint),
	} {
		host := prepareOne(t, entry{Address: "a", HostKey: text}).Host
		assert.Equal(t, edPrint, host.Fingerprint, text)
		assert.Empty(t, host.HostKey)
	}
	for text, cause := range map[string]string{
		"b " + ed + "\nc " + other:                             "several hosts",
		"@revoked a " + ed:                                     "@revoked",
		openSSHKey(t, edKey, ""):                               "private key",
		ssh.FingerprintLegacyMD5(signer(t, edKey).PublicKey()): "MD5",
		edPrint[:40]:                                           "Copy it whole",
		ed[:60]:                                                "Copy it whole",
	} {
		refuseOne(t, entry{Address: "a", HostKey: text}, "hostKey", cause)
	}
}
