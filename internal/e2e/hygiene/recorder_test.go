package hygiene

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// output is something that k3yard gave out.
type output struct {
	// source is a method with a path, or the name of a file or a log.
	source string
	status int
	header http.Header
	body   []byte
}

// recorder keeps every answer that passes through it, as far as it was read.
type recorder struct {
	next http.RoundTripper

	mu      sync.Mutex
	outputs []*output
}

// record must come before any browser is made.
func (w *world) record() *recorder {
	r := &recorder{next: w.k3yard.HTTP.Transport}
	w.k3yard.HTTP.Transport = r
	return r
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil {
		kept := &output{source: request.Method + " " + request.URL.RequestURI(), status: response.StatusCode, header: response.Header}
		r.add(kept)
		response.Body = recordedBody{response.Body, r, kept}
	}
	return response, err
}

func (r *recorder) add(o *output) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outputs = append(r.outputs, o)
}

// all leaves out an answer that only repeats the last from its source.
func (r *recorder) all() (outputs []output) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := map[string][]byte{}
	for _, o := range r.outputs {
		if len(o.body) == 0 || !bytes.Equal(last[o.source], o.body) {
			outputs = append(outputs, *o)
		}
		last[o.source] = o.body
	}
	return outputs
}

type recordedBody struct {
	io.ReadCloser
	recorder *recorder
	output   *output
}

func (b recordedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.recorder.mu.Lock()
	defer b.recorder.mu.Unlock()
	b.output.body = append(b.output.body, p[:n]...)
	return n, err
}

const webhookEvent = "webhook event"

// receiver is the address of a webhook whose events are recorded.
func (r *recorder) receiver(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.add(&output{source: webhookEvent, header: request.Header, body: body})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// count says how many outputs came from sources that begin alike.
func count(outputs []output, prefix string) (n int) {
	for _, o := range outputs {
		if strings.HasPrefix(o.source, prefix) {
			n++
		}
	}
	return n
}

// confined returns variables under which k3yard cannot send a request to another machine, and fails the test if it tries.
func confined(t *testing.T) []string {
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		t.Errorf("k3yard tried to reach %s", request.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(trap.Close)
	return []string{"HTTP_PROXY=" + trap.URL, "HTTPS_PROXY=" + trap.URL, "NO_PROXY=", "no_proxy="}
}
