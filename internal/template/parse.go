package template

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// MaxBytes is the size of the largest template.
	MaxBytes   = 64 << 10
	maxTitle   = 60
	maxSummary = 200
)

// Parse reads a template from YAML or JSON, and reports every problem with its
// line. Name is the one that it must have, or empty; teams are those that exist.
func Parse(text []byte, name string, teams []string) (*Template, cluster.Problems) {
	if len(text) > MaxBytes {
		return nil, cluster.Problems{{Message: "The template is larger than 64 KiB."}}
	}
	t := &Template{Source: string(text)}
	doc, unreadable := cluster.ParseInto(text, &t.Definition)
	if unreadable != nil {
		return nil, unreadable
	}
	var ps cluster.Problems
	t.checkHead(&ps, name, teams)
	for _, field := range slices.Sorted(maps.Keys(t.Allow)) {
		t.Allow[field] = t.Allow[field].tidy(field)
		t.Allow[field].check(&ps, field)
	}
	for _, p := range t.checkSpec(len(ps) == 0) {
		ps.Addf("spec."+p.Location, "%s", p.Message)
	}
	return t, doc.Report(ps)
}

func (t *Template) checkHead(ps *cluster.Problems, name string, teams []string) {
	t.Name = cmp.Or(strings.TrimSpace(t.Name), name)
	switch {
	case name != "" && t.Name != name:
		ps.Addf("name", "This template is %s, and cannot be renamed. Make a copy instead.", cluster.Quote(name))
	case !cluster.CheckName(ps, "name", t.Name):
	case t.Name == "new" || cluster.IsPreset(t.Name):
		ps.Addf("name", "%q is reserved. Choose another name.", t.Name)
	}
	if t.Title = cmp.Or(strings.TrimSpace(t.Title), t.Name); utf8.RuneCountInString(t.Title) > maxTitle && t.Title != t.Name {
		ps.Addf("title", "Use at most %d characters.", maxTitle)
	}
	if utf8.RuneCountInString(t.Summary) > maxSummary {
		ps.Addf("summary", "Use at most %d characters.", maxSummary)
	}
	for i, listed := range t.Teams {
		if !slices.Contains(teams, listed) {
			ps.Addf(fmt.Sprintf("teams[%d]", i), "There is no team %s.", cluster.Quote(listed))
		}
	}
}

// checkSpec checks the spec as a member would get it who changes nothing.
func (t *Template) checkSpec(boundsAreSound bool) cluster.Problems {
	var ps cluster.Problems
	for _, own := range [][2]string{{"name", t.Spec.Name}, {"team", t.Spec.Team}, {"account", t.Spec.Account}, {"template", t.Spec.Template}} {
		if own[1] != "" {
			ps.Addf(own[0], "Each cluster gives its own %s. Leave it out.", own[0])
		}
	}
	for _, group := range t.Spec.Groups() {
		if len(group.Hosts) > 0 {
			ps.Addf(group.SizePath(), "A host can be in only one cluster, so a template names none. Give a count.")
		}
	}
	rules := Rules{Template: t, TemplateOnly: boundsAreSound}
	spec := rules.Fill(&cluster.Spec{APIVersion: t.Spec.APIVersion, Provider: t.Spec.Provider, Name: "a", Account: "a", Template: "a"})
	spec = spec.WithDefaults()
	if ps = ps.Merge(spec.Validate()).Merge(addon.Check(&spec)); boundsAreSound {
		ps = ps.Merge(t.checkBounds(&spec, nil))
	}
	return ps
}

func (b Bound) tidy(field Field) Bound {
	tidy := Bound{Min: strings.TrimSpace(b.Min), Max: strings.TrimSpace(b.Max), Values: b.Values}
	if b.Values == nil || !field.listed() {
		return tidy
	}
	tidy.Values = []string{}
	for _, value := range b.Values {
		spec := cluster.Spec{Kubernetes: cluster.Kubernetes{Version: value}}
		spec.ControlPlane.Locations = []string{value}
		if spec = spec.WithDefaults(); field != Version {
			tidy.Values = append(tidy.Values, spec.ControlPlane.Locations...)
		} else if spec.Kubernetes.Version != "" {
			tidy.Values = append(tidy.Values, spec.Kubernetes.Version)
		}
	}
	return tidy
}

func (b Bound) check(ps *cluster.Problems, field Field) {
	path := "allow." + string(field)
	if !slices.Contains(MemberFields(), field) {
		var known []string
		for _, f := range MemberFields() {
			known = append(known, string(f))
		}
		ps.Addf(path, "%s is not among the fields that a member may change. The nearest is %q.", cluster.Quote(string(field)), cluster.Nearest(string(field), known))
		return
	}
	switch {
	case b.Values != nil && !field.listed():
		ps.Addf(path+".values", "Only server types, locations and the version take values.")
	case b.Values != nil && len(b.Values) == 0:
		ps.Addf(path+".values", "List at least one, or leave values out to allow any.")
	}
	limit := func(key, text string) (int64, bool) {
		size, err := field.measure(text)
		switch {
		case text == "":
		case !field.ranged():
			ps.Addf(path+"."+key, "Only counts, autoscaling, pools and the lifetime take %s.", key)
		case err != nil:
			ps.Addf(path+"."+key, "%s.", strings.TrimSuffix(err.Error(), "."))
		}
		return size, err == nil && field.ranged()
	}
	least, hasLeast := limit("min", b.Min)
	if most, hasMost := limit("max", b.Max); hasLeast && hasMost && least > most {
		ps.Addf(path+".min", "The least, %s, is above the most, %s.", b.Min, b.Max)
	}
}

// YAML writes the definition as an admin would.
func (d *Definition) YAML() (string, error) {
	specText, err := d.Spec.YAML()
	var root, spec yaml.Node
	if err = cmp.Or(err, yaml.Unmarshal(specText, &spec), root.Encode(Definition{Name: d.Name, Title: d.Title, Summary: d.Summary, Teams: d.Teams, Allow: d.Allow})); err != nil {
		return "", fmt.Errorf("write the template: %w", err)
	}
	for entry := range slices.Chunk(root.Content, 2) {
		switch entry[0].Value {
		case "spec":
			*entry[1] = *withoutBlanks(spec.Content[0])
		case "allow":
			for bound := range slices.Chunk(entry[1].Content, 2) {
				bound[1].Style = yaml.FlowStyle
				for _, limit := range bound[1].Content {
					if limit.Kind == yaml.ScalarNode {
						limit.Tag, limit.Style = "", 0 // A count needs no quotes.
					}
				}
			}
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = cmp.Or(encoder.Encode(&root), encoder.Close())
	return out.String(), err
}

// withoutBlanks drops the name and the account, which a spec always prints.
func withoutBlanks(mapping *yaml.Node) *yaml.Node {
	kept := &yaml.Node{Kind: yaml.MappingNode}
	for entry := range slices.Chunk(mapping.Content, 2) {
		if entry[1].Kind != yaml.ScalarNode || entry[1].Value != "" {
			kept.Content = append(kept.Content, entry...)
		}
	}
	return kept
}
