// Package notify sends signed webhooks.
package notify

import "time"

// Kind is what happened.
type Kind string

// The kinds of event.
const (
	Ready          Kind = "ready"
	Blocked        Kind = "blocked"
	Degraded       Kind = "degraded"
	Warning        Kind = "warning"
	Expiring       Kind = "expiring"
	ApprovalWanted Kind = "approval-wanted"
	Overspending   Kind = "overspending"
	// BackupFailed is of k3yard's own backup, and so of no team.
	BackupFailed Kind = "backup-failed"
	// Test is sent only when an admin asks for it.
	Test Kind = "test"
)

// Kinds lists those that a webhook can choose from.
func Kinds() []Kind {
	return []Kind{Ready, Blocked, Degraded, Warning, Expiring, ApprovalWanted, Overspending, BackupFailed}
}

// Event is something that people may want to hear of.
type Event struct {
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"`
	Team string    `json:"team"`
	// Cluster is empty for an event of the whole team.
	Cluster string `json:"cluster,omitempty"`
	// Text is a plain sentence.
	Text string `json:"text"`
	// URL is the page that the event is about, if k3yard knows its public URL.
	URL string `json:"url,omitempty"`
}
