package k3sconfig

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"strings"
	"time"
)

// CA is one certificate authority.
type CA struct {
	Cert            *x509.Certificate
	Key             crypto.Signer
	CertPEM, KeyPEM []byte
}

// CAs are the five authorities of a cluster.
type CAs struct {
	Server, Client, RequestHeader, EtcdServer, EtcdPeer CA
}

func (c *CAs) byName() map[string]*CA {
	return map[string]*CA{
		"server-ca": &c.Server, "client-ca": &c.Client, "request-header-ca": &c.RequestHeader,
		"etcd/server-ca": &c.EtcdServer, "etcd/peer-ca": &c.EtcdPeer,
	}
}

// LoadCAs reads the pairs in TLSDir and makes what is missing. As in k3s, a
// certificate without its key is replaced. The caller stores Files.
func LoadCAs(root fs.FS) (*CAs, error) {
	cas := &CAs{}
	for name, ca := range cas.byName() {
		if err := ca.load(root, name); err != nil {
			return nil, fmt.Errorf("failed to load %s: %w", path.Join(TLSDir, name), err)
		}
	}
	return cas, nil
}

// Files returns every certificate and key by its absolute path.
func (c *CAs) Files() map[string][]byte {
	files := map[string][]byte{}
	for name, ca := range c.byName() {
		files[path.Join(TLSDir, name+".crt")] = ca.CertPEM
		files[path.Join(TLSDir, name+".key")] = ca.KeyPEM
	}
	return files
}

func (ca *CA) load(root fs.FS, name string) error {
	var certErr, err error
	ca.CertPEM, certErr = fs.ReadFile(root, rel(path.Join(TLSDir, name+".crt")))
	ca.KeyPEM, err = fs.ReadFile(root, rel(path.Join(TLSDir, name+".key")))
	if errors.Is(err, fs.ErrNotExist) {
		certErr = err
		ca.KeyPEM, err = newKey()
	}
	if err != nil {
		return err
	}
	if ca.Key, err = parseKey(ca.KeyPEM); err != nil {
		return err
	}
	if errors.Is(certErr, fs.ErrNotExist) {
		ca.CertPEM, certErr = selfSign(name, ca.Key)
	}
	if certErr != nil {
		return certErr
	}
	pair, err := tls.X509KeyPair(ca.CertPEM, ca.KeyPEM)
	if err != nil {
		return err
	}
	if ca.Cert = pair.Leaf; !ca.Cert.IsCA {
		return errors.New("the certificate is not a CA")
	}
	return nil
}

// Pool returns a pool that trusts only this authority.
func (ca CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.Cert)
	return pool
}

// Leaf describes a certificate to issue.
type Leaf struct {
	CommonName string
	Groups     []string
	Hosts      []string // names and addresses
	Usages     []x509.ExtKeyUsage
	// NotAfter is 365 days from now if zero.
	NotAfter time.Time
}

// Issue signs a certificate with a new key.
func (ca CA) Issue(leaf Leaf) (certPEM, keyPEM []byte, err error) {
	if keyPEM, err = newKey(); err != nil {
		return nil, nil, err
	}
	key, err := parseKey(keyPEM)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: leaf.CommonName, Organization: leaf.Groups},
		NotBefore:   ca.Cert.NotBefore,
		NotAfter:    cmp.Or(leaf.NotAfter, time.Now().AddDate(0, 0, 365)),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: leaf.Usages,
	}
	for _, host := range leaf.Hosts {
		if addr, err := netip.ParseAddr(host); err == nil {
			template.IPAddresses = append(template.IPAddresses, addr.AsSlice())
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certPEM, err = sign(template, ca.Cert, key, ca.Key)
	return certPEM, keyPEM, err
}

func selfSign(name string, key crypto.Signer) ([]byte, error) {
	now := time.Now()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprintf("k3s-%s@%d", strings.ReplaceAll(name, "/", "-"), now.Unix())},
		NotBefore:             now.Add(-time.Hour),
		NotAfter:              now.AddDate(10, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	return sign(template, template, key, key)
}

func sign(template, parent *x509.Certificate, key, parentKey crypto.Signer) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}

func newKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), nil
}

func parseKey(data []byte) (crypto.Signer, error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			switch key := key.(type) {
			case *ecdsa.PrivateKey:
				return key, nil
			case *rsa.PrivateKey:
				return key, nil
			}
		}
	}
	return nil, errors.New("data does not contain a valid RSA or ECDSA private key")
}

func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	var chain []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		chain = append(chain, cert)
	}
	if chain == nil {
		return nil, errors.New("data does not contain any valid certificates")
	}
	return chain, nil
}
