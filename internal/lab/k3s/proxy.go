//go:build linux

package main

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
)

const (
	userHeader  = "X-Remote-User"
	groupHeader = "X-Remote-Group"
)

// apiProxy hands requests to kube-apiserver as its front proxy, which vouches
// for the holder of a client certificate. All else, such as tokens,
// impersonation and upgrades, passes through for kube-apiserver to judge.
func (s *server) apiProxy(apiserver string) (http.Handler, error) {
	target, urlErr := url.Parse(apiserver)
	config, err := trusting(s.cas.Server.CertPEM, s.leaves["client-auth-proxy"])
	return &httputil.ReverseProxy{
		Transport:     &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 64, DisableCompression: true},
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "apiserver not ready", http.StatusServiceUnavailable)
		},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del(userHeader)
			r.Out.Header.Del(groupHeader)
			if subject, ok := s.certified(r.In.TLS.PeerCertificates); ok {
				r.Out.Header.Set(userHeader, subject.CommonName)
				r.Out.Header[groupHeader] = subject.Organization
			}
		},
	}, errors.Join(urlErr, err)
}

func (s *server) certified(chain []*x509.Certificate) (pkix.Name, bool) {
	if len(chain) == 0 {
		return pkix.Name{}, false
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{
		Roots: s.cas.Client.Pool(), Intermediates: intermediates,
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return chain[0].Subject, err == nil
}
