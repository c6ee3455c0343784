package k3s

import (
	"slices"
	"time"
)

// IncidentKind is a way to hurt a cluster.
type IncidentKind string

// The kinds of incident.
const (
	// QuorumLost is a server stopping that etcd needed. Stopping the only server counts.
	QuorumLost IncidentKind = "quorum-lost"
	// KubeletLed is a kubelet of a higher minor than a running API server.
	KubeletLed IncidentKind = "kubelet-led"
	// MinorSkipped is a server starting two minors or more from its data or a running peer.
	MinorSkipped IncidentKind = "minor-skipped"
)

// Incident is a moment that careful upkeep avoids.
type Incident struct {
	Kind IncidentKind `json:"kind"`
	// Node is the one that caused it.
	Node string `json:"node"`
	// Voters is the size of etcd at the time.
	Voters int       `json:"voters"`
	Time   time.Time `json:"time"`
}

// report records an incident, but not each retry of a start. The caller holds the lock.
func (d *daemon) report(kind IncidentKind, c *cluster) {
	w := d.world
	repeated := kind != QuorumLost &&
		slices.ContainsFunc(w.state.Incidents, func(i Incident) bool { return i.Kind == kind && i.Node == d.name })
	if w.closing || repeated {
		return
	}
	w.state.Incidents = append(w.state.Incidents, Incident{Kind: kind, Node: d.name, Voters: len(c.Members), Time: time.Now()})
	if err := w.file.Save(&w.state); err != nil {
		d.log("error", "%v", err)
	}
}

// Incidents lists those of all clusters, oldest first.
func (w *World) Incidents() []Incident {
	w.mu.Lock()
	defer w.mu.Unlock()
	return append([]Incident{}, w.state.Incidents...)
}

// ClearIncidents forgets the incidents so far.
func (w *World) ClearIncidents() error {
	return w.change(func() error { w.state.Incidents = nil; return nil })
}
