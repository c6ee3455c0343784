package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	// booksPause gathers the many changes of a build into few passes.
	booksPause = 500 * time.Millisecond
	// booksEvery catches what no event announces, such as a lowered budget.
	booksEvery = 10 * time.Second
	// keptEvery is how often a project is listed for the sake of kept volumes alone.
	keptEvery = 10 * time.Minute
)

// keepBooks accrues costs, and watches kept volumes and budgets.
func (s *Service) keepBooks(ctx context.Context) {
	var lister sync.WaitGroup
	defer lister.Wait()
	lister.Go(func() {
		for ctx.Err() == nil {
			s.listKeptVolumes(ctx)
			rest(ctx, keptEvery, nil)
		}
	})
	changed, cancel := s.broker.Subscribe(events.AllClusters)
	defer cancel()
	for ctx.Err() == nil {
		if err := errors.Join(s.repriceKeptVolumes(), s.accrue(now()), s.reviewBudgets()); err != nil && ctx.Err() == nil {
			s.log.Error("cannot keep the books", "error", err)
		}
		rest(ctx, booksPause, nil)
		rest(ctx, booksEvery, changed)
	}
}

func rest(ctx context.Context, most time.Duration, until <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-until:
	case <-time.After(most):
	}
}

// sourcesOf lists what costs money now.
func sourcesOf(held store.Holdings) (clusters, kept []ledger.Source) {
	for _, t := range held.Teams {
		for _, c := range held.Clusters {
			if c.Spec.Team == t.Name && !c.Spec.Can().Inventory {
				simulated := slices.ContainsFunc(held.Accounts, func(a *cloud.Account) bool { return a.Name == c.Spec.Account && a.Simulated })
				clusters = append(clusters, ledger.SourceOf(c, t, simulated))
			}
		}
	}
	for _, volumes := range held.Kept {
		kept = append(kept, *volumes)
	}
	return clusters, kept
}

func oldestMonth(at time.Time) ledger.Month { return ledger.MonthOf(at).Plus(1 - ledger.KeptMonths) }

func (s *Service) accrue(at time.Time) error {
	held, heldErr := s.store.Holdings()
	meters, metersErr := s.store.Meters()
	if err := errors.Join(heldErr, metersErr); err != nil {
		return err
	}
	clusters, kept := sourcesOf(held)
	posting := ledger.Post(meters, append(clusters, kept...), at)
	if len(posting.Meters)+len(posting.Stopped) == 0 {
		return nil
	}
	return s.store.Post(posting, oldestMonth(at))
}

// listKeptVolumes lists the projects that hold some. One that the engine is watching
// has nothing due, and costs no call. A failure leaves the listing unknown.
func (s *Service) listKeptVolumes(ctx context.Context) {
	kept, _ := s.store.KeptVolumes() // The next pass over the books reports a failure.
	listed := map[string]bool{}
	for _, k := range kept {
		if project, err := s.engine.Project(k.Account); err == nil && !listed[k.Account] {
			listed[k.Account] = true
			if _, err := project.Provider().Refresh(ctx); err == nil && project.LastCatalogue() == nil {
				_, _ = project.Catalogue(ctx)
			}
		}
	}
}

// repriceKeptVolumes goes by the last listing. Those of a removed account can never be seen again, and are dropped.
func (s *Service) repriceKeptVolumes() error {
	kept, err := s.store.KeptVolumes()
	if err != nil {
		return err
	}
	for _, k := range kept {
		seen := *k
		if _, absent := s.store.Account(k.Account); errors.Is(absent, store.ErrNotFound) {
			seen.Lines = nil
		} else if known := s.lastPrices(k.Account); known.catalogue != nil && known.listing.Known {
			seen.Lines = plan.KeptVolumes(k.ID, known.listing, known.catalogue).Lines
		} else {
			continue
		}
		if len(seen.Lines) == 0 || !seen.Equal(k) {
			err = errors.Join(err, s.store.PutKeptVolumes(&seen))
		}
	}
	return err
}

func (s *Service) reviewBudgets() error {
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	held, err := s.store.Holdings()
	if err != nil {
		return err
	}
	for _, t := range held.Teams {
		err = errors.Join(err, s.reviewBudget(held, t))
	}
	return err
}

// reviewBudget notifies once for each spell of overspending.
func (s *Service) reviewBudget(held store.Holdings, t *team.Team) error {
	var usage ledger.Usage
	if t.MonthlyBudget != nil {
		claims, unpriced := s.claims(held, t, "")
		if unpriced != "" {
			return nil
		}
		usage = ledger.Sum(claims...)
	}
	before, err := s.store.Standing(t)
	after := before.Review(t.MonthlyBudget, usage.Committed)
	if err != nil || after.Equal(before) {
		return err
	}
	if after.Overspending && !before.Overspending {
		s.notify(itself, notify.Event{Kind: notify.Overspending, Time: now(), Team: t.Name,
			Text: "Team " + t.Name + " is " + usage.OverBudget(*t.MonthlyBudget) + " Nothing of it can grow without an approval."})
	}
	return s.store.PutStanding(t, after)
}
