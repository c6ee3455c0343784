package service

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// Confirmation is a person's consent to what an edit destroys.
type Confirmation struct {
	// Digest consents to exactly the preview that gave it, and Whatever to any.
	Digest   string
	Whatever bool
	// Volumes must name each local volume that is lost, with either.
	Volumes []string
}

// Loss is what an edit destroys. The zero value is nothing.
type Loss struct {
	Changes []plan.Change
	// Releases says that the nodes are on existing hosts, which stay.
	Releases bool
	// Volumes are the local ones, as namespace/claim.
	Volumes []string
	// Digest stands for the cluster, its generation, the whole new spec and what goes.
	Digest string
}

func lossOf(c *cluster.Cluster, next *cluster.Spec) Loss {
	loss := Loss{Changes: plan.Destruction(c, next)}
	loss.Releases = next.Can().Inventory && slices.ContainsFunc(loss.Changes, func(c plan.Change) bool { return c.Resource == "node" })
	if len(loss.Changes) == 0 {
		return Loss{}
	}
	var doomed [][]string
	for _, change := range loss.Changes {
		doomed = append(doomed, append([]string{change.Resource, change.Name}, slices.Sorted(slices.Values(change.Volumes))...))
		loss.Volumes = append(loss.Volumes, change.Volumes...)
	}
	slices.SortFunc(doomed, slices.Compare)
	slices.Sort(loss.Volumes)
	loss.Volumes = slices.Compact(loss.Volumes)
	encoded, _ := json.Marshal([]any{c.ID, c.Generation, next, doomed}) // These are plain values.
	sum := sha256.Sum256(encoded)
	loss.Digest = hex.EncodeToString(sum[:16])
	return loss
}

// Names lists what goes, such as "server web-x7k2p".
func (l Loss) Names() []string {
	names := make([]string, len(l.Changes))
	for i, change := range l.Changes {
		names[i] = change.Resource + " " + change.Name
	}
	return names
}

// String is empty if nothing goes.
func (l Loss) String() string {
	if len(l.Volumes) == 0 {
		return cluster.All(l.Names())
	}
	return cluster.All(l.Names()) + ", with the data of " + cluster.All(l.Volumes)
}

// UnconfirmedError refuses an edit that destroys more than its sender has agreed to. It is a Conflict.
type UnconfirmedError struct {
	Loss
	// Stale says that a digest was sent, and stands for something else.
	Stale bool
}

func (e *UnconfirmedError) Error() string {
	var sentences []string
	if e.Stale {
		sentences = append(sentences, "The spec or the cluster has changed since the preview that was confirmed.")
	}
	if len(e.Changes) == 0 {
		return strings.Join(append(sentences, "The edit now destroys nothing."), " ")
	}
	if e.Releases {
		return strings.Join(append(sentences, "This removes "+e.String()+". Kubernetes is uninstalled there, and each host is released."), " ")
	}
	return strings.Join(append(sentences, "This destroys "+e.String()+"."), " ")
}

func (e *UnconfirmedError) Unwrap() error { return &Error{Kind: Conflict, Message: e.Error()} }

func (c Confirmation) covers(loss Loss) error {
	stale := c.Digest != "" && c.Digest != loss.Digest
	unnamed := slices.ContainsFunc(loss.Volumes, func(name string) bool { return !slices.Contains(c.Volumes, name) })
	if stale || unnamed || len(loss.Changes) > 0 && c.Digest == "" && !c.Whatever {
		return &UnconfirmedError{Loss: loss, Stale: stale}
	}
	return nil
}

func (s *Service) requireConfirmation(actor Actor, action audit.Action, p *Preview, given Confirmation) error {
	err := given.covers(p.Loss)
	if err != nil {
		s.record(actor, audit.Entry{Action: action, Team: p.Spec.Team, Target: p.Spec.Name, Refused: true, Detail: "Not confirmed. " + err.Error()})
	}
	return err
}
