// Package audit describes the trail of who did what. It does no I/O.
package audit

import (
	"strings"
	"time"

	"github.com/pmezard/go-difflib/difflib"
)

// Action names a deed as noun.verb, such as cluster.create.
type Action string

// Entry is one deed, or one refusal. It never holds a secret.
type Entry struct {
	// Seq rises with each entry.
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Actor string    `json:"actor"`
	// From is the client's address. It is empty for what k3yard does by itself.
	From    string `json:"from,omitempty"`
	Action  Action `json:"action"`
	Refused bool   `json:"refused,omitempty"`
	// Team is whose owners may read the entry. Only admins read one that has none.
	Team string `json:"team,omitempty"`
	// Target names the cluster, person, token or whatever else the deed was done to.
	Target string `json:"target,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Diff is the change of a spec, in unified form.
	Diff string `json:"diff,omitempty"`
}

// Diff returns the lines that differ between two texts, with a little context.
func Diff(before, after []byte) string {
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{A: lines(string(before)), B: lines(string(after)), Context: 2}) // It writes to memory.
	return diff
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return difflib.SplitLines(strings.TrimSuffix(text, "\n"))
}
