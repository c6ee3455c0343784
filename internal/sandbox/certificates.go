package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

const certificateLife = 10 * 365 * 24 * time.Hour

// certificates are an authority, which lasts across restarts since accounts hold it, and a certificate from it for this start's address.
type certificates struct {
	// Authority and Key are DER.
	Authority, Key []byte
	served         tls.Certificate
}

func loadCertificates(cfg Config) (c *certificates, secureURL string, err error) {
	base, err := url.Parse(cfg.BaseURL)
	if err != nil {
		return nil, "", err
	}
	if cfg.StateDir != "" {
		if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
			return nil, "", err
		}
	}
	c, file := &certificates{}, statefile.In(cfg.StateDir, "authority.json")
	if err = file.Load(c); err == nil && c.Key == nil {
		if err = c.found(); err == nil {
			err = file.Save(c)
		}
	}
	if err == nil {
		err = c.issue(base.Hostname())
	}
	if err != nil {
		return nil, "", fmt.Errorf("make the sandbox's certificates: %w", err)
	}
	return c, "https://" + base.Host, nil
}

func newCertificate(name string) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(certificateLife)}, key, err
}

func (c *certificates) found() error {
	authority, key, err := newCertificate("k3yard sandbox")
	if err != nil {
		return err
	}
	authority.IsCA, authority.BasicConstraintsValid, authority.KeyUsage = true, true, x509.KeyUsageCertSign
	if c.Authority, err = x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key); err != nil {
		return err
	}
	c.Key, err = x509.MarshalECPrivateKey(key)
	return err
}

func (c *certificates) issue(host string) error {
	authority, err := x509.ParseCertificate(c.Authority)
	if err != nil {
		return err
	}
	signer, err := x509.ParseECPrivateKey(c.Key)
	if err != nil {
		return err
	}
	leaf, key, err := newCertificate(host)
	if err != nil {
		return err
	}
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if address := net.ParseIP(host); address != nil {
		leaf.IPAddresses = []net.IP{address}
	} else {
		leaf.DNSNames = []string{host}
	}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), signer)
	c.served = tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
	return err
}

// CA is the PEM certificate to trust at SecureURL.
func (s *Sandbox) CA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.secure.Authority}))
}

// SecureURL is the base URL with TLS, which a listener from AlsoTLS serves.
func (s *Sandbox) SecureURL() string { return s.secureURL }
