// Package template holds cluster templates, and the rules on who may set which
// field of a spec. It does no I/O.
package template

import (
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// Template is a spec to start from, with the fields that a member may change.
type Template struct {
	Definition
	BuiltIn   bool      `json:"builtIn"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Source is the text as the admin wrote it, comments and all.
	Source string `json:"source,omitempty"`
}

// Definition is what an admin writes.
type Definition struct {
	Name    string `json:"name" yaml:"name"`
	Title   string `json:"title,omitempty" yaml:"title,omitempty"`
	Summary string `json:"summary,omitempty" yaml:"summary,omitempty"`
	// Teams, unless empty, are the only ones that see the template.
	Teams []string     `json:"teams,omitempty" yaml:"teams,omitempty,flow"`
	Spec  cluster.Spec `json:"spec" yaml:"spec"`
	// Allow has a key for each field that may differ from the spec.
	Allow map[Field]Bound `json:"allow,omitempty" yaml:"allow,omitempty"`
}

// Bound narrows what a field may be changed to. The zero value allows any value.
type Bound struct {
	// Min and Max are whole numbers, or lengths of time for the lifetime.
	Min    string   `json:"min,omitempty" yaml:"min,omitempty"`
	Max    string   `json:"max,omitempty" yaml:"max,omitempty"`
	Values []string `json:"values,omitempty" yaml:"values,omitempty,flow"`
}

// BuiltIn lists the presets as templates. They leave open all that a member may set.
func BuiltIn() []*Template {
	var templates []*Template
	for _, preset := range cluster.Presets() {
		sized := (&cluster.Spec{Template: preset.Name}).WithDefaults()
		for _, group := range sized.Groups() {
			*group.Machines = cluster.Machines{Count: group.Count}
		}
		t := &Template{BuiltIn: true, Definition: Definition{
			Name: preset.Name, Title: preset.Title, Summary: preset.Summary, Allow: map[Field]Bound{},
			Spec: cluster.Spec{ControlPlane: cluster.ControlPlane{Machines: sized.ControlPlane.Machines}, Pools: sized.Pools},
		}}
		for _, field := range MemberFields() {
			t.Allow[field] = Bound{}
		}
		templates = append(templates, t)
	}
	return templates
}

// OpenTo reports whether a team may use the template.
func (t *Template) OpenTo(user *team.Team) bool {
	meant := len(t.Teams) == 0 || slices.Contains(t.Teams, user.Name)
	return meant && (len(user.Templates) == 0 || slices.Contains(user.Templates, t.Name))
}
