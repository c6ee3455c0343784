package front

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// Options are as the person gave them.
type Options struct {
	Listen, GatewayListen, HTTPListen string
	PublicURL, GatewayURL             string
	TrustedProxies                    []string
	CertFile, KeyFile                 string
	ACME                              ACMEOptions
}

// settings are options that have been read and found to agree.
type settings struct {
	Options
	public  PublicURL
	proxies proxies
	// files is nil unless the certificate comes from files.
	files *certificateFiles
	// acmeRoots is nil for the system's.
	acmeRoots *x509.CertPool
}

// Check reports what is wrong with the options or the files that they name. It changes nothing.
func (o Options) Check() error {
	_, err := o.read()
	return err
}

func (o Options) ownTLS() bool { return o.ACME.On || o.CertFile != "" || o.KeyFile != "" }

func (o Options) read() (settings, error) {
	s := settings{Options: o}
	var urlErr, proxiesErr error
	s.public, urlErr = ParsePublicURL(o.PublicURL)
	s.proxies, proxiesErr = parseProxies(o.TrustedProxies)
	err := errors.Join(about("--public-url", urlErr), about("--trusted-proxies", proxiesErr), o.contradictions(s.public), o.sharedAddresses())
	switch {
	case err != nil:
	case o.ACME.On:
		s.acmeRoots, err = o.ACME.read(s.public.host)
	case o.CertFile != "":
		s.files, err = openCertificateFiles(o.CertFile, o.KeyFile)
	}
	return s, err
}

func (o Options) contradictions(public PublicURL) (err error) {
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{o.ACME.On && (o.CertFile != "" || o.KeyFile != ""), "--acme gets a certificate by itself: leave out either it, or --tls-cert and --tls-key"},
		{!o.ACME.On && o.CertFile != "" && o.KeyFile == "", "--tls-cert needs --tls-key, which may name the same file"},
		{!o.ACME.On && o.CertFile == "" && o.KeyFile != "", "--tls-key needs --tls-cert"},
		{o.ACME.On && o.PublicURL == "", "--acme takes the certificate's name from --public-url: give one, such as https://k3yard.example.com"},
		{!o.ACME.On && o.ACME.Email != "", "--acme-email needs --acme"},
		{!o.ACME.On && o.ACME.Directory != "", "--acme-directory needs --acme"},
		{!o.ACME.On && o.ACME.CAFile != "", "--acme-ca needs --acme"},
		{o.ownTLS() && public.scheme == "http", "--public-url must begin with https:// when k3yard serves HTTPS"},
		{o.HTTPListen != "" && !o.ownTLS(), "--http-listen redirects to k3yard's own HTTPS, so it needs --acme or --tls-cert: plain HTTP is served at --listen"},
		{o.HTTPListen != "" && o.CertFile != "" && o.PublicURL == "", "--http-listen needs --public-url to redirect to"},
	} {
		if rule.broken {
			err = errors.Join(err, errors.New(rule.text))
		}
	}
	return err
}

func (o Options) sharedAddresses() (err error) {
	listeners := []struct{ flag, address string }{{"--listen", o.Listen}, {"--gateway-listen", o.GatewayListen}, {"--http-listen", o.HTTPListen}}
	for i, one := range listeners {
		if _, _, malformed := net.SplitHostPort(one.address); malformed != nil && one.address != "" {
			err = errors.Join(err, fmt.Errorf("%s: %q is not HOST:PORT or :PORT", one.flag, one.address))
		}
		for _, other := range listeners[:i] {
			if overlap(one.address, other.address) {
				err = errors.Join(err, fmt.Errorf("%s %s and %s %s take the same port: give each its own", other.flag, other.address, one.flag, one.address))
			}
		}
	}
	return err
}

func overlap(a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a)
	hostB, portB, _ := net.SplitHostPort(b)
	return portA == portB && portA != "" && portA != "0" && (hostA == hostB || everywhere(hostA) || everywhere(hostB))
}

// everywhere reports whether a listener's host stands for all of the machine's addresses.
func everywhere(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "" || address.IsUnspecified()
}

func about(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", flag, err)
}
