package client

import (
	"encoding/json"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/plan"
)

// Whole is an answer as this client understands it, together with its text, which a newer k3yard may have added to.
type Whole[T any] struct {
	Known T
	Text  json.RawMessage
}

// UnmarshalJSON keeps the text.
func (w *Whole[T]) UnmarshalJSON(text []byte) error {
	w.Text = append(json.RawMessage{}, text...)
	return json.Unmarshal(text, &w.Known)
}

// MarshalJSON returns the text.
func (w Whole[T]) MarshalJSON() ([]byte, error) { return w.Text, nil }

// Cluster is a cluster and how it stands.
type Cluster struct {
	ID         string    `json:"id"`
	Spec       Identity  `json:"spec"`
	Generation int64     `json:"generation"`
	Expires    time.Time `json:"expires"`
	Status     Status    `json:"status"`
}

// Identity is the part of a spec that the client reads.
type Identity struct {
	Name    string `json:"name"`
	Team    string `json:"team"`
	Account string `json:"account"`
	Protect bool   `json:"protect"`
	Backups struct {
		Storage string `json:"storage"`
	} `json:"backups"`
}

// Status is what k3yard has observed of a cluster.
type Status struct {
	Phase              cluster.Phase     `json:"phase"`
	Message            string            `json:"message"`
	ObservedGeneration int64             `json:"observedGeneration"`
	Paused             bool              `json:"paused"`
	Percent            int               `json:"percent"`
	Version            string            `json:"version"`
	Endpoint           string            `json:"endpoint"`
	Cost               Cost              `json:"cost"`
	Notes              []string          `json:"notes"`
	Blocks             []cluster.Block   `json:"blocks"`
	Warnings           []cluster.Warning `json:"warnings"`
	Nodes              []Node            `json:"nodes"`
}

// Node is one machine.
type Node struct {
	Name       string            `json:"name"`
	Pool       string            `json:"pool"`
	Phase      cluster.NodePhase `json:"phase"`
	Version    string            `json:"version"`
	ServerType string            `json:"serverType"`
	Location   string            `json:"location"`
	Address    string            `json:"address"`
	Cordoned   bool              `json:"cordoned"`
}

// Cost is in net list prices. The currency is empty for existing hosts.
type Cost struct {
	Currency      string `json:"currency"`
	Monthly       string `json:"monthly"`
	MonthlyMax    string `json:"monthlyMax"`
	MonthlyBefore string `json:"monthlyBefore"`
	Unknown       bool   `json:"unknown"`
	MaxUnknown    bool   `json:"maxUnknown"`
}

// Preview is what an edit would do.
type Preview struct {
	Changes       []plan.Change `json:"changes"`
	Cost          Cost          `json:"cost"`
	Warnings      []string      `json:"warnings"`
	Companion     *Identity     `json:"companion"`
	Diff          string        `json:"diff"`
	Route         []string      `json:"route"`
	Confirm       string        `json:"confirm"`
	LoseVolumes   []string      `json:"loseVolumes"`
	NeedsApproval bool          `json:"needsApproval"`
}

// Approval is a request for a spec that is over a limit.
type Approval struct {
	ID          string       `json:"id"`
	State       ledger.State `json:"state"`
	Spec        Identity     `json:"spec"`
	RequestedBy string       `json:"requestedBy"`
	Reason      string       `json:"reason"`
}

// Upgrade is a release that a cluster can be brought to.
type Upgrade struct {
	Version string   `json:"version"`
	Route   []string `json:"route"`
}

// Snapshot is one etcd snapshot.
type Snapshot struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Note    string    `json:"note"`
	TakenAt time.Time `json:"takenAt"`
	Size    int64     `json:"size"`
	Release string    `json:"release"`
	Node    string    `json:"node"`
	Storage string    `json:"storage"`
	// Key is empty until the storage has its copy.
	Key      string `json:"key"`
	Usable   bool   `json:"usable"`
	Deleting bool   `json:"deleting"`
	Failure  string `json:"failure"`
}

// RestorePlan is what restoring a snapshot would do.
type RestorePlan struct {
	// Abandon are the servers that do not answer, and would be deleted.
	Abandon      []string `json:"abandon"`
	Consequences []string `json:"consequences"`
}

// Kubeconfig is an issued kubeconfig.
type Kubeconfig struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
	Text    string    `json:"kubeconfig"`
}
