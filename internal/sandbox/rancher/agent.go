package rancher

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
)

const (
	connectPath = "/v3/connect/register"
	tokenHeader = "X-Api-Tunnel-Token"
	// uninstall is all that Rancher ever says to an agent here. The real one holds a WebSocket.
	uninstall = "uninstall"
)

// holdAgent counts a cluster as connected for as long as the request lasts.
func (s *Server) holdAgent(w http.ResponseWriter, r *http.Request) {
	var id string
	removed := make(chan struct{})
	err := s.Change(func(state *State) {
		for _, c := range state.Clusters {
			if slices.Contains(c.Tokens, r.Header.Get(tokenHeader)) && !c.Removing {
				id, c.Contacted, s.agents[c.ID] = c.ID, true, removed
			}
		}
	})
	if id == "" || err != nil {
		http.Error(w, "failed authentication", http.StatusUnauthorized)
		return
	}
	_ = http.NewResponseController(w).Flush() // an agent that has gone ends the context
	select {
	case <-r.Context().Done():
	case <-removed:
		fmt.Fprint(w, uninstall)
	}
	s.mu.Lock()
	if s.agents[id] == removed {
		delete(s.agents, id)
	}
	s.mu.Unlock()
	// A store that fails leaves the entry for the next deletion.
	_ = s.Change(func(state *State) {
		if c := state.cluster(id); c != nil && c.Removing {
			state.drop(id)
		}
	})
}

// ErrRemoved says that Rancher has deleted the agent's cluster, and wants its objects gone.
var ErrRemoved = errors.New("the cluster has been removed from Rancher")

// Agent is cattle-cluster-agent, as its Deployment sets it up.
type Agent struct{ Server, CAChecksum, Token string }

// Connect holds a connection until ctx or Rancher ends it. As in strict mode, it trusts only the authority that has its checksum.
func (a Agent) Connect(ctx context.Context, dial func(ctx context.Context, network, address string) (net.Conn, error)) error {
	get := func(path string, trust *tls.Config, header http.Header) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.Server+path, nil)
		if err != nil {
			return "", err
		}
		request.Header = header
		response, err := (&http.Transport{DialContext: dial, TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return "", fmt.Errorf("%s%s answers %s", a.Server, path, response.Status)
		}
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	authority, err := get("/cacerts", &tls.Config{InsecureSkipVerify: true}, http.Header{})
	if err != nil {
		return err
	} else if checksum(authority) != a.CAChecksum {
		return errors.New("the checksum of /cacerts is not the configured one")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	said, err := get(connectPath, &tls.Config{RootCAs: roots}, http.Header{tokenHeader: {a.Token}})
	if said == uninstall {
		return ErrRemoved
	}
	return errors.Join(errors.New("the connection has ended"), err)
}
