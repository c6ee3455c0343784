package standin

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

const (
	// callTime is assumed, not measured.
	callTime     = 200 * time.Millisecond
	maxBodyBytes = 2 << 20
)

// Serve passes an API request on to handle, with its delay, the project's request faults, the hooks and the log.
// refuse writes the cloud's own error for a status. A request that has arrived is carried out even if its sender has gone.
func (p *Project) Serve(w http.ResponseWriter, r *http.Request, refuse func(w http.ResponseWriter, status int), handle http.HandlerFunc) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		refuse(w, http.StatusBadRequest)
		return
	}
	r = r.WithContext(context.WithoutCancel(r.Context()))
	r.Body = io.NopCloser(bytes.NewReader(body))
	if p.base.Sleep(r.Context(), callTime) != nil {
		refuse(w, http.StatusServiceUnavailable)
		return
	}
	p.mu.Lock()
	fault, hooks, released := disturb.Take(&p.faults.Requests, r.Method, r.URL.Path), p.hooks, p.release
	p.mu.Unlock()

	switch fault.Effect {
	case disturb.Refuse:
		hooks = disturb.Hooks{}
		handle = func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, cmp.Or(fault.Status, http.StatusInternalServerError))
		}
	case disturb.HoldRequest:
		fault.Hold(released, p.base.life.Done())
	case disturb.HoldReply, disturb.LoseReply:
	}
	reply := p.apply(r, hooks, handle)
	if fault.Effect == disturb.HoldReply {
		fault.Hold(released, p.base.life.Done())
	}
	if fault.Effect == disturb.LoseReply {
		disturb.DropConnection(w)
		return
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // a client that has gone is not the cloud's problem
}

func (p *Project) apply(r *http.Request, hooks disturb.Hooks, handle http.HandlerFunc) *httptest.ResponseRecorder {
	call, reply := disturb.Call{Method: r.Method, Path: r.URL.Path}, httptest.NewRecorder()
	if hooks.Before != nil && r.Method != http.MethodGet {
		hooks.Before(call)
	}
	handle(reply, r)
	call.Status = reply.Code
	p.mu.Lock()
	p.calls = disturb.Record(p.calls, call)
	p.mu.Unlock()
	if hooks.After != nil && r.Method != http.MethodGet {
		hooks.After(call)
	}
	return reply
}
