package service

import (
	"context"
	"errors"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

// templatesFor lists the templates that the actor may use for one of those teams, built-in ones first.
func (s *Service) templatesFor(actor Actor, teams ...*team.Team) ([]*template.Template, error) {
	stored, err := s.store.Templates()
	return slices.DeleteFunc(append(template.BuiltIn(), stored...), func(t *template.Template) bool {
		return !actor.Admin && !slices.ContainsFunc(teams, t.OpenTo) || actor.OnlyTemplate != "" && t.Name != actor.OnlyTemplate
	}), err
}

// teamsWithRole lists the teams in which the actor has at least that role.
func (s *Service) teamsWithRole(actor Actor, role team.Role) ([]*team.Team, error) {
	teams, err := s.store.Teams()
	return slices.DeleteFunc(teams, func(t *team.Team) bool { return !actor.Role(t.Name).AtLeast(role) }), err
}

func namesOfTeams(teams []*team.Team) []string {
	names := make([]string, len(teams))
	for i, t := range teams {
		names[i] = t.Name
	}
	return names
}

func namesOfTemplates(templates []*template.Template) []string {
	names := make([]string, len(templates))
	for i, t := range templates {
		names[i] = t.Name
	}
	return names
}

// Templates lists the templates that some team of the actor's may use, built-in ones first.
func (s *Service) Templates(_ context.Context, actor Actor) ([]*template.Template, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	teams, teamsErr := s.teamsWithRole(actor, team.Viewer)
	templates, err := s.templatesFor(actor, teams...)
	return withoutOtherTeams(actor, templates), errors.Join(teamsErr, err)
}

func withoutOtherTeams(actor Actor, templates []*template.Template) []*template.Template {
	for _, t := range templates {
		if !actor.Admin {
			t.Teams, t.Source = slices.DeleteFunc(t.Teams, func(name string) bool { return !actor.Role(name).Valid() }), ""
		}
	}
	return templates
}

// TemplateNames names what Templates lists.
func (s *Service) TemplateNames(ctx context.Context, actor Actor) ([]string, error) {
	templates, err := s.Templates(ctx, actor)
	return namesOfTemplates(templates), err
}

// Template finds a template. One that is only for other teams does not exist.
func (s *Service) Template(ctx context.Context, actor Actor, name string) (*template.Template, error) {
	templates, err := s.Templates(ctx, actor)
	if err != nil {
		return nil, err
	}
	i := slices.Index(namesOfTemplates(templates), name)
	if i < 0 {
		return nil, missing(store.ErrNotFound, "template", name)
	}
	return templates[i], nil
}

// MayWriteTemplates refuses anyone but an admin, for the page that would write one.
func (s *Service) MayWriteTemplates(_ context.Context, actor Actor, name string) error {
	return s.requireAdmin(actor, "template.save", name)
}

// SaveTemplate stores a template from its YAML or JSON, and reports whether it
// is new. With an empty name it takes the text's, which must not be in use.
func (s *Service) SaveTemplate(ctx context.Context, actor Actor, name string, text []byte) (saved *template.Template, created bool, err error) {
	if err := s.MayWriteTemplates(ctx, actor, name); err != nil {
		return nil, false, err
	}
	if cluster.IsPreset(name) {
		return nil, false, builtInRefusal(name)
	}
	teams, err := s.store.Teams()
	if err != nil {
		return nil, false, err
	}
	t, problems := template.Parse(text, name, namesOfTeams(teams))
	if len(problems) > 0 {
		return nil, false, problems
	}
	t.UpdatedAt = now()
	replaced, err := s.store.PutTemplate(t, name == "")
	if errors.Is(err, store.ErrExists) {
		return nil, false, problem("name", "A template is already named %s.", t.Name)
	} else if err != nil {
		return nil, false, err
	}
	s.record(actor, audit.Entry{Action: "template.save", Target: t.Name, Diff: audit.Diff(definitionText(replaced), definitionText(t))})
	return t, replaced == nil, nil
}

func definitionText(t *template.Template) []byte {
	if t == nil {
		return nil
	}
	text, _ := t.YAML() // A template holds only plain values.
	return []byte(text)
}

// DeleteTemplate deletes a template. The clusters that were made from it stay as they are.
func (s *Service) DeleteTemplate(_ context.Context, actor Actor, name string) error {
	if err := s.requireAdmin(actor, "template.delete", name); err != nil {
		return err
	}
	if cluster.IsPreset(name) {
		return builtInRefusal(name)
	}
	if err := s.store.DeleteTemplate(name); err != nil {
		return missing(err, "template", name)
	}
	s.record(actor, audit.Entry{Action: "template.delete", Target: name})
	return nil
}

func builtInRefusal(name string) error {
	return refuse(Conflict, "%s is built in, and cannot be changed or deleted. Make a copy under another name.", name)
}
