package k3s

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// serveReadiness answers only those who could join as agents.
func (s *supervisor) serveReadiness(w http.ResponseWriter, r *http.Request) {
	var passwords k3sconfig.Passwords
	s.world.locked(func() { passwords = s.cluster.Passwords })
	user, password, _ := r.BasicAuth()
	bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if (user != "node" || password != passwords.Agent) && !s.cluster.api.KnowsBootstrapToken(bearer) {
		http.Error(w, k3sconfig.ErrNotAuthorized.Error(), http.StatusUnauthorized)
		return
	}
	_, _ = io.WriteString(w, "ok")
}

// admitted reports whether an agent gets in by a bootstrap token, or by the certificate that one once got it.
func (d *daemon) admitted(c *cluster) bool {
	if d.config.Role != k3sconfig.Agent || !d.config.Token.Bootstrap {
		return false
	}
	cert, err := readCertificate(d.process.Disk, d.at(kubeletClientCertificate))
	return err == nil && time.Now().Before(cert.NotAfter) || c.api.KnowsBootstrapToken(d.config.Token.Password)
}
