package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

// affectsPrice matches the fields that must be right before a spec can be priced.
var affectsPrice = regexp.MustCompile(`^pools$|\.(count|serverTypes|locations)(\[\d+\])?$`)

// Preview is what applying a spec would do.
type Preview struct {
	// Spec has every default filled in that could be.
	Spec     cluster.Spec
	Problems cluster.Problems
	Version  cluster.Version
	// Priced says that the forecast is there, which it can be despite some problems.
	Priced bool
	plan.Forecast
	Allowance Allowance
	// Rules say which fields the actor may set, and to what.
	Rules template.Rules

	// current has no ID if the cluster is new.
	current *cluster.Cluster
	// team is nil if the spec names none that the actor can build for.
	team *team.Team
	// forbidden are the problems that come of who the actor is.
	forbidden cluster.Problems
}

// CheckOffline fills in the defaults and finds the problems that need no account.
// A spec that names a stored template gets no defaults, since they would outrank the template.
func CheckOffline(doc *cluster.Document) (cluster.Spec, cluster.Problems) {
	spec := doc.Spec.WithDefaults()
	problems := doc.Report(spec.Validate().Merge(node.CheckUserData(&spec, "")))
	if spec.NamesStoredTemplate() {
		return doc.Spec.Clone(), problems
	}
	return spec, problems
}

// PreviewCluster checks a spec against its account and the actor's rights. It
// changes nothing, not even the audit trail: the editor calls it as someone types.
func (s *Service) PreviewCluster(ctx context.Context, actor Actor, doc cluster.Document, expect Precondition) (Preview, error) {
	if err := requireSignedIn(actor); err != nil {
		return Preview{}, err
	}
	p, err := s.begin(actor, doc.Spec, expect)
	if err != nil {
		return p, err
	}
	permitted := p
	permitted.Spec, permitted.Problems = p.Rules.Permitted(&p.Spec), nil
	s.giveDefaults(actor, &permitted)
	s.giveDefaults(actor, &p)
	if err := s.checkStorage(actor, &p); err != nil {
		return p, err
	}

	if err = s.checkWithAccount(ctx, actor, &p, &permitted); err == nil && p.Priced && p.team != nil {
		err = s.checkLimits(ctx, actor, &p)
	}
	p.Problems = doc.Report(p.Problems)
	if len(p.Problems) > 0 && isRefusal(err) {
		return p, nil // These can be mended while the cloud is away.
	}
	return p, err
}

// begin finds the cluster, team and template of a spec, and fills it in from them.
func (s *Service) begin(actor Actor, written cluster.Spec, expect Precondition) (Preview, error) {
	p := Preview{Spec: written.WithDefaults(), current: &cluster.Cluster{}}
	err := s.findCurrent(actor, &p, expect)
	if err == nil {
		err = s.findTeam(actor, &p, &written)
	}
	if err == nil {
		err = s.findTemplate(actor, &p, &written)
	}
	if err == nil {
		p.Spec = p.Rules.Fill(&written)
	}
	return p, err
}

// giveDefaults fills in the defaults that need no account, and checks it.
func (s *Service) giveDefaults(actor Actor, p *Preview) {
	p.Spec.Inherit(&p.current.Spec)
	p.add(p.Spec.Validate())
	s.checkLifetime(actor, p)
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

func (p *Preview) add(problems cluster.Problems) { p.Problems = p.Problems.Merge(problems) }

func (p *Preview) fail(location, format string, args ...any) {
	var problems cluster.Problems
	problems.Addf(location, format, args...)
	p.add(problems)
}

func (s *Service) checkWithAccount(ctx context.Context, actor Actor, p, permitted *Preview) error {
	project, err := s.engine.Project(p.Spec.Account)
	if errors.Is(err, store.ErrNotFound) || err == nil && !p.mayBuildIn(actor, project.Account()) {
		p.checkRules(&permitted.Spec)
		p.add(node.CheckUserData(&p.Spec, ""))
		return s.suggestAccount(actor, p)
	} else if err != nil {
		return err
	}
	p.add(node.CheckUserData(&p.Spec, project.Account().Mirror))
	catalogue, err := readCatalogue(ctx, project)
	if err != nil {
		return err
	}
	p.Spec.FillFrom(catalogue)
	permitted.Spec.FillFrom(catalogue)

	var warnings []string
	if p.current.ID == "" {
		warnings = p.resolveVersion(ctx, project)
		if p.Rules.Lock(template.Version) != "" {
			permitted.resolveVersion(ctx, project)
		}
	}
	p.checkRules(&permitted.Spec)
	p.add(p.Spec.ValidateAgainst(catalogue, func(group cluster.Group) bool { return plan.Built(p.current, group) }))
	if p.current.ID != "" {
		p.Version = p.current.Version
		p.add(plan.CheckEdit(p.current, &p.Spec))
		p.add(plan.CheckZone(p.current, &p.Spec, catalogue))
	}
	if p.Priced = !slices.ContainsFunc(p.Problems, func(pr cluster.Problem) bool { return affectsPrice.MatchString(pr.Location) }); p.Priced {
		warnings = append(p.Warnings, warnings...)
		p.Forecast = plan.Foresee(p.current, &p.Spec, catalogue, project.Provider().Listing())
	}
	p.Warnings = append(p.Warnings, warnings...)
	p.checkGrant(actor, project.Account())
	return nil
}

func (s *Service) suggestAccount(actor Actor, p *Preview) error {
	accounts, err := s.store.Accounts()
	var names []string
	for _, account := range accounts {
		if mayUse(actor, account) && (actor.Admin || p.team == nil || account.GrantedTo(p.team.Name)) {
			names = append(names, account.Name)
		}
	}
	advice := "An admin has to grant the team one first."
	if len(names) > 0 {
		advice = fmt.Sprintf("The nearest is %q.", cluster.Nearest(p.Spec.Account, names))
	} else if actor.Admin {
		advice = "An admin has to add one first."
	}
	p.forbidAndAdvise("account", advice, "There is no cloud account %s.", cluster.Quote(p.Spec.Account))
	return err
}

// resolveVersion turns the channel into a release. This happens once in a cluster's life.
func (p *Preview) resolveVersion(ctx context.Context, project *engine.Project) (warnings []string) {
	const location = "kubernetes.version"
	asked := p.Spec.Kubernetes.Version
	if pinned, ok := cluster.ParseVersion(asked); ok {
		if p.Version = pinned; project.Releases().Missing(ctx, pinned) {
			p.fail(location, "k3s has no release %s.", pinned)
		}
		return p.checkSupport()
	}
	channels, err := project.Releases().Channels(ctx)
	if err != nil {
		p.fail(location, "k3yard cannot %v. Try again, or pin a release such as v1.%d.5+k3s1.", err, addon.NewestMinor)
		return nil
	}
	i := slices.IndexFunc(channels, func(c cluster.Channel) bool {
		// Minors come newest first, so this is the newest that the add-ons support.
		isDefault := c.Name == fmt.Sprintf("v1.%d", c.Latest.Minor()) && c.Latest.Minor() <= addon.NewestMinor
		return c.Name == asked || asked == "" && isDefault
	})
	if i < 0 {
		var names []string
		for _, c := range channels[:min(len(channels), 7)] {
			names = append(names, c.Name)
		}
		p.fail(location, "No such channel has a release. Use %s.", cluster.Either(append(names, "an exact release")))
		return nil
	}
	p.Spec.Kubernetes.Version, p.Version = channels[i].Name, channels[i].Latest
	return p.checkSupport()
}

func (p *Preview) checkSupport() (warnings []string) {
	// oldestMinor is the first with the admission policies that hold members in.
	const oldestMinor = 30
	version := p.Version
	if version.Minor() < oldestMinor {
		p.fail("kubernetes.version", "k3yard needs Kubernetes 1.%d or later.", oldestMinor)
		return nil
	}
	if minor := version.Minor(); minor >= addon.OldestMinor && minor <= addon.NewestMinor {
		return nil
	}
	return []string{fmt.Sprintf("The pinned add-ons support Kubernetes 1.%d to 1.%d, and may not work on %s.", addon.OldestMinor, addon.NewestMinor, version)}
}
