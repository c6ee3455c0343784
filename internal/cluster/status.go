package cluster

import "time"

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
	Notes  []string      `json:"notes,omitempty"`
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
	// Log holds the last lines from the node or job.
	Log []string `json:"log,omitempty"`
}

// AddonStatus is how one add-on stands.
type AddonStatus struct {
	Name      string `json:"name"`
	Title     string `json:"title"`
	Version   string `json:"version"`
	Installed bool   `json:"installed"`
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
