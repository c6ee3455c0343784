package audit

import (
	"slices"
	"strings"
	"time"
)

// Filter chooses entries. A zero field chooses all.
type Filter struct {
	// Text and Actor match a part, in either case.
	Text, Actor string
	// Action is a whole action, or its noun.
	Action  string
	Team    string
	Refused *bool
	// Since is inclusive, and Before is not.
	Since, Before time.Time
}

// Matches reports whether the filter chooses the entry.
func (f *Filter) Matches(e *Entry) bool {
	switch {
	case f.Team != "" && f.Team != e.Team,
		f.Refused != nil && *f.Refused != e.Refused,
		f.Action != "" && f.Action != string(e.Action) && f.Action != e.Action.noun(),
		e.Time.Before(f.Since),
		!f.Before.IsZero() && !e.Time.Before(f.Before):
		return false
	}
	return anyContains(f.Actor, e.Actor) && anyContains(f.Text, e.Target, e.Detail, e.Actor, e.From, string(e.Action), e.Team, e.Diff)
}

func anyContains(part string, texts ...string) bool {
	part = strings.ToLower(part)
	return part == "" || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), part) })
}

func (a Action) noun() string {
	noun, _, _ := strings.Cut(string(a), ".")
	return noun
}

// ThroughGateway reports whether the deed is a request to a cluster's Kubernetes API.
func (a Action) ThroughGateway() bool { return a.noun() == "kubernetes" }
