// Package disturb holds the faults of single requests, which every simulated cloud has.
package disturb

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Effect is what a Request does.
type Effect string

// The effects. A hold lasts until it is released or the faults are cleared, or for HoldSeconds.
const (
	Refuse      Effect = "refuse"       // answer with Status and do nothing
	LoseReply   Effect = "lose_reply"   // carry it out, then drop the connection
	HoldReply   Effect = "hold_reply"   // carry it out, answer late
	HoldRequest Effect = "hold_request" // carry it out late, even if the client has gone
)

// Request disturbs the next requests that match it.
type Request struct {
	Effect Effect `json:"effect"`
	// Method and Path, any part of it such as /v1/servers, match anything when empty. Case does not count.
	Method string `json:"method,omitempty"`
	Path   string `json:"path,omitempty"`
	// Skip lets that many matching requests pass first.
	Skip int `json:"skip,omitempty"`
	// Count is how many to disturb: zero means one, and below zero all.
	Count int `json:"count,omitempty"`
	// Status is for Refuse. The default is 500.
	Status int `json:"status,omitempty"`
	// HoldSeconds is real time, which no speed divides.
	HoldSeconds float64 `json:"hold_seconds,omitempty"`
}

// Check refuses an unknown effect.
func (f Request) Check() error {
	if !slices.Contains([]Effect{Refuse, LoseReply, HoldReply, HoldRequest}, f.Effect) {
		return fmt.Errorf("unknown effect %q", f.Effect)
	}
	return nil
}

// Take uses up the first of the faults that applies to a request, if there is one.
func Take(faults *[]Request, method, path string) Request {
	for i := range *faults {
		fault := &(*faults)[i]
		if !strings.EqualFold(cmp.Or(fault.Method, method), method) || !strings.Contains(strings.ToLower(path), strings.ToLower(fault.Path)) {
			continue
		}
		if fault.Skip > 0 {
			fault.Skip--
			continue
		}
		taken := *fault
		if fault.Count > 1 {
			fault.Count--
		} else if fault.Count >= 0 {
			*faults = slices.Delete(*faults, i, i+1)
		}
		return taken
	}
	return Request{}
}

// Hold waits until the fault's time is up, or one of the channels is closed.
func (f Request) Hold(released, closing <-chan struct{}) {
	var elapsed <-chan time.Time
	if f.HoldSeconds > 0 {
		elapsed = time.After(time.Duration(f.HoldSeconds * float64(time.Second)))
	}
	select {
	case <-elapsed:
	case <-released:
	case <-closing:
	}
}

// DropConnection leaves a request without a reply.
func DropConnection(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		// A caller in this process has no connection to lose.
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	_ = conn.Close()
}

// Call is one API request with the status that it was given, or would have been had its reply arrived.
type Call struct {
	Method string `json:"method"`
	Path   string `json:"path"` // without the query
	Status int    `json:"status"`
}

// Hooks run around every request that is not a GET, without the cloud's lock. The request waits for them.
type Hooks struct {
	// Before runs just before the request is applied, so its Status is zero. The
	// request is applied even if the hook kills its sender.
	Before func(Call)
	// After runs once the change is saved, and before the reply is sent.
	After func(Call)
}

const keptCalls = 50_000

// Record adds a call to a log, which keeps the latest 50,000.
func Record[T any](log []T, call T) []T {
	if len(log) == keptCalls {
		log = log[1:]
	}
	return append(log, call)
}
