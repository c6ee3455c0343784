package k3s

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const (
	apiPort   = 6443
	tokenFile = serverDir + "/token"
)

// supervisor is what answers on a server's port.
type supervisor struct {
	*daemon
	cluster     *cluster
	certificate tls.Certificate
}

func issue(ca k3sconfig.CA, leaf k3sconfig.Leaf) (tls.Certificate, error) {
	cert, key, err := ca.Issue(leaf)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// servingNames are all that k3s puts in its certificate. The public address is
// among them only if the configuration says so.
func (d *daemon) servingNames() []string {
	critical := d.config.Critical
	names := []string{
		"localhost", "127.0.0.1", "::1", d.name, strings.ToLower(d.host.Name),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + critical.ClusterDomain,
	}
	others := []netip.Addr{d.ip, d.config.AdvertiseAddress, critical.ServiceCIDRs[0].Masked().Addr().Next()}
	for _, addr := range slices.Concat(others, d.config.NodeIPs, d.config.NodeExternalIPs) {
		if addr.IsValid() {
			names = append(names, addr.String())
		}
	}
	names = append(names, d.config.TLSSANs...)
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *daemon) serve(c *cluster) (s *supervisor, closePort func(), err error) {
	s = &supervisor{daemon: d, cluster: c}
	s.certificate, err = issue(c.cas.Server, k3sconfig.Leaf{
		CommonName: d.product.String(), Hosts: d.servingNames(), Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	if err != nil {
		return nil, nil, fmt.Errorf("failed to issue the serving certificate: %w", err)
	}
	closeOwn, err := s.listen(d.product.SupervisorPort(), s)
	if err != nil {
		return nil, nil, err
	}
	d.world.locked(func() { d.world.serving[d.machine()] = s })
	return s, func() {
		d.world.locked(func() { delete(d.world.serving, d.machine()) })
		closeOwn()
	}, nil
}

func (s *supervisor) listen(port uint16, handler http.Handler) (closePort func(), err error) {
	listener, err := s.host.Network.Ports.Listen(port)
	if err != nil {
		return nil, fmt.Errorf("listen tcp :%d: bind: %w", port, err)
	}
	server := &http.Server{
		Handler:           s.world.config.Gate.Guard(disturb.Kubernetes, handler),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // every health check is a failed handshake
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{s.certificate},
			ClientAuth:   tls.RequestClientCert,
			MinVersion:   tls.VersionTLS12,
		},
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.ServeTLS(listener, "", "") })
	return func() {
		_, _ = server.Close(), listener.Close()
		serving.Wait()
	}, nil
}

func (s *supervisor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/ping":
		_, _ = io.WriteString(w, "pong")
	case "/cacerts":
		_, _ = w.Write(s.cluster.cas.Server.CertPEM)
	case "/v1-" + s.product.String() + "/readyz":
		s.serveReadiness(w, r)
	case "/db/info":
		s.serveMembers(w, r)
	default:
		if s.product == k3sconfig.RKE2 {
			http.NotFound(w, r)
			return
		}
		s.cluster.api.ServeHTTP(w, r)
	}
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: default
contexts:
- name: default
  context: {cluster: default, user: default}
clusters:
- name: default
  cluster:
    server: https://127.0.0.1:6443
    certificate-authority-data: %s
users:
- name: default
  user:
    client-certificate-data: %s
    client-key-data: %s
`

// serverFiles are the credentials that a server writes at every start.
func (d *daemon) serverFiles(c *cluster) (map[string]disk.File, error) {
	from := d.process.Disk
	hash, err := k3sconfig.CAHash(c.cas.Server.CertPEM)
	if err != nil {
		return nil, err
	}
	cert, certErr := from.Read(d.at(adminCertificate) + ".crt")
	key, keyErr := from.Read(d.at(adminCertificate) + ".key")
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	token := func(user, password string) disk.File {
		return disk.File{Mode: 0o600, Data: []byte(k3sconfig.Token{CAHash: hash, User: user, Password: password}.Encode() + "\n")}
	}
	encode := base64.StdEncoding.EncodeToString
	files := map[string]disk.File{
		d.at(tokenFile):                  token("server", c.Passwords.Server),
		d.at(serverDir) + "/agent-token": token("node", c.Passwords.Agent),
		d.at("/etc/rancher/k3s/") + d.product.String() + ".yaml": {
			Mode: 0o600, Data: fmt.Appendf(nil, kubeconfig, encode(c.cas.Server.CertPEM), encode(cert), encode(key)),
		},
	}
	for name, data := range c.CAFiles {
		files[d.at(name)] = disk.File{Mode: 0o600, Data: data}
	}
	return files, nil
}
