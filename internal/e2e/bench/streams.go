//go:build bench

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"syscall"
	"time"
)

const (
	openStreams, streamSessions = 500, 10
	// streamChanges is even, so that the cluster ends as it began.
	streamChanges = 40
	// catchUpFor is how long the stalled reader reads at the end.
	catchUpFor = 3 * time.Second
)

var streamLink = regexp.MustCompile(`"(/events/[^"]+)"`)

// arrival is the moment at which one stream first showed a change, or why it ended.
type arrival struct {
	at  time.Time
	err error
}

// measureStreams pauses and resumes one cluster that every stream shows. Each change is made as soon
// as the one before has reached all, so it also waits out the gap that a stream keeps between redraws.
func measureStreams(ctx context.Context, f *fleet) ([]row, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	name := clusterName(0)
	if err := f.setPaused(ctx, name, false); err != nil { // A run that was cut short may have left it paused.
		return nil, err
	}
	sessions := make([]*visitor, streamSessions)
	for i := range sessions {
		var err error
		if sessions[i], err = signIn(ctx, f.k3yard.URL, f.notes.Password); err != nil {
			return nil, err
		}
	}
	pages := []string{"/clusters", "/clusters/" + name, "/clusters/" + name + "/nodes"}
	arrivals := make(chan arrival, 2*openStreams)
	for i := range openStreams {
		events, err := sessions[i%len(sessions)].openStream(ctx, pages[i%len(pages)])
		if err != nil {
			return nil, err
		}
		go func() {
			arrivals <- arrival{err: readChanges(events, func() { arrivals <- arrival{at: time.Now()} })}
		}()
	}
	stalled, err := sessions[0].withSmallWindow().openStream(ctx, pages[2])
	if err != nil {
		return nil, err
	}

	var delays timings
	for change := range streamChanges {
		began := time.Now()
		if err := f.setPaused(ctx, name, change%2 == 0); err != nil {
			return nil, err
		}
		for range openStreams {
			a := <-arrivals
			if a.err != nil {
				return nil, fmt.Errorf("a stream ended: %w", a.err)
			}
			delays = append(delays, a.at.Sub(began))
		}
	}
	held, err := f.residence()
	if err != nil {
		return nil, err
	}
	// Changes merge while a write is stuck. A reader that finds them all was never in k3yard's way.
	found := 0
	time.AfterFunc(catchUpFor, cancel)
	_ = readChanges(stalled, func() { found++ }) // It ends only by an error.
	if found >= streamChanges {
		return nil, errors.New("the stalled reader's buffers never filled")
	}
	work := fmt.Sprintf("%d open streams and a stalled one", openStreams)
	return []row{
		atMost(work, "From a change to its arrival, p99", delays.percentile(99), 250, "%.0f ms"),
		noted(work, "The same at the median", delays.percentile(50), "%.0f ms"),
		noted(work, "Resident memory", held.total, "%.0f MB"),
	}, nil
}

func (f *fleet) setPaused(ctx context.Context, name string, paused bool) error {
	path := "/api/v1/clusters/" + name + "/retry"
	if paused {
		path = "/api/v1/clusters/" + name + "/pause"
	}
	reply, err := f.k3yard.Send(ctx, http.MethodPost, path, nil, nil)
	if err == nil && reply.Status >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answers %d: %s", path, reply.Status, reply.Body)
	}
	return err
}

// openStream opens the stream that a page names. It lasts until the context ends.
func (v *visitor) openStream(ctx context.Context, page string) (io.Reader, error) {
	html, err := v.get(ctx, page)
	if err != nil {
		return nil, err
	}
	path, err := find(streamLink, html)
	if err != nil {
		return nil, err
	}
	response, err := v.send(ctx, http.MethodGet, path, http.Header{}, "") //nolint:bodyclose // The context closes it.
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// withSmallWindow is the same session on connections that hold little. Loopback's usual buffers would swallow megabytes.
func (v *visitor) withSmallWindow() *visitor {
	dialer := net.Dialer{Control: func(_, _ string, conn syscall.RawConn) error {
		var optionErr error
		err := conn.Control(func(fd uintptr) {
			optionErr = errors.Join(
				syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096),
				syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 536))
		})
		return errors.Join(err, optionErr)
	}}
	return &visitor{base: v.base, client: &http.Client{Jar: v.client.Jar, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}}
}

// readChanges calls changed whenever a whole view has arrived that differs from the last in showing a pause.
func readChanges(events io.Reader, changed func()) error {
	lines := bufio.NewScanner(events)
	lines.Buffer(make([]byte, 64<<10), 1<<20)
	var shown, isView, paused bool
	for lines.Scan() {
		if line := lines.Bytes(); len(line) > 0 {
			isView = isView || bytes.Contains(line, []byte("#live"))
			paused = paused || bytes.Contains(line, []byte("Paused"))
			continue
		}
		if isView && paused != shown {
			shown = paused
			changed()
		}
		isView, paused = false, false
	}
	return errors.Join(io.ErrUnexpectedEOF, lines.Err())
}
