package inventory

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/remote"
)

const maxPasswordBytes = 1024

func (c Credentials) hasKey() bool { return trim(c.PrivateKey) != "" }

func (c Credentials) signsIn() bool { return c.hasKey() || c.Password != "" }

// over fills in what c leaves out. A key or password of its own replaces the other's whole way of signing in.
func (c Credentials) over(other Credentials) Credentials {
	if !c.signsIn() {
		c.PrivateKey, c.Password = other.PrivateKey, other.Password
		c.Certificate = cmp.Or(trim(c.Certificate), other.Certificate)
	}
	c.Passphrase, c.SudoPassword = cmp.Or(c.Passphrase, other.Passphrase), cmp.Or(c.SudoPassword, other.SudoPassword)
	return c
}

// secret checks what is given. With no user, a certificate may be anyone's.
func (c *checker) secret(line int, given Credentials, user string) remote.Secret {
	secret := remote.Secret{Password: given.Password, SudoPassword: given.SudoPassword}
	c.report(line, fieldPassword, passwordFault(given.Password))
	c.report(line, fieldSudoPassword, passwordFault(given.SudoPassword))
	certified := trim(given.Certificate) != ""
	if !given.hasKey() {
		if certified {
			c.report(line, fieldPrivateKey, "A certificate needs its private key too.")
		}
		return secret
	}
	key := c.keys.open(given.PrivateKey, given.Passphrase)
	c.report(line, key.field, key.fault)
	if secret.PrivateKey = key.pem; certified && key.fault == "" {
		var wrong fault
		secret.Certificate, wrong = readCertificate(given.Certificate, key.public, user)
		c.report(line, fieldCertificate, wrong)
	}
	return secret
}

func methodOf(secret remote.Secret) Method {
	switch {
	case secret.Certificate != "":
		return ByCertificate
	case secret.PrivateKey != "":
		return ByKey
	}
	return ByPassword
}

// passwordFault refuses a line break because sudo would take what follows it for the command's input.
func passwordFault(password string) fault {
	switch {
	case strings.ContainsAny(password, "\r\n\x00"):
		return "A password cannot hold a line break or a null character."
	case len(password) > maxPasswordBytes:
		return fault(fmt.Sprintf("A password has at most %d bytes.", maxPasswordBytes))
	}
	return ""
}

func readCertificate(text string, key ssh.PublicKey, user string) (string, fault) {
	if len(text) > maxKeyBytes {
		return "", "This is too long for an SSH certificate."
	}
	parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.Join(strings.FieldsFunc(text, blank), " ")))
	certificate, is := parsed.(*ssh.Certificate)
	now := uint64(time.Now().Unix())
	switch {
	case err != nil:
		return "", "This is no SSH certificate. Give the one line of the file that ends in -cert.pub."
	case !is:
		return "", "This is a plain public key. Give the file that ends in -cert.pub, or leave this out."
	case certificate.CertType != ssh.UserCert:
		return "", "This is a host's certificate. Give a user's."
	case !bytes.Equal(certificate.Key.Marshal(), key.Marshal()):
		return "", "This certificate is for another key than the private key."
	case now < certificate.ValidAfter:
		return "", "This certificate is not valid before " + moment(certificate.ValidAfter) + "."
	case now >= certificate.ValidBefore:
		return "", "This certificate expired on " + moment(certificate.ValidBefore) + ". Give a new one."
	case user != "" && len(certificate.ValidPrincipals) > 0 && !slices.Contains(certificate.ValidPrincipals, user):
		return "", fault(fmt.Sprintf("This certificate is for %s, and not for this host's user.", cluster.Quote(cluster.All(certificate.ValidPrincipals))))
	}
	return trim(string(ssh.MarshalAuthorizedKey(certificate))), ""
}

func moment(unix uint64) fault {
	return fault(time.Unix(int64(unix), 0).UTC().Format("2 January 2006 at 15:04 UTC"))
}
