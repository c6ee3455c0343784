package gateway

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"time"
)

// lastWords is how long a client gets to take a refusal once its request has been ended.
const lastWords = 300 * time.Millisecond

// endingWriter cuts a client off when the context ends, even one that has stopped
// reading or has upgraded its connection.
type endingWriter struct {
	http.ResponseWriter
	ctx      context.Context
	hijacked bool
	// release must be called before the handler returns, after which the writer may not be touched.
	release func()
}

func newEndingWriter(ctx context.Context, w http.ResponseWriter) *endingWriter {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(done)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(lastWords)) // not every writer has deadlines
	})
	return &endingWriter{ResponseWriter: w, ctx: ctx, release: func() {
		if !stop() {
			<-done
		}
	}}
}

func (w *endingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *endingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.hijacked = true
		context.AfterFunc(w.ctx, func() { _ = conn.Close() })
	}
	return conn, buffered, err
}
