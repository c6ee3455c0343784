package inventory

import (
	"net/netip"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Verdict is how a check ended.
type Verdict string

// The verdicts. Only Failed keeps a host out of a cluster.
const (
	Passed Verdict = "passed"
	Warned Verdict = "warning"
	Failed Verdict = "failed"
)

// Finding is the outcome of one check.
type Finding struct {
	// Check names it for people, such as "Memory".
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	// Detail says what was found, and Fix what to do about it. Both are sentences.
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report is the outcome of a host's last checks. It is zero until there have been any.
type Report struct {
	At       time.Time `json:"at"`
	Findings []Finding `json:"findings"`
	Facts    Facts     `json:"facts,omitzero"`
}

// Facts are what a host said of itself.
type Facts struct {
	Hostname string       `json:"hostname"`
	System   string       `json:"system,omitempty"`
	Arch     cluster.Arch `json:"arch"`
	Cores    int          `json:"cores"`
	MemoryGB float64      `json:"memoryGB"`
	// FreeDiskGB is the room where k3s keeps its data.
	FreeDiskGB float64 `json:"freeDiskGB"`
	CgroupV1   bool    `json:"cgroupV1,omitempty"`
	// IPv4 and IPv6 are the addresses that its node would have. They are on one interface.
	IPv4 netip.Addr `json:"ipv4,omitzero"`
	IPv6 netip.Addr `json:"ipv6,omitzero"`
}

// Failures lists the findings that keep the host out of a cluster.
func (r *Report) Failures() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Verdict != Failed })
}
