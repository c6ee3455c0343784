package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

// MaxListRequestBytes has room for the longest list, percent-encoded, and for its credentials.
const MaxListRequestBytes = 4 * inventory.MaxListBytes

// HostList is a list of hosts as people keep it.
type HostList struct {
	Text string
	// Defaults fill in the user, port, bastion and credentials where the list has none.
	Defaults inventory.Entry
}

// ListReading is how a list reads.
type ListReading struct {
	Hosts []ListedHost
	// Notes say what was passed over.
	Notes []string
}

// ListedHost is a host with the line that it is from.
type ListedHost struct {
	HostInfo
	Line int
}

// ReadHostList shows what AddHostList would add.
func (s *Service) ReadHostList(_ context.Context, actor Actor, account string, list HostList) (ListReading, error) {
	drafts, notes, err := s.readList(actor, account, list)
	return listReading(drafts, notes, false), err
}

// AddHostList adds all of a list's hosts, or none. They are checked afterwards.
func (s *Service) AddHostList(_ context.Context, actor Actor, account string, list HostList) (ListReading, error) {
	drafts, notes, err := s.readList(actor, account, list)
	if err != nil {
		return ListReading{}, err
	}
	if err := s.createHosts(actor, account, drafts); err != nil {
		return ListReading{}, err
	}
	for _, draft := range drafts {
		s.checkSoon(hostID{account, draft.Host.Name})
	}
	return listReading(drafts, notes, true), nil
}

func (s *Service) readList(actor Actor, account string, list HostList) (drafts []inventory.Draft, notes []string, err error) {
	if err := s.manageHosts(actor, hostAdd, account, ""); err != nil {
		return nil, nil, err
	}
	entries, notes, problems := inventory.ReadList(list.Text)
	if err = problems.Err(); err == nil {
		drafts, err = s.prepareHosts(account, entries, list.Defaults)
	}
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return nil, nil, atTheList(problems)
	}
	return drafts, notes, err
}

// atTheList tells a line's problems from those of the defaults, whose fields have the same names.
func atTheList(problems cluster.Problems) cluster.Problems {
	for i, p := range problems {
		if p.Line > 0 {
			problems[i] = cluster.Problem{Location: "list", Message: fmt.Sprintf("Line %d: %s", p.Line, p.Message)}
		}
	}
	return problems
}

func listReading(drafts []inventory.Draft, notes []string, checking bool) ListReading {
	reading := ListReading{Notes: notes}
	for _, draft := range drafts {
		reading.Hosts = append(reading.Hosts, ListedHost{HostInfo: HostInfo{Host: &draft.Host, Checking: checking}, Line: draft.Line})
	}
	return reading
}
