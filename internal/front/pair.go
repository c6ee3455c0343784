package front

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"
)

// pemPair is the text of a certificate's file and of its key's.
type pemPair struct{ cert, key string }

func (p pemPair) parse(now time.Time) (*tls.Certificate, error) {
	if err := errors.Join(about("--tls-cert", checkChain(p.cert, now)), about("--tls-key", checkKey(p.key))); err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair([]byte(p.cert), []byte(p.key))
	if err != nil {
		return nil, fmt.Errorf("--tls-key is not the key of the first certificate in --tls-cert, which must be the server's own (%w)", err)
	}
	return &certificate, nil
}

// pemBlocks returns those whose type has the ending. It refuses a broken block, which crypto/tls would skip.
func pemBlocks(text, ending string) ([]*pem.Block, error) {
	var wanted []*pem.Block
	whole := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		whole++
		if strings.HasSuffix(block.Type, ending) {
			wanted = append(wanted, block)
		}
	}
	switch {
	case whole != strings.Count(text, "-----BEGIN"):
		return nil, errors.New("the file is cut short or damaged")
	case len(wanted) == 0:
		return nil, fmt.Errorf("the file holds no %s in PEM form", strings.ToLower(ending))
	}
	return wanted, nil
}

func checkChain(text string, now time.Time) error {
	chain, err := pemBlocks(text, "CERTIFICATE")
	if err != nil {
		return err
	}
	leaf, err := x509.ParseCertificate(chain[0].Bytes)
	switch {
	case err != nil:
		return fmt.Errorf("the certificate cannot be read: %w", err)
	case now.After(leaf.NotAfter):
		return fmt.Errorf("the certificate expired at %s: renew it", leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return fmt.Errorf("the certificate is not valid until %s: check this machine's clock", leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}

func checkKey(text string) error {
	keys, err := pemBlocks(text, "PRIVATE KEY")
	if err != nil {
		return err
	}
	if key := keys[0]; key.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(key.Headers["Proc-Type"], "ENCRYPTED") {
		return errors.New("the key is encrypted with a passphrase: make a plain copy with `openssl pkey -in FILE -out COPY`")
	}
	return nil
}
