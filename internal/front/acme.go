package front

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"os"

	"github.com/caddyserver/certmagic"
	"github.com/mholt/acmez/v3"
	"go.uber.org/zap"

	"github.com/k3yard/k3yard/internal/pki"
)

// ACMEOptions say which authority issues the dashboard's certificate.
type ACMEOptions struct {
	On    bool
	Email string
	// Directory is empty for Let's Encrypt.
	Directory string
	// CAFile holds further roots for the directory's own HTTPS.
	CAFile string
}

func (o ACMEOptions) read(name string) (*x509.CertPool, error) {
	roots, err := readRoots(o.CAFile)
	err = about("--acme-ca", err)
	if parsed, bad := mail.ParseAddress(o.Email); o.Email != "" && (bad != nil || parsed.Address != o.Email) {
		err = errors.Join(err, fmt.Errorf("--acme-email: %q is not an email address", o.Email))
	}
	if u, bad := url.Parse(o.Directory); o.Directory != "" && (bad != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil) {
		err = errors.Join(err, errors.New("--acme-directory: give an https:// URL without a password, such as https://ca.example.com/acme/directory"))
	}
	if o.Directory == "" && (certmagic.SubjectIsIP(name) || !certmagic.SubjectQualifiesForPublicCert(name)) {
		err = errors.Join(err, fmt.Errorf("--acme: %s is not a public DNS name: change --public-url, or name your own authority with --acme-directory", name))
	}
	return roots, err
}

func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots, found := pki.SystemRootsWith(text)
	if !found {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", file)
	}
	return roots, nil
}

// managedCertificate is one that certmagic gets and renews.
type managedCertificate struct {
	name   string
	cache  *certmagic.Cache
	config *certmagic.Config
	issuer *certmagic.ACMEIssuer
}

func (f *Front) newManagedCertificate() *managedCertificate {
	m := &managedCertificate{name: f.public.host}
	log := zap.New(slogCore{f.log.With("part", "acme")})
	m.cache = certmagic.NewCache(certmagic.CacheOptions{
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return m.config, nil },
		Logger:           log,
	})
	m.config = certmagic.New(m.cache, certmagic.Config{
		Storage: &certmagic.FileStorage{Path: f.stateDir}, Logger: log,
		// A health check or a balancer may ask for no name, or another.
		DefaultServerName: m.name, FallbackServerName: m.name,
		// The directory is then the only server that is asked anything.
		OCSP: certmagic.OCSPConfig{DisableStapling: true},
	})
	// certmagic opens a port for a challenge unless it finds that port taken, so it is told of ours.
	dashboard := addressOf(f.dashboard)
	template := certmagic.ACMEIssuer{
		CA: cmp.Or(f.ACME.Directory, certmagic.LetsEncryptProductionCA), TrustedRoots: f.acmeRoots, Email: f.ACME.Email, Agreed: true, Logger: log,
		ListenHost: dashboard.Addr().String(), AltTLSALPNPort: int(dashboard.Port()), DisableHTTPChallenge: f.plain == nil,
	}
	if f.plain != nil {
		template.AltHTTPPort = int(addressOf(f.plain).Port())
	}
	m.issuer = certmagic.NewACMEIssuer(m.config, template)
	m.config.Issuers = []certmagic.Issuer{m.issuer}
	return m
}

func (m *managedCertificate) tlsConfig() *tls.Config {
	config := serverTLS(m.config.GetCertificate)
	config.NextProtos = append(config.NextProtos, acmez.ACMETLS1Protocol)
	return config
}

// keep works in the background, so that clusters are looked after while the authority is down.
func (m *managedCertificate) keep(ctx context.Context) error {
	// Stop waits for any question to the authority, which must not hold up a shutdown.
	context.AfterFunc(ctx, m.cache.Stop)
	return about("--acme", m.config.ManageAsync(ctx, []string{m.name}))
}
