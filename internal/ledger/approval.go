package ledger

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
)

// State is how a request for approval stands.
type State string

// The states. Only a pending request ever changes.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
	// Failed: an admin approved, but what was asked for no longer held.
	Failed State = "failed"
)

// Approval is a spec that is over a limit, and an admin's answer to it.
type Approval struct {
	ID string `json:"id"`
	// Spec has every default filled in, and Version is what its channel resolved to.
	Spec    cluster.Spec    `json:"spec"`
	Version cluster.Version `json:"version"`
	// Companion is created with it. The bill and the overruns are then for both.
	Companion *Companion `json:"companion,omitempty"`
	// ClusterID, Generation and Diff describe what an edit was made from. They are zero for a new cluster.
	ClusterID  string `json:"clusterID,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	Diff       string `json:"diff,omitempty"`
	// Route is the way to Version, if the edit is an upgrade.
	Route []cluster.Version `json:"route,omitempty"`
	// Destroys and LostVolumes are what the requester has agreed to lose, and Confirmed is the digest of that.
	Destroys    []string `json:"destroys,omitempty"`
	LostVolumes []string `json:"lostVolumes,omitempty"`
	Confirmed   string   `json:"confirmed,omitempty"`

	Bill       cluster.Bill    `json:"bill"`
	MonthlyMax decimal.Decimal `json:"monthlyMax"`
	// MaxUnknown says that MonthlyMax leaves out something that has no known price.
	MaxUnknown bool     `json:"maxUnknown,omitempty"`
	Simulated  bool     `json:"simulated,omitempty"`
	Overruns   []string `json:"overruns"`
	// Excess is what Overruns says, in figures.
	Excess Excess `json:"excess"`

	Holder      auth.Holder `json:"holder"`
	RequesterID string      `json:"requesterID"`
	RequestedBy string      `json:"requestedBy"`
	RequestedAt time.Time   `json:"requestedAt"`
	From        string      `json:"from,omitempty"`
	Expires     time.Time   `json:"expires"`

	State     State     `json:"state"`
	DecidedBy string    `json:"decidedBy,omitempty"`
	DecidedAt time.Time `json:"decidedAt,omitzero"`
	// Reason says why it was rejected, or why it failed.
	Reason string `json:"reason,omitempty"`
}

// Companion is the second cluster of a request.
type Companion struct {
	Spec    cluster.Spec    `json:"spec"`
	Version cluster.Version `json:"version"`
}

// StateAt counts a pending request as expired once its time is up.
func (a *Approval) StateAt(now time.Time) State {
	if a.State == Pending && !now.Before(a.Expires) {
		return Expired
	}
	return a.State
}
