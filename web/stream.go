package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views"
)

const (
	// redrawGap merges a burst of changes into one redraw.
	redrawGap = 100 * time.Millisecond
	// clockTick redraws the clocks of an operation that is under way.
	clockTick = time.Second
	// keepAlive is the longest silence. It also keeps relative times fresh.
	keepAlive    = 15 * time.Second
	writeTimeout = 30 * time.Second
)

// stream is one browser tab's server-sent events.
type stream struct {
	*request
	drawings *drawings
	// drawn is the last view sent, which need not be sent again.
	drawn    string
	lastSent time.Time
	// broken is set once the browser has gone, or has been sent elsewhere.
	broken bool
}

// follow redraws at once, after every change, and at the latest after the time
// that the last redraw asked for, for as long as the person stays signed in.
func (s *Server) follow(r *request, changed <-chan struct{}, redraw func(*stream) (time.Duration, error)) error {
	r.Response().Header().Set("Content-Type", "text/event-stream")
	r.Response().Header().Set("X-Accel-Buffering", "no")
	events := &stream{request: r, drawings: &s.drawings}
	for {
		within, err := redraw(events)
		if err != nil {
			return err
		}
		if time.Since(events.lastSent) >= keepAlive-clockTick {
			events.send("event: alive\n", "")
		}
		within = min(within, keepAlive-time.Since(events.lastSent))
		if events.broken || !s.wait(r, nil, redrawGap) || !s.wait(r, changed, within-redrawGap) {
			return nil
		}
		current, err := s.identify(r)
		if statusOf(err) == http.StatusUnauthorized {
			events.send("event: signed-out\n", "")
			return nil
		}
		if err != nil {
			return err
		}
		r.actor = current.actor
		current.page.CSRF = r.page.CSRF // A new one would make every redraw differ.
		r.page = current.page
	}
}

// wait reports whether the stream is still wanted after a change or the time.
func (s *Server) wait(r *request, changed <-chan struct{}, limit time.Duration) bool {
	select {
	case <-s.ending:
		return false
	case <-r.ctx().Done():
		return false
	case <-changed:
	case <-time.After(limit):
	}
	return true
}

// draw sends a view, unless the page shows it already.
func (e *stream) draw(view templ.Component) error {
	data, err := eventData(e.ctx(), view)
	if err == nil {
		e.show(data)
	}
	return err
}

// drawShared is draw for a view that many streams may show at once. The records, and the
// subject, must between them cover whatever in it can differ from one reader to another.
func (e *stream) drawShared(subject string, records []*cluster.Cluster, view func(views.Page) templ.Component) error {
	data, err := e.drawings.get(e.page, subject, records, func(page views.Page) (string, error) {
		return eventData(context.Background(), view(page)) // This reader's leaving must not fail the others.
	})
	if err == nil {
		e.show(data)
	}
	return err
}

func (e *stream) show(data string) {
	if data != e.drawn {
		e.drawn = data
		e.send("", data)
	}
}

// add sends a view that a browser which comes back with the id does not get again.
func (e *stream) add(id uint64, view templ.Component) error {
	data, err := eventData(e.ctx(), view)
	if err == nil {
		e.send(fmt.Sprintf("id: %d\n", id), data)
	}
	return err
}

// moveTo sends the browser to another page, and ends the stream.
func (e *stream) moveTo(path string) {
	e.send("event: moved\n", dataLines.Replace(path))
	e.broken = true
}

func eventData(ctx context.Context, view templ.Component) (string, error) {
	var html strings.Builder
	if err := view.Render(ctx, &html); err != nil {
		return "", fmt.Errorf("render an update: %w", err)
	}
	return dataLines.Replace(html.String()), nil
}

// dataLines continues the data after each of the three line endings that events know.
var dataLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

// send takes data that has been through dataLines. It fills in the reader's token, so that streams need no copy of a shared drawing.
func (e *stream) send(fields, data string) {
	frame := templ.GetBuffer()
	defer templ.ReleaseBuffer(frame)
	frame.WriteString(fields + "data: ")
	for i, piece := range strings.Split(data, csrfSlot) {
		if i > 0 {
			frame.WriteString(e.page.CSRF)
		}
		frame.WriteString(piece)
	}
	frame.WriteString("\n\n")

	control := http.NewResponseController(e.Response().Writer)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has deadlines
	_, err := frame.WriteTo(e.Response())
	e.broken = e.broken || err != nil || control.Flush() != nil
	_ = control.SetWriteDeadline(time.Time{}) // On HTTP/2 it would end even an idle stream.
	e.lastSent = time.Now()
}
