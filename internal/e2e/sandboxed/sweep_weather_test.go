package sandboxed

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// mishap is what goes wrong with one call to the cloud.
type mishap string

const (
	noMishap    mishap = "none"
	lostRequest mishap = "request lost"
	lostReply   mishap = "reply lost"
	lateReply   mishap = "reply late"
	failed      mishap = "fails"
	failedDone  mishap = "fails, though carried out"
	failedLater mishap = "fails, and is carried out later"

	// lateBy is longer than k3yard's pauses before a repeat and between listings, which so overtake the call.
	lateBy = 1500 * time.Millisecond
)

var mishaps = []mishap{lostRequest, lostReply, lateReply, failed, failedDone, failedLater}

// roll is a number that depends on nothing but the seed and the subject.
func roll(seed int, subject string) int {
	sum := sha256.Sum256(fmt.Append(nil, seed, " ", subject))
	return int(sum[0])<<16 | int(sum[1])<<8 | int(sum[2])
}

// storm gives a fifth of the calls a mishap, in any number of journeys.
type storm struct {
	seed int

	mu sync.Mutex
	// calls counts by method and path, so that the order of unlike calls does not change their fate.
	calls map[string]int
	dealt map[mishap]int
	// changes counts the mishaps of calls that do not only read, and askedAgain the requests that a person had to repeat.
	changes, askedAgain int
}

func newStorm(seed int) *storm {
	return &storm{seed: seed, calls: map[string]int{}, dealt: map[mishap]int{}}
}

func (s *storm) deal(op string, r *http.Request) mishap {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := fmt.Sprint(op, " ", r.Method, " ", generalised(r.URL.Path))
	s.calls[call]++
	fate := noMishap
	if n := roll(s.seed, fmt.Sprint(call, " ", s.calls[call])) % (5 * len(mishaps)); n < len(mishaps) {
		fate = mishaps[n]
	}
	if s.dealt[fate]++; fate != noMishap && r.Method != http.MethodGet {
		s.changes++
	}
	return fate
}

// disturb is a trouble. A request that k3yard could not check against the cloud is made again.
func (s *storm) disturb(j *journey, op operation, request func() error) {
	j.weather.set(func(r *http.Request) mishap { return s.deal(op.name, r) })
	defer j.weather.calm()
	require.NoError(j.t, scenario.Wait(j.ctx, pollEvery, func() error {
		err := request()
		if status := scenario.StatusOf(err); status == http.StatusBadGateway || status == http.StatusServiceUnavailable {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.askedAgain++
		} else if err != nil {
			return scenario.Hopeless(err)
		}
		return err
	}))
	j.awaitSettled()
}

// weather lies between one k3yard and its cloud.
type weather struct {
	mu      sync.Mutex
	deal    func(*http.Request) mishap
	belated sync.WaitGroup
}

func (w *weather) set(deal func(*http.Request) mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deal = deal
}

// calm returns once the last belated call has been carried out.
func (w *weather) calm() {
	w.set(nil)
	w.belated.Wait()
}

func (w *weather) fate(r *http.Request) mishap {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.deal == nil {
		return noMishap
	}
	fate := w.deal(r)
	if fate == failedLater {
		w.belated.Add(1)
	}
	return fate
}

func (w *weather) over(cloud http.Handler) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch w.fate(r) {
		case noMishap:
			cloud.ServeHTTP(rw, r)
		case lostRequest:
			disturb.DropConnection(rw)
		case lostReply:
			cloud.ServeHTTP(httptest.NewRecorder(), r)
			disturb.DropConnection(rw)
		case lateReply:
			cloud.ServeHTTP(lateWriter{rw}, r)
		case failed:
			failCall(rw, http.StatusServiceUnavailable, "unavailable")
		case failedDone:
			cloud.ServeHTTP(httptest.NewRecorder(), r)
			failCall(rw, http.StatusInternalServerError, "server_error")
		case failedLater:
			body, _ := io.ReadAll(r.Body) // The cloud refuses one that is cut short.
			later := r.Clone(context.WithoutCancel(r.Context()))
			later.Body = io.NopCloser(bytes.NewReader(body))
			time.AfterFunc(lateBy, func() {
				defer w.belated.Done()
				cloud.ServeHTTP(httptest.NewRecorder(), later)
			})
			failCall(rw, http.StatusGatewayTimeout, "timeout")
		}
	})
}

// lateWriter holds back a reply that is already made, and so is stale when it arrives.
type lateWriter struct{ http.ResponseWriter }

func (w lateWriter) WriteHeader(status int) {
	time.Sleep(lateBy)
	w.ResponseWriter.WriteHeader(status)
}

func failCall(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error": {"code": %q, "message": "the request could not be served"}}`, code)
}
