//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	serverUser = "server"
	nodeUser   = "node"
)

// nodeRequest asks a server for a kubelet's certificates.
type nodeRequest struct {
	Name     string
	Password string
	IPs      []netip.Addr
}

type nodeGrant struct {
	ServerCA, ClientCA []byte
	Client, Serving    keyPair
	Critical           k3sconfig.Critical
}

// serveSupervisor opens port 6443, which the join protocol shares with the Kubernetes API.
func (s *server) serveSupervisor(ctx context.Context) error {
	supervisor, err := s.newSupervisor(innerURL)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(":", apiPort))
	if err != nil {
		return err
	}
	go func() { s.fail(supervisor.ServeTLS(listener, "", "")) }()
	return nil
}

func (s *server) newSupervisor(apiserver string) (*http.Server, error) {
	api, err := s.apiProxy(apiserver)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", api)
	mux.HandleFunc("GET /ping", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("pong")) })
	mux.HandleFunc("GET /cacerts", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(s.cas.Server.CertPEM) })
	mux.Handle("GET /v1-k3s/server-bootstrap", guarded(s, serverUser, func(*http.Request) (joinOffer, error) {
		return joinOffer{Bootstrap: s.bootstrap, EtcdURL: s.etcdURL()}, nil
	}))
	mux.Handle("GET /v1-k3s/apiservers", guarded(s, nodeUser, s.listAPIServers))
	mux.Handle("POST /v1-k3s/node", guarded(s, nodeUser, s.admitNode))
	mux.Handle("POST /db/snapshot", guarded(s, serverUser, s.serveSnapshots))
	mux.HandleFunc("GET /db/info", s.serveMembers)

	serving := s.leaves["serving-kube-apiserver"]
	certificate, err := tls.X509KeyPair(serving.Cert, serving.Key)
	return &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequestClientCert},
	}, err
}

func (s *server) signedIn(r *http.Request, user string) bool {
	password := s.bootstrap.Passwords.Agent
	if user == serverUser {
		password = s.bootstrap.Passwords.Server
	}
	givenUser, given, _ := r.BasicAuth()
	return givenUser == user && given == password
}

// guarded answers in JSON, and only to the holder of one user's password.
func guarded[T any](s *server, user string, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.signedIn(r, user) {
			http.Error(w, k3sconfig.ErrNotAuthorized.Error(), http.StatusUnauthorized)
		} else if !s.ready.Load() {
			http.Error(w, "runtime core not ready", http.StatusServiceUnavailable)
		} else if value, err := answer(r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else if err := json.NewEncoder(w).Encode(value); err != nil {
			slog.Warn("Could not answer", "path", r.URL.Path, "error", err)
		}
	}
}

// listAPIServers returns every live server's advertised address.
func (s *server) listAPIServers(r *http.Request) ([]netip.AddrPort, error) {
	var slice struct {
		Endpoints []struct{ Addresses []netip.Addr }
	}
	err := s.kube.get(r.Context(), "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes", &slice)
	var servers []netip.AddrPort
	for _, endpoint := range slice.Endpoints {
		servers = append(servers, netip.AddrPortFrom(endpoint.Addresses[0], apiPort))
	}
	if err == nil && servers == nil {
		err = errors.New("no API server has advertised itself")
	}
	return servers, err
}

func (s *server) admitNode(r *http.Request) (nodeGrant, error) {
	var request nodeRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nodeGrant{}, err
	}
	if err := s.checkNodePassword(r.Context(), request); err != nil {
		return nodeGrant{}, err
	}
	hosts := []string{request.Name, "localhost", "127.0.0.1"}
	for _, ip := range request.IPs {
		hosts = append(hosts, ip.String())
	}
	client, clientErr := issue(s.cas.Client, clientLeaf("system:node:"+request.Name, "system:nodes"))
	serving, servingErr := issue(s.cas.Server, serverLeaf(request.Name, hosts...))
	return nodeGrant{
		ServerCA: s.cas.Server.CertPEM, ClientCA: s.cas.Client.CertPEM,
		Client: client, Serving: serving, Critical: s.bootstrap.Critical,
	}, errors.Join(clientErr, servingErr)
}

// checkNodePassword gives a name to the first machine that asks for it.
func (s *server) checkNodePassword(ctx context.Context, request nodeRequest) error {
	hash := sha256.Sum256([]byte(request.Password))
	stored := secret{Metadata: metadata{Name: request.Name + passwordSuffix}, Data: map[string][]byte{"hash": hash[:]}}
	err := s.kube.post(ctx, secretsPath("kube-system"), stored, nil)
	if !hasStatus(err, http.StatusConflict) {
		return err
	}
	var first secret
	if err := s.kube.get(ctx, secretsPath("kube-system")+"/"+stored.Metadata.Name, &first); err != nil {
		return err
	}
	if !slices.Equal(first.Data["hash"], hash[:]) {
		return fmt.Errorf("%s: Node password rejected, duplicate hostname", request.Name)
	}
	return nil
}
