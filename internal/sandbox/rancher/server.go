// Package rancher simulates as much of a Rancher server and its cluster agent as importing a cluster takes.
// It follows the source of Rancher 2.15, and refuses the fields of a request that it does not know.
package rancher

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// State is all that a Rancher remembers.
type State struct {
	AdminPassword string
	// CA is what it serves at /cacerts.
	CA        string
	ServerURL string
	// Tokens are API tokens and sessions, as name:secret.
	Tokens   []string
	Clusters []*Cluster
}

// Store keeps a Rancher's state.
type Store interface {
	Load() (State, error)
	Save(State) error
}

// Server is an http.Handler for behind TLS.
type Server struct {
	store Store
	mux   *http.ServeMux

	mu sync.Mutex
	// agents has a channel for each connected agent, by its cluster's id. Closing it has the agent uninstall itself.
	agents      map[string]chan struct{}
	down        bool
	afterImport func()
}

// Paths are the patterns that a Rancher answers, for mounting it beside other things.
var Paths = []string{"/v3/", "/v1-public/", "POST /v1/logout", "/cacerts", "/ping"}

// New serves the Rancher in a store.
func New(store Store) *Server {
	s := &Server{store: store, mux: http.NewServeMux(), agents: map[string]chan struct{}{}}
	s.route("GET /ping", func(*State, *http.Request) reply { return text(http.StatusOK, "pong") })
	s.route("GET /cacerts", func(state *State, _ *http.Request) reply { return text(http.StatusOK, state.CA) })
	s.route("POST /v1-public/login", login)
	s.route("POST /v1/logout", signedIn(logout))
	s.route("GET /v3/settings/server-url", signedIn(getServerURL))
	s.route("PUT /v3/settings/server-url", signedIn(putServerURL))
	s.route("GET /v3/clusters", signedIn(s.listClusters))
	s.route("POST /v3/clusters", signedIn(s.importCluster))
	s.route("GET /v3/clusters/{id}", signedIn(s.getCluster))
	s.route("DELETE /v3/clusters/{id}", signedIn(s.deleteCluster))
	s.route("GET /v3/clusterregistrationtokens", signedIn(listRegistrationTokens))
	s.route("POST /v3/clusterregistrationtokens", signedIn(addRegistrationToken))
	s.route("GET /v3/import/{file}", manifest)
	s.mux.HandleFunc("GET "+connectPath, s.holdAgent)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	down := s.down
	s.mu.Unlock()
	switch {
	case down:
		http.Error(w, "no available server", http.StatusServiceUnavailable)
	case r.TLS == nil:
		http.Redirect(w, r, "https://"+r.Host+r.URL.RequestURI(), http.StatusFound)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// SetDown has every request answered as by an ingress whose Rancher has no pod.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// AfterNextImport calls a function once, when an import has been stored and not yet answered.
func (s *Server) AfterNextImport(call func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterImport = call
}

// Change reads the state, and stores what change makes of it.
func (s *Server) Change(change func(*State)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := s.store.Load()
	if err != nil {
		return err
	}
	before := encode(state)
	if change(&state); bytes.Equal(before, encode(state)) {
		return nil
	}
	return s.store.Save(state)
}

type reply struct {
	status      int
	contentType string
	body        []byte
	// first, if set, is called before the reply is sent.
	first func()
}

type handler func(*State, *http.Request) reply

func (s *Server) route(pattern string, handle handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		r.Body = io.NopCloser(bytes.NewReader(body))
		var answer reply
		if err == nil {
			err = s.Change(func(state *State) { answer = handle(state, r) })
		}
		if err != nil {
			answer = refuse(http.StatusInternalServerError, "ServerError", err.Error())
		}
		if answer.first != nil {
			answer.first()
		}
		w.Header().Set("Content-Type", answer.contentType)
		w.WriteHeader(answer.status)
		_, _ = w.Write(answer.body) // a client that has gone cannot be told
	})
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // this package's values all have a JSON form
	return encoded
}

func answer(status int, value any) reply {
	return reply{status: status, contentType: "application/json", body: encode(value)}
}

func text(status int, body string) reply {
	return reply{status: status, contentType: "text/plain", body: []byte(body)}
}

func refuse(status int, code, message string) reply {
	return answer(status, map[string]any{"baseType": "error", "type": "error", "status": status, "code": code, "message": message})
}

func invalid(format string, args ...any) reply {
	return refuse(http.StatusUnprocessableEntity, "InvalidBodyContent", fmt.Sprintf(format, args...))
}

func decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func randomName(length int) string {
	return strings.ToLower(rand.Text() + rand.Text() + rand.Text())[:length]
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func signedIn(handle handler) handler {
	return func(state *State, r *http.Request) reply {
		if !slices.Contains(state.Tokens, bearer(r)) {
			return refuse(http.StatusUnauthorized, "Unauthorized", "must authenticate")
		}
		return handle(state, r)
	}
}

func login(state *State, r *http.Request) reply {
	var in struct{ Type, Username, Password, Description, ResponseType string }
	if err := decode(r, &in); err != nil || in.Type != "localProvider" {
		return invalid("no such provider")
	} else if in.Username != "admin" || in.Password != state.AdminPassword {
		return refuse(http.StatusUnauthorized, "Unauthorized", "authentication failed")
	}
	name := "token-" + randomName(5)
	token := name + ":" + randomName(54)
	state.Tokens = append(state.Tokens, token)
	return answer(http.StatusCreated, map[string]string{"id": name, "type": "token", "baseType": "token", "token": token})
}

func logout(state *State, r *http.Request) reply {
	state.Tokens = slices.DeleteFunc(state.Tokens, func(token string) bool { return token == bearer(r) })
	return text(http.StatusOK, "")
}

func getServerURL(state *State, _ *http.Request) reply {
	return answer(http.StatusOK, map[string]string{"id": "server-url", "type": "setting", "default": "", "value": state.ServerURL})
}

func putServerURL(state *State, r *http.Request) reply {
	var in struct{ Value string }
	if err := decode(r, &in); err != nil {
		return invalid("%v", err)
	} else if u, err := url.Parse(in.Value); err != nil || in.Value != "" && (u.Scheme != "https" || u.Host == "") {
		return invalid("server-url must be an https address")
	}
	state.ServerURL = in.Value
	return getServerURL(state, r)
}
