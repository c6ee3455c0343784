package logging

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/felixge/httpsnoop"
)

const (
	maxPathBytes   = 300
	maxMethodBytes = 16
	hidden         = "[hidden]"
)

var (
	// secretRun matches k3yard's tokens and the clouds'. Names and ids have no run of that length.
	secretRun = regexp.MustCompile(`[A-Za-z0-9]{32,}|[A-Z2-7]{20,}`)
	// routine paths are asked for by machines, or along with every page.
	routine = []string{"healthz", "readyz", "metrics", "static"}
)

// Requests gives each request an id, and logs a line when it ends. listener tells the dashboard's from the gateway's.
// An id that the client sends is ignored, so that nobody can write under another's.
func Requests(log *slog.Logger, listener string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, id := time.Now(), newRequestID()
		ctx := WithRequestID(r.Context(), id)
		method, path := clip(r.Method, maxMethodBytes), safePath(r.URL.Path)
		var sent answer
		defer func() {
			cause := recover()
			if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too.
				log.ErrorContext(ctx, "request failed", "error", fmt.Sprintf("panic: %v\n%s", cause, debug.Stack()))
				if sent.status == 0 {
					sent.status, cause = http.StatusInternalServerError, nil
					http.Error(w, "Something went wrong in k3yard. Its log has the details, under the request id "+id+".", sent.status)
				}
			}
			status := cmp.Or(sent.status, http.StatusOK)
			from, _, _ := net.SplitHostPort(r.RemoteAddr)
			attrs := []slog.Attr{
				slog.String("listener", listener), slog.String("method", method), slog.String("path", path), slog.Int("status", status),
				slog.Int64("bytes", sent.bytes), slog.Int64("duration_ms", time.Since(began).Milliseconds()), slog.String("from", cmp.Or(from, r.RemoteAddr)),
			}
			if actor := requestOf(ctx).actor.Load(); actor != nil {
				attrs = append(attrs, slog.String("actor", *actor))
			}
			log.LogAttrs(ctx, levelOf(path, status), "request", attrs...)
			if cause != nil {
				panic(http.ErrAbortHandler)
			}
		}()
		w.Header().Set(RequestHeader, id)
		next.ServeHTTP(sent.watch(w, id), r.WithContext(ctx))
	})
}

func newRequestID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

func levelOf(path string, status int) slog.Level {
	if first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); status < http.StatusBadRequest && slices.Contains(routine, first) {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// safePath hides what a mangled link or a slip can move into a path. The query is never logged.
func safePath(path string) string {
	path = clip(path, maxPathBytes)
	if i := strings.IndexAny(path, "?&=#"); i >= 0 {
		path = path[:i] + hidden
	}
	return secretRun.ReplaceAllLiteralString(path, hidden)
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// answer is what has been sent so far.
type answer struct {
	status int
	bytes  int64
}

func (a *answer) add(bytes int64) { a.status, a.bytes = cmp.Or(a.status, http.StatusOK), a.bytes+bytes }

func (a *answer) watch(w http.ResponseWriter, id string) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if a.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
					a.status = status
					w.Header().Set(RequestHeader, id) // A proxied answer may have dropped it, or brought its own.
				}
				next(status)
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(data []byte) (int, error) {
				n, err := next(data)
				a.add(int64(n))
				return n, err
			}
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) {
				n, err := next(source)
				a.add(n)
				return n, err
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffered, err := next()
				if err == nil {
					a.status = http.StatusSwitchingProtocols
				}
				return conn, buffered, err
			}
		},
	})
}
