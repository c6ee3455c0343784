package cluster

import (
	"slices"
	"time"
)

// Phase is a cluster's state in one word.
type Phase string

// The phases.
const (
	Creating Phase = "Creating"
	Ready    Phase = "Ready"
	Updating Phase = "Updating"
	Degraded Phase = "Degraded"
	Blocked  Phase = "Blocked"
	Deleting Phase = "Deleting"
)

// Status is how a cluster stands. It is derived, and never decides anything.
type Status struct {
	Phase              Phase  `json:"phase"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration"`
	// Operation is the one under way, or else the last one.
	Operation Operation `json:"operation"`
	Blocks    []Block   `json:"blocks,omitempty"`
	// Notes say where the cluster differs from its first choices, and at what price.
	Notes []string `json:"notes,omitempty"`
	// Warnings need a person sooner or later, and do not keep the cluster from being Ready.
	Warnings []Warning `json:"warnings,omitempty"`
	// Drift lists the latest changes that others made to the firewall and the load balancer.
	Drift  []Drift       `json:"drift,omitempty"`
	Addons []AddonStatus `json:"addons,omitempty"`
	// Billing is what exists in the cloud now, at list prices.
	Billing Bill `json:"billing"`
}

// Operation is the history of one create, update or delete, for people to watch.
type Operation struct {
	// Kind is Creating, Updating or Deleting.
	Kind      Phase     `json:"kind"`
	StartedAt time.Time `json:"startedAt"`
	// EndedAt is zero while the operation is under way.
	EndedAt time.Time `json:"endedAt,omitzero"`
	Percent int       `json:"percent"`
	Stages  []Stage   `json:"stages,omitempty"`
}

// Stage is one row of the timeline. Its times are zero until they have come.
type Stage struct {
	Name      string    `json:"name"`
	Done      int       `json:"done"`
	Total     int       `json:"total"`
	Blocked   bool      `json:"blocked,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Block is a step that cannot go on without a person.
type Block struct {
	// Step is the title of the step.
	Step string `json:"step"`
	// Node is empty if the step concerns no single node.
	Node string `json:"node,omitempty"`
	// Message says what happened, and Advice what to do.
	Message string `json:"message"`
	Advice  string `json:"advice"`
	// LockedOut says that the cloud refuses the account's credentials.
	LockedOut bool `json:"lockedOut,omitempty"`
	// Offer is what a person can do besides trying again.
	Offer Remedy `json:"offer,omitempty"`
	// Log holds the last lines from the node or job.
	Log []string `json:"log,omitempty"`
}

// Remedy is a way out of a block that takes a person's decision.
type Remedy string

// The remedies.
const (
	// ForceDrain deletes the pods that cannot be evicted.
	ForceDrain Remedy = "force"
	// ConfirmVolumes accepts the loss of a node's local volumes.
	ConfirmVolumes Remedy = "confirm-volumes"
	// ForgetHost gives up on cleaning a host.
	ForgetHost Remedy = "forget"
	// RenewToken leads to the secret that holds the join token.
	RenewToken Remedy = "token"
	// Recover leads to the recovery guide.
	Recover Remedy = "recover"
)

// Topic is what a warning is about.
type Topic string

// The topics.
const (
	AboutAddons       Topic = "addons"
	AboutBackups      Topic = "backups"
	AboutCertificates Topic = "certificates"
	AboutRepair       Topic = "repair"
	AboutReboots      Topic = "reboots"
	AboutRetirement   Topic = "retirement"
	// AboutImages says that a node cannot pull an image of the system's pods.
	AboutImages Topic = "images"
	// AboutAccess says that a machine no longer lets k3yard in, or lets in more than the spec says.
	AboutAccess Topic = "access"
	// AboutStrangers says that machines carry the cluster's label and are not in its record.
	AboutStrangers Topic = "strangers"
	// AboutRecovery says that the control plane does not answer, and may have lost its quorum.
	AboutRecovery Topic = "recovery"
)

// Warning is something that a person should see to.
type Warning struct {
	Topic Topic  `json:"topic"`
	Text  string `json:"text"`
}

// Drift is one difference from the spec that k3yard did not make.
type Drift struct {
	What   string    `json:"what"`
	SeenAt time.Time `json:"seenAt"`
	// MendedAt is zero while it lasts.
	MendedAt time.Time `json:"mendedAt,omitzero"`
}

// Bill is a priced list of resources.
type Bill struct {
	Currency string     `json:"currency"`
	Lines    []BillLine `json:"lines,omitempty"`
	Total    Price      `json:"total"`
}

// BillLine is a number of like resources. Price covers all of them.
type BillLine struct {
	Count int    `json:"count"`
	What  string `json:"what"`
	Price Price  `json:"price"`
}

// The lines for what a cluster makes for itself, which no spec foretells.
const (
	VolumeLine          = "Volume"
	ServiceBalancerLine = "Service load balancer"
)

// SelfMade is the price of the volumes and load balancers that the cluster made for itself.
func (b *Bill) SelfMade() Price {
	var price Price
	for _, line := range b.Lines {
		if line.What == VolumeLine || line.What == ServiceBalancerLine {
			price = price.Plus(line.Price)
		}
	}
	return price
}

// Add puts one more resource on the bill, on the line of its like if there is one.
func (b *Bill) Add(what string, price Price) {
	b.Total = b.Total.Plus(price)
	for i := range b.Lines {
		if line := &b.Lines[i]; line.What == what {
			line.Count++
			line.Price = line.Price.Plus(price)
			return
		}
	}
	b.Lines = append(b.Lines, BillLine{Count: 1, What: what, Price: price})
}

// Plus is the bill for both, with like lines joined.
func (b *Bill) Plus(other Bill) Bill {
	both := Bill{Currency: b.Currency, Lines: slices.Clone(b.Lines), Total: b.Total.Plus(other.Total)}
	for _, line := range other.Lines {
		if i := slices.IndexFunc(both.Lines, func(have BillLine) bool { return have.What == line.What }); i >= 0 {
			both.Lines[i] = BillLine{Count: both.Lines[i].Count + line.Count, What: line.What, Price: both.Lines[i].Price.Plus(line.Price)}
		} else {
			both.Lines = append(both.Lines, line)
		}
	}
	return both
}

// LogLevel grades a log line.
type LogLevel string

// The log levels.
const (
	LogInfo    LogLevel = "info"
	LogWarning LogLevel = "warning"
	LogError   LogLevel = "error"
)

// LogLine is one line of a cluster's log.
type LogLine struct {
	// Seq rises with each line of a cluster.
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Level LogLevel  `json:"level"`
	Text  string    `json:"text"`
}
