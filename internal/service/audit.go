package service

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/spreadsheet"
	"github.com/k3yard/k3yard/internal/team"
)

// AuditQuery is a filter as it was typed. An empty field chooses everything.
type AuditQuery struct {
	Text, Actor, Action, Team string
	// Refused is true or false.
	Refused string
	// Since and Until are days in UTC or RFC 3339 times. Both are inclusive.
	Since, Until string
}

// AuditPage is some entries, newest first.
type AuditPage struct {
	Entries []audit.Entry
	// Next is the cursor of the following page, if there is one.
	Next string
}

// AuditTrail reads a page of what the actor may see: everything for an admin, and else the entries of the teams that they own.
func (s *Service) AuditTrail(ctx context.Context, actor Actor, query AuditQuery, cursor string, limit int) (page AuditPage, err error) {
	shown, err := s.auditView(actor, query, "audit.read")
	if err != nil {
		return page, err
	}
	var before uint64
	if cursor != "" {
		if before, err = strconv.ParseUint(cursor, 10, 64); err != nil {
			return page, problem("cursor", "This is not the cursor of a page.")
		}
	}
	err = s.store.WalkAudit(before, func(entry *audit.Entry) bool {
		switch {
		case !shown(entry):
		case len(page.Entries) < limit:
			page.Entries, before = append(page.Entries, *entry), entry.Seq
		default:
			page.Next = strconv.FormatUint(before, 10)
		}
		return page.Next == "" && ctx.Err() == nil
	})
	return page, errors.Join(err, ctx.Err())
}

// ExportAudit checks the request, and returns the function that streams its entries as CSV.
func (s *Service) ExportAudit(ctx context.Context, actor Actor, query AuditQuery) (func(io.Writer) error, error) {
	shown, err := s.auditView(actor, query, "audit.export")
	if err != nil {
		return nil, err
	}
	return func(w io.Writer) error {
		defer s.record(actor, audit.Entry{Action: "audit.export", Team: query.Team})
		writeErr := spreadsheet.Write(w, [][]string{{"time", "actor", "from", "action", "refused", "team", "target", "detail", "diff"}})
		err := s.store.WalkAudit(0, func(e *audit.Entry) bool {
			if writeErr == nil && shown(e) {
				writeErr = spreadsheet.Write(w, [][]string{{
					e.Time.Format(time.RFC3339), e.Actor, e.From, string(e.Action), strconv.FormatBool(e.Refused), e.Team, e.Target, e.Detail, e.Diff,
				}})
			}
			return writeErr == nil && ctx.Err() == nil
		})
		return errors.Join(err, writeErr, ctx.Err())
	}, nil
}

// OwnedTeamNames lists the teams that the actor owns, which for an admin is all.
func (s *Service) OwnedTeamNames(_ context.Context, actor Actor) ([]string, error) {
	teams, err := s.store.Teams()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, t := range teams {
		if actor.Role(t.Name) == team.Owner {
			names = append(names, t.Name)
		}
	}
	return names, nil
}

// auditView returns the test of whether an entry is both asked for and the actor's to see.
func (s *Service) auditView(actor Actor, query AuditQuery, action audit.Action) (func(*audit.Entry) bool, error) {
	if !actor.Anywhere(team.Owner) {
		return nil, s.deny(actor, audit.Entry{Action: action}, "Only admins and team owners may read the audit log.")
	}
	filter, problems := query.filter()
	switch {
	case len(problems) > 0:
		return nil, problems
	case actor.Admin:
		return filter.Matches, nil
	case query.Team != "":
		if _, err := s.team(actor, query.Team, team.Owner, action); err != nil {
			return nil, err
		}
	}
	teams, err := s.store.Teams()
	if err != nil {
		return nil, err
	}
	// An earlier team of the same name was someone else's.
	founded := map[string]time.Time{}
	for _, t := range teams {
		if actor.Role(t.Name) == team.Owner {
			founded[t.Name] = t.CreatedAt
		}
	}
	return func(entry *audit.Entry) bool {
		since, owned := founded[entry.Team]
		return owned && !entry.Time.Before(since) && filter.Matches(entry)
	}, nil
}

func (q AuditQuery) filter() (*audit.Filter, cluster.Problems) {
	var ps cluster.Problems
	filter := &audit.Filter{Text: strings.TrimSpace(q.Text), Actor: strings.TrimSpace(q.Actor), Action: strings.TrimSpace(q.Action), Team: q.Team}
	if refused, err := strconv.ParseBool(q.Refused); err == nil {
		filter.Refused = &refused
	} else if q.Refused != "" {
		ps.Addf("refused", "Use true or false, not %s.", cluster.Quote(q.Refused))
	}
	filter.Since, _ = auditSpan(&ps, "since", q.Since)
	_, filter.Before = auditSpan(&ps, "until", q.Until)
	if !filter.Before.IsZero() && !filter.Before.After(filter.Since) {
		ps.Addf("until", "This is before the start.")
	}
	return filter, ps
}

// auditSpan reads a day or a second, and returns its start and end.
func auditSpan(ps *cluster.Problems, location, text string) (start, end time.Time) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, day.AddDate(0, 0, 1)
	}
	if moment, err := time.Parse(time.RFC3339, text); err == nil {
		return moment, moment.Truncate(time.Second).Add(time.Second)
	}
	if text != "" {
		ps.Addf(location, "%s is not a day such as 2026-01-31, or a time such as 2026-01-31T08:00:00Z.", cluster.Quote(text))
	}
	return start, end
}
