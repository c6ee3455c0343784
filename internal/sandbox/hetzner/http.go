package hetzner

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

const (
	tokenLength  = 64
	maxBodyBytes = 1 << 20
)

// envelope is the outer object of a reply, whose keys depend on the kind.
type envelope map[string]any

// reply is encoded at once, while the lock still guards what it shows.
type reply struct {
	status int
	body   []byte
}

func respond(status int, body any) reply {
	data, err := json.Marshal(body)
	if err != nil {
		return errorReply(err)
	}
	return reply{status, data}
}

func (rep reply) write(w http.ResponseWriter) {
	if rep.body != nil {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(rep.status)
	_, _ = w.Write(rep.body) // a client that has gone is not the cloud's problem
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		c.serveProxy(w, r)
		return
	}
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !ok || len(token) != tokenLength {
		errorReply(fail(codeUnauthorized, "unable to authenticate")).write(w)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		errorReply(fail(codeJSONError, "unreadable body: %v", err)).write(w)
		return
	}
	client, _, _ := strings.Cut(r.UserAgent(), " ")
	req := &request{Cloud: c, p: c.projectFor(token), token: token, client: client, method: r.Method, path: r.URL.Path, query: r.URL.Query(), body: body}
	if strings.HasPrefix(req.path, ControlPath) {
		req.control().write(w)
		return
	}
	req.serve(w)
}

// serve ignores the client's context: a request that has arrived is carried
// out whether or not its sender lives to see the reply.
func (r *request) serve(w http.ResponseWriter) {
	r.sleep(r.scaled(r.delays.Call))
	pass, err := r.admit(w.Header())
	if err != nil {
		r.record(errorReply(err)).write(w)
		return
	}
	if pass.fault.Effect == Refuse {
		r.record(refusal(pass.fault)).write(w)
		return
	}
	if pass.fault.Effect == HoldRequest {
		pass.fault.Hold(pass.release, r.life.Done())
	}
	rep := r.applyWithHooks(pass.hooks)
	if pass.fault.Effect == HoldReply {
		pass.fault.Hold(pass.release, r.life.Done())
	}
	if pass.fault.Effect == LoseReply {
		disturb.DropConnection(w)
		return
	}
	rep.write(w)
}

// admission is what the faults in force at its arrival mean for a request.
type admission struct {
	fault   RequestFault
	release <-chan struct{}
	hooks   Hooks
}

func (r *request) admit(header http.Header) (admission, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.p.faults.Revoked || slices.Contains(r.p.revoked, tokenKey(r.token)) {
		return admission{}, fail(codeUnauthorized, "unable to authenticate")
	}
	if !r.p.budget.spend(r.speed, header) {
		return admission{}, fail(codeRateLimit, "limit of %d requests per hour reached", requestsPerHour)
	}
	if r.p.faults.ReadOnly && r.mutates() {
		return admission{}, fail(codeForbidden, "not allowed because the token is read-only")
	}
	return admission{disturb.Take(&r.p.faults.Requests, r.method, r.path), r.p.release, r.p.hooks}, nil
}

func (r *request) applyWithHooks(hooks Hooks) reply {
	if !r.mutates() {
		r.probeBalancers()
		return r.record(r.apply())
	}
	if hooks.Before != nil {
		hooks.Before(r.call(0))
	}
	rep := r.record(r.apply())
	r.publish()
	if hooks.After != nil {
		hooks.After(r.call(rep.status))
	}
	return rep
}

func (r *request) apply() reply {
	handle, err := r.routes.match(r)
	if err != nil {
		return errorReply(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return errorReply(fail(codeUnavailable, "the sandbox is stopping"))
	}
	rep, err := handle(r)
	if err == nil && r.mutates() {
		err = r.store.save(r.p)
	}
	if err != nil {
		return errorReply(err)
	}
	return rep
}
