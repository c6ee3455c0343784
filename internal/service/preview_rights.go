package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

// previewToApply is PreviewCluster for a spec that is meant to be carried out, so its refusals are audited.
func (s *Service) previewToApply(ctx context.Context, actor Actor, doc cluster.Document, expect Precondition) (Preview, error) {
	p, err := s.PreviewCluster(ctx, actor, doc, expect)
	if kind := kindOf(err); kind == Forbidden || kind == NotFound || len(p.forbidden) > 0 {
		entry := audit.Entry{Action: "cluster.create", Target: doc.Spec.Name, Refused: true, Detail: cmp.Or(p.forbidden.Err(), err).Error()}
		if p.current != nil && p.current.ID != "" {
			entry.Action = "cluster.edit"
		}
		if p.team != nil {
			entry.Team = p.team.Name
		}
		s.record(actor, entry)
	}
	return p, err
}

// forbid reports a problem that comes of who the actor is.
func (p *Preview) forbid(location, format string, args ...any) {
	p.forbidden.Addf(location, format, args...)
	p.fail(location, format, args...)
}

// forbidAndAdvise keeps the advice out of the audit trail: it names what the actor may see, and the team may not.
func (p *Preview) forbidAndAdvise(location, advice, format string, args ...any) {
	p.forbidden.Addf(location, format, args...)
	p.fail(location, "%s %s", fmt.Sprintf(format, args...), advice)
}

// findCurrent decides whether the spec edits a cluster or creates one.
func (s *Service) findCurrent(actor Actor, p *Preview, expect Precondition) error {
	current, err := s.store.Cluster(p.Spec.Name)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	switch known := rightsOver(actor, current).Role.Valid(); {
	case !known && !expect.MustBeNew:
		return refuse(NotFound, "The name %s is not available.", p.Spec.Name)
	case !known:
		p.fail("name", "The name %s is not available.", p.Spec.Name)
	case expect.MustBeNew:
		p.fail("name", "A cluster is already named %s.", p.Spec.Name)
	default:
		p.current, p.Rules.Current = current, &current.Spec
	}
	return nil
}

// findTeam settles the team of a spec as it was written, and the actor's right to build for it.
func (s *Service) findTeam(actor Actor, p *Preview, written *cluster.Spec) error {
	teams, err := s.teamsWithRole(actor, team.Viewer)
	if err != nil {
		return err
	}
	builds := slices.DeleteFunc(namesOfTeams(teams), func(name string) bool { return !actor.Role(name).AtLeast(team.Member) })
	asked, fallback := strings.TrimSpace(written.Team), cluster.DefaultTeam
	if len(builds) == 1 {
		fallback = builds[0]
	}
	written.Team = cmp.Or(asked, p.current.Spec.Team, fallback)
	// An edit is judged by the team that the cluster has, whichever the spec names.
	name := cmp.Or(p.current.Spec.Team, written.Team)
	if i := slices.Index(namesOfTeams(teams), name); i >= 0 {
		p.team = teams[i]
	}
	switch {
	case p.current.ID != "" && !rightsOver(actor, p.current).Change():
		return refuse(Forbidden, "Only the cluster's creator and the team's owners may change it.")
	case slices.Contains(builds, name):
	case len(builds) == 0 && !actor.Admin:
		return refuse(Forbidden, "Creating a cluster takes the role member in a team.")
	case asked == "" && len(builds) > 0:
		p.team = nil
		p.fail("team", "Name the cluster's team: %s.", cluster.Either(builds))
	case p.team != nil:
		return refuse(Forbidden, "Creating a cluster takes the role member in team %s.", name)
	default:
		p.forbid("team", "There is no team %s.", cluster.Quote(name))
	}
	return nil
}

// findTemplate settles the spec's template, and with it the rules that the actor is held to.
func (s *Service) findTemplate(actor Actor, p *Preview, written *cluster.Spec) error {
	if p.team == nil {
		return nil
	}
	p.Rules.Member = actor.Role(p.team.Name) != team.Owner
	p.Rules.TemplateOnly = actor.OnlyTemplate != "" || p.team.TemplatesOnly && !actor.Admin
	p.Rules.LifetimeLimited = p.team.MaxLifetime > 0
	offered, err := s.templatesFor(actor, p.team)
	if err != nil {
		return err
	}
	name, names, isEdit := p.Spec.Template, namesOfTemplates(offered), p.current.ID != ""
	if !isEdit {
		name = cmp.Or(name, actor.OnlyTemplate)
		written.Template = name
	} else if p.Rules.Held() {
		name = p.current.Spec.Template
	}
	advice := "Ask an admin for one."
	if len(names) > 0 {
		advice = "Use " + cluster.Either(names) + "."
	}
	switch i := slices.Index(names, name); {
	case i >= 0:
		p.Rules.Template = offered[i]
	case isEdit && name == p.current.Spec.Template:
	case actor.OnlyTemplate != "" && name != actor.OnlyTemplate:
		p.forbid("template", "This token may only use template %s.", actor.OnlyTemplate)
	case name != "":
		p.forbidAndAdvise("template", advice, "There is no template %s for team %s.", cluster.Quote(name), p.team.Name)
	case p.Rules.TemplateOnly:
		p.forbidAndAdvise("template", advice, "Team %s builds only from templates.", p.team.Name)
	}
	return nil
}

// mayBuildIn reports whether the account exists for the actor. A cluster's own always does.
func (p *Preview) mayBuildIn(actor Actor, account *cloud.Account) bool {
	return mayUse(actor, account) || account.Name == p.current.Spec.Account
}

// checkGrant lets a cluster whose account was withdrawn be changed, but not order machines.
func (p *Preview) checkGrant(actor Actor, account *cloud.Account) {
	grows := p.Spec.Members() > p.current.Spec.Members() || slices.ContainsFunc(p.Spec.Groups(), func(group cluster.Group) bool {
		before, had := p.current.Spec.Group(group.Name)
		return !had || group.Most() > before.Most() || !slices.Equal(group.ServerTypes, before.ServerTypes) ||
			!slices.Equal(group.Locations, before.Locations) || group.Image != before.Image || p.Spec.DiskOf(group) != p.Spec.DiskOf(before) ||
			slices.ContainsFunc(group.HostNames(), func(host string) bool { return !hasHost(p.current, host) })
	})
	switch {
	case p.team == nil || account.GrantedTo(p.team.Name):
	case actor.Admin:
		reach := "can still reach all of its project"
		if can := p.Spec.Can(); can.Inventory {
			reach = "is still root on the hosts that it takes"
		} else if !can.Controllers {
			reach = "is still root on machines that the account pays for"
		}
		p.Warnings = append(p.Warnings, "Account "+account.Name+" is not granted to team "+p.team.Name+". Whoever administers this cluster "+reach+".")
	case p.current.ID == "":
		p.forbid("account", "Account %s is not granted to team %s. An admin can grant it.", account.Name, p.team.Name)
	case grows:
		p.forbid("account", "Account %s is no longer granted to team %s, so the cluster cannot grow or get other machines.", account.Name, p.team.Name)
	}
}

func hasHost(c *cluster.Cluster, host string) bool {
	_, named := c.Spec.GroupNaming(host)
	return named || slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool { return n.Host == host })
}

// checkRules compares the spec with the same one in which every locked field was put back.
func (p *Preview) checkRules(permitted *cluster.Spec) {
	found := p.Rules.Check(&p.Spec, permitted)
	// An old release has known ways out of a pod, and before 1.25 no Pod Security levels at all.
	given := p.Rules.Template != nil && (p.Rules.Template.Spec.WithDefaults().Kubernetes.Version == p.Spec.Kubernetes.Version ||
		slices.Contains(p.Rules.Bound(template.Version).Values, p.Spec.Kubernetes.Version))
	if p.Rules.Member && p.current.ID == "" && p.Version != "" && p.Version.Minor() < addon.OldestMinor && !given {
		found.Addf(string(template.Version), "Only an owner of the team may choose a release older than 1.%d.", addon.OldestMinor)
	}
	p.forbidden = append(p.forbidden, found...)
	p.add(found)
}
