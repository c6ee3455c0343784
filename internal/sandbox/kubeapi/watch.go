package kubeapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const defaultWatchTimeout = 30 * time.Minute

type event struct {
	Type   watch.EventType `json:"type"`
	Object runtime.Object  `json:"object"`
}

type watcher struct {
	cluster  *Cluster
	request  *request
	outages  int
	revision int64 // the last one looked at
}

func (c *Cluster) serveWatch(r *request) (reply, error) {
	revision, err := c.requestedRevision(r)
	if err != nil {
		return nil, err
	}
	timeout := defaultWatchTimeout
	if r.flag("timeoutSeconds") {
		// The client's own clock measures this one, so Speed leaves it alone.
		if timeout, err = time.ParseDuration(r.query("timeoutSeconds") + "s"); err != nil {
			return nil, apierrors.NewBadRequest("invalid timeoutSeconds")
		}
	}
	w := &watcher{cluster: c, request: r, outages: c.outages, revision: revision}
	var initial []event
	if revision == 0 || r.flag("sendInitialEvents") {
		w.revision = c.store.revision
		initial = w.initialEvents()
	}
	return func(out http.ResponseWriter) {
		ctx, cancel := context.WithTimeout(r.http.Context(), timeout)
		defer cancel()
		out.Header().Set("Content-Type", runtime.ContentTypeJSON)
		if sendEvents(out, initial) {
			w.stream(ctx, out)
		}
	}, nil
}

func (w *watcher) initialEvents() []event {
	r := w.request
	if r.query("sendInitialEvents") == "false" {
		return nil
	}
	var events []event
	for _, obj := range w.cluster.selected(r) {
		events = append(events, event{watch.Added, r.present(obj)})
	}
	if r.flag("sendInitialEvents") {
		end := r.kind.newObject()
		end.SetResourceVersion(strconv.FormatInt(w.revision, 10))
		end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		events = append(events, event{watch.Bookmark, end})
	}
	return events
}

func (w *watcher) stream(ctx context.Context, out http.ResponseWriter) {
	for {
		events, more := w.next()
		if !sendEvents(out, events) || more == nil {
			return
		}
		select {
		case <-more:
		case <-ctx.Done():
			return
		}
	}
}

// next gives the unsent events, and a channel that is nil if the watch is over.
func (w *watcher) next() ([]event, <-chan struct{}) {
	c := w.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.outages != w.outages {
		return nil, nil
	}
	changes, complete := c.store.since(w.revision)
	if !complete {
		return []event{{watch.Error, new(statusOf(tooOld(w.revision)))}}, nil
	}
	w.revision = c.store.revision
	var events []event
	for _, change := range changes {
		if change.kind == w.request.kind {
			events = append(events, w.request.eventsFor(change)...)
		}
	}
	return events, c.store.changed
}

// eventsFor treats entering and leaving the selection as creation and deletion.
func (r *request) eventsFor(c change) []event {
	switch was, is := r.selects(c.before), r.selects(c.after); {
	case was && is:
		return []event{{watch.Modified, r.present(c.after)}}
	case is:
		return []event{{watch.Added, r.present(c.after)}}
	case was:
		last := clone(c.before)
		last.SetResourceVersion(strconv.FormatInt(c.revision, 10))
		return []event{{watch.Deleted, r.present(last)}}
	default:
		return nil
	}
}

// sendEvents reports whether the client is still there.
func sendEvents(out http.ResponseWriter, events []event) bool {
	encoder := json.NewEncoder(out)
	for _, e := range events {
		if encoder.Encode(e) != nil {
			return false
		}
	}
	return http.NewResponseController(out).Flush() == nil
}
