package service

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

// affectsPrice matches the fields that must be right before a spec can be priced.
var affectsPrice = regexp.MustCompile(`^pools$|\.(count|diskGB|hosts|serverTypes|locations|autoscale|autoscale\.(min|max))(\[\d+\])?$`)

// Preview is what applying a spec would do.
type Preview struct {
	// Spec has every default filled in that could be.
	Spec     cluster.Spec
	Problems cluster.Problems
	// Provider is the account's, as a spec names it, even where the spec was written for another.
	Provider cluster.ProviderName
	// Version is the release that the cluster ends up with, and Route the way there if that is an upgrade.
	Version cluster.Version
	Route   []cluster.Version
	// Priced says that the forecast is there, which it can be despite some problems.
	Priced bool
	plan.Forecast
	// Loss needs a confirmation, and Before is the price without the edit. Both are zero for a new cluster.
	Loss      Loss
	Before    cluster.Bill
	Allowance Allowance
	// Rules say which fields the actor may set, and to what.
	Rules template.Rules
	// Companion is a second cluster that is created with this one. The problems, the forecast and the allowance are then for both.
	Companion *Preview

	// current has no ID if the cluster is new.
	current *cluster.Cluster
	// team is nil if the spec names none that the actor can build for.
	team *team.Team
	// forbidden are the problems that come of who the actor is.
	forbidden cluster.Problems
	// misplaced says that the spec is for another provider than its account's. Further checks would only say so again.
	misplaced cluster.Problems
	// origin is set for a cluster that is rebuilt from an archive.
	origin *origin
}

// Unchanged reports whether applying the spec would do nothing.
func (p *Preview) Unchanged() bool {
	return p.Route == nil && reflect.DeepEqual(p.current.Spec.WithDefaults(), p.Spec.Clone())
}

// IsEdit reports whether the cluster exists.
func (p *Preview) IsEdit() bool { return p.current != nil && p.current.ID != "" }

// Diff leads from the cluster's present spec to this one. It is empty for a new cluster.
func (p *Preview) Diff() string {
	if !p.IsEdit() {
		return ""
	}
	return specDiff(&p.current.Spec, &p.Spec)
}

// CheckOffline fills in the defaults and finds the problems that need no account.
// A spec that names a stored template gets no defaults, since they would outrank the template.
func CheckOffline(doc *cluster.Document) (cluster.Spec, cluster.Problems) {
	spec := doc.Spec.WithDefaults()
	problems := doc.Report(spec.Validate().Merge(addon.Check(&spec)).Merge(node.CheckUserData(&spec, "")))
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
	p, err := s.begin(ctx, actor, doc.Spec, expect)
	if err != nil {
		return p, err
	}
	if len(p.misplaced) > 0 {
		p.Spec.Inherit(&p.current.Spec)
		p.Problems = doc.Report(p.Problems.Merge(p.misplaced))
		return p, nil
	}
	permitted := p
	permitted.Spec, permitted.Problems = p.Rules.Permitted(&p.Spec), nil
	s.giveDefaults(actor, &permitted)
	s.giveDefaults(actor, &p)
	if err := s.checkStorage(actor, &p); err != nil {
		return p, err
	}

	if err = s.checkWithAccount(ctx, actor, &p, &permitted, expect); err == nil && p.Priced && p.team != nil {
		err = s.checkLimits(ctx, actor, &p)
	}
	if err == nil {
		err = s.checkSecrets(&p)
	}
	if err == nil {
		err = s.checkRancher(&p, expect)
	}
	if err == nil && expect.companion != nil {
		err = s.previewCompanion(ctx, actor, &p, expect)
	}
	p.Problems = doc.Report(p.Problems)
	if len(p.Problems) > 0 && isRefusal(err) {
		return p, nil // These can be mended while the cloud is away.
	}
	return p, err
}

// begin finds the cluster, provider, team and template of a spec, and fills it in from them.
func (s *Service) begin(ctx context.Context, actor Actor, written cluster.Spec, expect Precondition) (Preview, error) {
	p := Preview{Spec: written.WithDefaults(), current: &cluster.Cluster{}}
	err := s.findCurrent(actor, &p, expect)
	if err == nil {
		err = s.findProvider(actor, &p, &written)
	}
	if err == nil {
		err = s.findTeam(actor, &p, &written)
	}
	if err == nil {
		err = s.findTemplate(actor, &p, &written)
	}
	if err == nil {
		p.Provider = written.Provider
		s.fitTemplate(ctx, actor, &p)
		p.Spec = p.Rules.Fill(&written)
	}
	return p, err
}

// giveDefaults fills in the defaults that need no account, and checks it.
func (s *Service) giveDefaults(actor Actor, p *Preview) {
	p.Spec.Inherit(&p.current.Spec)
	p.add(p.Spec.Validate())
	p.add(addon.Check(&p.Spec))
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

func (s *Service) checkWithAccount(ctx context.Context, actor Actor, p, permitted *Preview, expect Precondition) error {
	project, err := s.engine.Project(p.Spec.Account)
	if errors.Is(err, store.ErrNotFound) || err == nil && !p.mayBuildIn(actor, project.Account()) {
		p.checkRules(&permitted.Spec)
		p.add(node.CheckUserData(&p.Spec, ""))
		return s.suggestAccount(actor, p)
	} else if err != nil {
		return err
	}
	if project.Account().Provider.Can() != p.Spec.Can() {
		p.fail("account", "This must stay %s: machines cannot move to another account.", p.current.Spec.Account)
		return nil
	}
	p.add(node.CheckUserData(&p.Spec, project.Account().Mirror))
	catalogue, err := readCatalogue(ctx, project)
	if err != nil {
		return err
	}
	p.Spec.FillFrom(catalogue)
	permitted.Spec.FillFrom(catalogue)

	var warnings []string
	if p.IsEdit() {
		warnings = p.routeUpgrade(ctx, project.Releases(p.Spec.Distribution()), expect.release)
	} else {
		warnings = p.resolveVersion(ctx, project.Releases(p.Spec.Distribution()))
		if p.Rules.Lock(template.Version) != "" {
			permitted.resolveVersion(ctx, project.Releases(p.Spec.Distribution()))
		}
	}
	p.checkAutoscalerVersion()
	warnings = append(warnings, p.checkRancherVersion()...)
	s.checkExternal(ctx, p, project.Account())
	p.checkRules(&permitted.Spec)
	p.add(p.Spec.ValidateAgainst(catalogue, func(group cluster.Group) bool { return plan.Built(p.current, group) }))
	if err := p.checkExisting(ctx, project, catalogue, expect); err != nil {
		return err
	}
	p.add(plan.CheckHosts(p.current, &p.Spec, catalogue, p.Version))
	if p.current.ID != "" {
		p.add(plan.CheckEdit(p.current, &p.Spec))
		p.add(plan.CheckZone(p.current, &p.Spec, catalogue))
	}
	if p.Priced = !slices.ContainsFunc(p.Problems, func(pr cluster.Problem) bool { return affectsPrice.MatchString(pr.Location) }); p.Priced {
		warnings = append(p.Warnings, warnings...)
		p.foresee(prices{catalogue, project.Provider().Listing()})
	}
	p.Warnings = append(p.Warnings, warnings...)
	p.checkGrant(actor, project.Account())
	return nil
}

func (p *Preview) foresee(known prices) {
	p.Forecast = plan.Foresee(p.current, &p.Spec, known.catalogue, known.listing)
	if !p.IsEdit() {
		return
	}
	p.Before = plan.Foresee(p.current, &p.current.Spec, known.catalogue, known.listing).Estimate.Bill
	if p.Unchanged() {
		p.Changes = nil // What is under way goes on either way.
		return
	}
	p.Loss = lossOf(p.current, &p.Spec)
	if p.Route != nil {
		p.Changes = append(p.Changes, plan.UpgradeChanges(p.current, p.Route)...)
	}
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
