package pki

import (
	"bytes"
	"crypto/x509"
)

// SystemRootsWith trusts the system's authorities and those in a PEM text, and reports whether that holds any.
func SystemRootsWith(text []byte) (roots *x509.CertPool, found bool) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	return roots, roots.AppendCertsFromPEM(bytes.TrimPrefix(text, []byte("\ufeff")))
}
