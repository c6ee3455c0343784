package hetzner

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

type healthKey struct {
	balancer   int64
	listenPort uint16
	target     Target
}

// candidate is one target of one service, ready to be probed without the lock.
type candidate struct {
	healthKey
	service service
	// open is false if the server is off or its firewall keeps the balancer out.
	open bool
	// from is the balancer's address, as the target sees it.
	from netip.Addr
}

func (p *project) candidates(b *balancer, s service) []candidate {
	var found []candidate
	for _, t := range p.allTargets(b) {
		srv := p.Servers[t.ServerID]
		open := srv.Status == statusRunning
		if open && !t.Private {
			filter := p.filter(srv)
			open = filter.allowsTCP(Inbound, b.PublicIP, s.HealthCheck.Port) && filter.allowsTCP(Inbound, b.PublicIP, s.DestinationPort)
		}
		from := b.PublicIP
		if t.Private && len(b.Links) > 0 {
			from = b.Links[0].IP
		}
		found = append(found, candidate{healthKey{b.ID, s.ListenPort, t}, s, open, from})
	}
	return found
}

// probeBalancers checks the targets that a request is about to show.
func (r *request) probeBalancers() {
	if !strings.HasPrefix(r.path, "/v1/load_balancers") || strings.Contains(r.path, "/actions") {
		return
	}
	var all []candidate
	r.mu.Lock()
	for _, b := range r.p.Balancers {
		for _, s := range b.Services {
			if b.Ready {
				all = append(all, r.p.candidates(b, s)...)
			}
		}
	}
	r.mu.Unlock()

	results := make([]bool, len(all))
	var probes sync.WaitGroup
	for i, cand := range all {
		probes.Go(func() { results[i] = r.healthy(r.life, cand) })
	}
	probes.Wait()
	r.health = map[healthKey]bool{}
	for i, cand := range all {
		r.health[cand.healthKey] = results[i]
	}
}

// healthy runs the service's check once, now. Its interval and retries are
// not simulated.
func (c *Cloud) healthy(ctx context.Context, cand candidate) bool {
	if !cand.open {
		return false
	}
	check := cand.service.HealthCheck
	ctx, cancel := context.WithTimeout(ctx, time.Duration(check.Timeout)*time.Second)
	defer cancel()
	at := netip.AddrPortFrom(cand.target.IP, check.Port)
	conn, err := c.backend.Dial(ctx, cand.target.ServerID, cand.from, at)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	return check.HTTP == nil || check.HTTP.passes(ctx, conn, at)
}

func (h *httpCheck) passes(ctx context.Context, conn net.Conn, at netip.AddrPort) bool {
	scheme := "http://"
	if h.TLS {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+at.String()+cmp.Or(h.Path, "/"), http.NoBody)
	if err != nil {
		return false
	}
	if h.Domain != nil {
		req.Host = *h.Domain
	}
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // a balancer knows no CA of its targets
		DisableKeepAlives: true,
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return false
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBodyBytes))
	return err == nil && h.acceptsStatus(resp.StatusCode) && strings.Contains(string(body), h.Response)
}

func (h *httpCheck) acceptsStatus(status int) bool {
	patterns := h.StatusCodes
	if len(patterns) == 0 {
		patterns = []string{"2??", "3??"}
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, err := path.Match(pattern, strconv.Itoa(status))
		return err == nil && matched
	})
}
