package cluster

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
)

const (
	maxExternalCABytes = 32 << 10
	certificateBlock   = "CERTIFICATE"
)

var errNoAuthority = errors.New("this is not a certificate, as PEM or base64")

// readAuthorities takes PEM, base64 of PEM as a kubeconfig has it, or base64 of one certificate. Its errors quote nothing, since a key may have been pasted.
func readAuthorities(text string) ([]*x509.Certificate, error) {
	if len(text) > maxExternalCABytes {
		return nil, errors.New("this is longer than 32 KiB, which no CA certificate is")
	}
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
		if certificate, err := x509.ParseCertificate(decoded); err == nil {
			return []*x509.Certificate{certificate}, nil
		}
		text = string(decoded)
	}
	// Text that was copied from a page or from YAML comes indented.
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		lines = append(lines, strings.TrimSpace(line))
	}
	var certificates []*x509.Certificate
	for block, rest := pem.Decode([]byte(strings.Join(lines, "\n"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != certificateBlock {
			return nil, errors.New("this holds a key, or something else that is no certificate. Give only the CA's certificate")
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, errNoAuthority
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errNoAuthority
	}
	return certificates, nil
}

func encodeAuthorities(certificates []*x509.Certificate) []byte {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: certificate.Raw})...)
	}
	return text
}

// tidyCA gives PEM as k3s and OpenSSL write it, whose very bytes k3s's pin covers.
func tidyCA(text string) string {
	if certificates, err := readAuthorities(text); err == nil {
		return string(encodeAuthorities(certificates))
	}
	return strings.TrimSpace(text)
}

// authorities is empty for a CA that validation refuses.
func (e *External) authorities() []*x509.Certificate {
	certificates, _ := readAuthorities(e.CA)
	return certificates
}

// Roots holds the CA and nothing else.
func (e *External) Roots() *x509.CertPool {
	roots := x509.NewCertPool()
	for _, certificate := range e.authorities() {
		roots.AddCert(certificate)
	}
	return roots
}

// TokenHash is the pin in a token of k3s or RKE2: the hash of a lone certificate's file, or of a chain's root.
func (e *External) TokenHash() string {
	certificates := e.authorities()
	if len(certificates) > 1 {
		root := slices.IndexFunc(certificates[1:], func(c *x509.Certificate) bool { return bytes.Equal(c.RawIssuer, c.RawSubject) })
		if root >= 0 && certificates[0].CheckSignatureFrom(certificates[0]) != nil {
			return hashOf(certificates[1+root].Raw)
		}
	}
	return hashOf(encodeAuthorities(certificates))
}

// KeyPins are kubeadm's caCertHashes, which cover the public keys.
func (e *External) KeyPins() []string {
	return names(e.authorities(), func(c *x509.Certificate) string { return "sha256:" + hashOf(c.RawSubjectPublicKeyInfo) })
}

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
