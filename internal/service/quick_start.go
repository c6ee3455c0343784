package service

import (
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const quickStartAction audit.Action = "cluster.create"

// QuickStartSites lists the teams that the actor owns, each with those of its accounts that can run the quick start.
func (s *Service) QuickStartSites(ctx context.Context, actor Actor) ([]Site, error) {
	if !actor.Anywhere(team.Owner) {
		return nil, s.deny(actor, audit.Entry{Action: quickStartAction}, "The quick start installs Rancher, which takes the role owner in a team.")
	}
	all, err := s.Sites(ctx, actor)
	var sites []Site
	for _, site := range all {
		fit := Site{Team: site.Team}
		for _, name := range site.Accounts {
			if account, err := s.store.Account(name); err == nil && account.Provider.Can().Windows {
				fit.Accounts = append(fit.Accounts, name)
			}
		}
		if actor.Role(site.Team) == team.Owner && len(fit.Accounts) > 0 {
			sites = append(sites, fit)
		}
	}
	return sites, err
}

// PreviewQuickStart is PreviewCluster for the Rancher server, with the workload cluster as its companion.
func (s *Service) PreviewQuickStart(ctx context.Context, actor Actor, q cluster.QuickStart) (Preview, error) {
	doc, expect, err := s.quickStart(ctx, actor, q)
	if err != nil {
		return Preview{}, err
	}
	p, err := s.PreviewCluster(ctx, actor, doc, expect)
	p.Problems = inQuickStartTerms(p.Problems)
	return p, err
}

// CreateQuickStart stores both clusters, or neither. The server comes first.
func (s *Service) CreateQuickStart(ctx context.Context, actor Actor, q cluster.QuickStart) ([]ClusterInfo, error) {
	doc, expect, err := s.quickStart(ctx, actor, q)
	if err != nil {
		return nil, err
	}
	server, err := s.ApplyCluster(ctx, actor, doc, expect)
	if err != nil {
		return nil, quickStartError(err)
	}
	workload, err := s.Cluster(ctx, actor, expect.companion.Name)
	return []ClusterInfo{server, workload}, err
}

// RequestQuickStart makes one request for both clusters, and returns its id.
func (s *Service) RequestQuickStart(ctx context.Context, actor Actor, q cluster.QuickStart) (string, error) {
	doc, expect, err := s.quickStart(ctx, actor, q)
	if err != nil {
		return "", err
	}
	id, err := s.RequestApproval(ctx, actor, doc, expect)
	return id, quickStartError(err)
}

func (s *Service) quickStart(ctx context.Context, actor Actor, q cluster.QuickStart) (doc cluster.Document, expect Precondition, err error) {
	q = q.Tidy()
	if _, err := s.team(actor, q.Team, team.Owner, quickStartAction); err != nil {
		return doc, expect, err
	}
	project, err := s.project(actor, q.Account)
	if kindOf(err) == NotFound || errors.Is(err, store.ErrNotFound) {
		return doc, expect, problem("account", "There is no cloud account %s.", cluster.Quote(q.Account))
	} else if err != nil {
		return doc, expect, err
	}
	provider := project.Account().Provider
	if err := q.Validate(provider.Can()).Err(); err != nil {
		return doc, expect, err
	}
	catalogue, err := readCatalogue(ctx, project)
	if err != nil {
		return doc, expect, err
	}
	server, workload := q.Specs(provider, catalogue)
	return cluster.Document{Spec: server}, Precondition{MustBeNew: true, companion: &workload}, nil
}

func quickStartError(err error) error {
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return inQuickStartTerms(problems)
	} else if kindOf(err) == PreconditionFailed {
		return problem("name", "%v", err)
	}
	return err
}

// inQuickStartTerms points at the fields of a QuickStart, in place of the specs'.
func inQuickStartTerms(problems cluster.Problems) (moved cluster.Problems) {
	for _, p := range problems {
		switch {
		case p.Location == "name" || p.Location == "team" || p.Location == "account":
		case strings.Contains(p.Location, ".locations") || strings.Contains(p.Location, ".serverTypes"):
			p.Location = "location"
		default:
			p.Location = ""
		}
		moved = moved.Merge(cluster.Problems{p})
	}
	return moved
}
