// Package gateway serves the Kubernetes API of every cluster to the holders of
// personal kubeconfigs. Who may pass, and as whom, is the service's business.
package gateway

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/logging"
	"github.com/k3yard/k3yard/internal/service"
)

var errStopping = &service.Error{Kind: service.Unavailable, Message: "k3yard is stopping."}

// Gateway is the gateway's HTTP handler.
type Gateway struct {
	service *service.Service
	log     *slog.Logger

	serving    context.Context
	endStreams context.CancelFunc
}

// New makes the gateway.
func New(svc *service.Service, log *slog.Logger) *Gateway {
	g := &Gateway{service: svc, log: log}
	g.serving, g.endStreams = context.WithCancel(context.Background())
	return g
}

// Secure puts the gateway's TLS on a listener.
func (g *Gateway) Secure(listener net.Listener) net.Listener {
	return tls.NewListener(listener, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return g.service.GatewayCertificate() },
	})
}

// EndStreams ends every request, since watches would hold up a shutdown.
func (g *Gateway) EndStreams() { g.endStreams() }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	clusterName, target := splitPath(r.URL.Path)
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	passage, err := g.service.Admit(r.Context(), bearerToken(r), clusterName, from)
	if err != nil {
		g.refuse(r.Context(), w, err)
		return
	}
	ctx, end := context.WithCancelCause(r.Context())
	defer end(nil)
	defer context.AfterFunc(g.serving, func() { end(errStopping) })()
	go func() { end(passage.AwaitEnd(ctx)) }()
	writer := newEndingWriter(ctx, w)
	defer writer.release()

	proxy := httputil.ReverseProxy{
		Transport:     passage,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(logging.ForRequest(g.log, logging.RequestID(ctx)).Handler(), slog.LevelDebug),
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.Path, r.Out.URL.RawPath = target, "" },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if !writer.hijacked {
				g.refuse(r.Context(), w, err)
			}
		},
	}
	proxy.ServeHTTP(writer, r.WithContext(ctx))
}

// splitPath cleans a path and takes /clusters/NAME off it. `kubectl get --raw` leaves that part out.
func splitPath(raw string) (clusterName, target string) {
	target = path.Clean("/" + raw)
	if rest, named := strings.CutPrefix(target, "/clusters/"); named {
		clusterName, rest, _ = strings.Cut(rest, "/")
		target = "/" + rest
	}
	if strings.HasSuffix(raw, "/") && target != "/" {
		target += "/"
	}
	return clusterName, target
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

var reasons = map[service.Kind]metav1.StatusReason{
	service.Unauthenticated: metav1.StatusReasonUnauthorized,
	service.Forbidden:       metav1.StatusReasonForbidden,
	service.NotFound:        metav1.StatusReasonNotFound,
	service.Unavailable:     metav1.StatusReasonServiceUnavailable,
}

// refuse answers as Kubernetes would, so that its clients show the message.
func (g *Gateway) refuse(ctx context.Context, w http.ResponseWriter, err error) {
	status := metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure,
		Code: http.StatusInternalServerError, Reason: metav1.StatusReasonInternalError,
		Message: "k3yard could not do this. Its log has the reason, under the request id " + logging.RequestID(ctx) + ".",
	}
	if refusal, ok := service.RefusalIn(err); ok {
		status.Code, status.Reason, status.Message = int32(refusal.Kind.HTTPStatus()), reasons[refusal.Kind], refusal.Message
	} else if !errors.Is(err, context.Canceled) {
		g.log.ErrorContext(ctx, "gateway request failed", "error", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // A client that has gone cannot be told.
}
