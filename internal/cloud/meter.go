package cloud

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
)

// CallOutcome is how a call to a cloud ended.
type CallOutcome string

// The outcomes.
const (
	CallOK         CallOutcome = "ok"
	CallRefused    CallOutcome = "refused"
	CallThrottled  CallOutcome = "throttled"
	CallFailed     CallOutcome = "failed"
	CallUnanswered CallOutcome = "unanswered"
)

// CallOutcomes lists them all.
var CallOutcomes = []CallOutcome{CallOK, CallRefused, CallThrottled, CallFailed, CallUnanswered}

// Allowance names a cloud's count of the calls that may still be made, such as "reads".
type Allowance string

// Usage is what an open account has asked of its cloud.
type Usage struct {
	Calls map[CallOutcome]uint64
	// Remaining has each allowance as the cloud last told it.
	Remaining map[Allowance]int64
}

// Metered is the part of a provider that calls a cloud.
type Metered interface{ Usage() Usage }

// Reading is what one answer says of the allowance.
type Reading struct {
	Throttled bool
	Remaining map[Allowance]int64
}

// Meter counts the calls that really leave a client. A provider embeds it.
type Meter struct {
	mu    sync.Mutex
	usage Usage
}

// MeterClient puts a meter into a client. read must leave the answer's body for the caller.
func MeterClient(client *http.Client, read func(*http.Response) Reading) *Meter {
	m := &Meter{usage: Usage{Calls: map[CallOutcome]uint64{}, Remaining: map[Allowance]int64{}}}
	client.Transport = meteredTransport{next: client.Transport, meter: m, read: read}
	return m
}

// Usage implements Metered.
func (m *Meter) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Usage{Calls: maps.Clone(m.usage.Calls), Remaining: maps.Clone(m.usage.Remaining)}
}

func (m *Meter) count(outcome CallOutcome, remaining map[Allowance]int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage.Calls[outcome]++
	maps.Copy(m.usage.Remaining, remaining)
}

type meteredTransport struct {
	next  http.RoundTripper
	meter *Meter
	read  func(*http.Response) Reading
}

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		// A step that is no longer needed hangs up, which says nothing of the cloud.
		if !errors.Is(request.Context().Err(), context.Canceled) {
			t.meter.count(CallUnanswered, nil)
		}
		return nil, err
	}
	reading, outcome := t.read(response), CallOK
	switch {
	case reading.Throttled:
		outcome = CallThrottled
	case response.StatusCode >= http.StatusInternalServerError:
		outcome = CallFailed
	case response.StatusCode >= http.StatusBadRequest:
		outcome = CallRefused
	}
	t.meter.count(outcome, reading.Remaining)
	return response, nil
}

func (t meteredTransport) CloseIdleConnections() {
	(&http.Client{Transport: t.next}).CloseIdleConnections()
}
