package disturb

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// Channel is a way in which a client changes the sandbox.
type Channel string

// The channels.
const (
	Cloud      Channel = "cloud"
	SSH        Channel = "ssh"
	Kubernetes Channel = "kubernetes"
	S3         Channel = "s3"
)

// Change is an SSH command, or a request that does not only read.
type Change struct {
	Channel Channel
	// Machine is where a command runs.
	Machine string
	// Action is the command, or the request's method and path.
	Action string
	// Input is the command's standard input, or the request's body.
	Input []byte
}

// Interceptor stands between a change and its effect. The sender has no answer until it returns, and
// none at all unless it calls carryOut. sender ends when the sender's connection does.
type Interceptor func(sender context.Context, change Change, carryOut func() (succeeded bool))

// Gate shows changes to an interceptor. Without one, or if it is nil itself, it is not in the way.
type Gate struct {
	interceptor atomic.Pointer[Interceptor]
}

// Intercept replaces the interceptor. Nil removes it.
func (g *Gate) Intercept(interceptor Interceptor) { g.interceptor.Store(&interceptor) }

// Interceptor is nil while there is none.
func (g *Gate) Interceptor() Interceptor {
	if g == nil || g.interceptor.Load() == nil {
		return nil
	}
	return *g.interceptor.Load()
}

// Guard passes a handler's changes through the gate.
func (g *Gate) Guard(channel Channel, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		intercept := g.Interceptor()
		if intercept == nil || r.Method == http.MethodGet || r.Method == http.MethodHead {
			next.ServeHTTP(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		var reply *httptest.ResponseRecorder
		intercept(r.Context(), Change{Channel: channel, Action: r.Method + " " + r.URL.Path, Input: body}, func() bool {
			reply = httptest.NewRecorder()
			next.ServeHTTP(reply, r)
			return reply.Code < http.StatusBadRequest
		})
		if reply == nil {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // a client that has gone cannot be told
	})
}
