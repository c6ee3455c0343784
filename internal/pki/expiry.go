package pki

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

// AuthoritiesExpire is when the first of the cluster's CAs does: the server CA is made before the others.
func (s *Secrets) AuthoritiesExpire() (time.Time, error) {
	block, _ := pem.Decode(s.ServerCA.Cert)
	if block == nil {
		return time.Time{}, errors.New("the server CA is not in PEM")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return time.Time{}, fmt.Errorf("read the server CA: %w", err)
	}
	return certificate.NotAfter, nil
}
