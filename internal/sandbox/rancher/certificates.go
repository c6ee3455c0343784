package rancher

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// Pair is a certificate and its key, as PEM.
type Pair struct{ Cert, Key []byte }

// NewAuthority makes one as Rancher does at its first start.
func NewAuthority() (Pair, error) {
	return sign(&x509.Certificate{Subject: pkix.Name{CommonName: "dynamiclistener-ca"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
}

// Issue signs a server's certificate.
func (p Pair) Issue(hostname string) (Pair, error) {
	authority, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return Pair{}, err
	}
	return sign(&x509.Certificate{DNSNames: []string{hostname}, KeyUsage: x509.KeyUsageDigitalSignature}, &authority)
}

// sign takes nil for a certificate that signs itself.
func sign(wanted *x509.Certificate, authority *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: wanted, PrivateKey: key}
	}
	wanted.NotBefore, wanted.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(10, 0, 0)
	certificate, err := x509.CreateCertificate(rand.Reader, wanted, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	private, err := x509.MarshalECPrivateKey(key)
	return Pair{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})}, err
}
