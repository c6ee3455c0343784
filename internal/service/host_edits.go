package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	hostAdd    audit.Action = "host.add"
	hostChange audit.Action = "host.change"
	hostRemove audit.Action = "host.remove"
)

var errHostsRaced = refuse(Conflict, "The account's hosts changed meanwhile. Try again.")

// AddHost stores a host, and checks it.
func (s *Service) AddHost(ctx context.Context, actor Actor, account string, entry inventory.Entry) (HostInfo, error) {
	if err := s.manageHosts(actor, hostAdd, account, ""); err != nil {
		return HostInfo{}, err
	}
	drafts, err := s.prepareHosts(account, []inventory.Entry{entry}, inventory.Entry{})
	if err != nil {
		return HostInfo{}, err
	}
	if err := s.createHosts(actor, account, drafts); err != nil {
		return HostInfo{}, err
	}
	return s.checkNow(ctx, actor, hostID{account, drafts[0].Host.Name})
}

func (s *Service) prepareHosts(account string, entries []inventory.Entry, defaults inventory.Entry) ([]inventory.Draft, error) {
	existing, err := s.store.Hosts(account)
	if err != nil {
		return nil, err
	}
	drafts, problems := inventory.Prepare(entries, defaults, existing)
	return drafts, problems.Err()
}

func newHosts(drafts []inventory.Draft) []store.NewHost {
	hosts := make([]store.NewHost, len(drafts))
	for i := range drafts {
		drafts[i].Host.AddedAt = now()
		hosts[i] = store.NewHost{Host: &drafts[i].Host, Secret: drafts[i].Secret}
	}
	return hosts
}

func (s *Service) createHosts(actor Actor, account string, drafts []inventory.Draft) error {
	if err := s.store.CreateHosts(account, newHosts(drafts)...); err != nil {
		return missing(racedHosts(err), "cloud account", account)
	}
	for _, draft := range drafts {
		detail := strings.Join(describeSettings(&draft.Host), ", ")
		s.record(actor, audit.Entry{Action: hostAdd, Target: hostTarget(account, draft.Host.Name), Detail: detail})
	}
	return nil
}

// racedHosts words what the store refuses of hosts that had fitted a moment before.
func racedHosts(err error) error {
	if errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrBastion) || errors.Is(err, store.ErrTooManyHosts) {
		return errHostsRaced
	}
	return err
}

// describeSettings is for the audit trail.
func describeSettings(h *inventory.Host) []string {
	lines := []string{"address: " + h.User + "@" + h.Endpoint(), "signIn: " + string(h.SignIn)}
	if len(h.Private) > 0 {
		lines = append(lines, fmt.Sprint("private: ", h.Private))
	}
	if h.Bastion != "" {
		lines = append(lines, "bastion: "+h.Bastion)
	}
	if h.BastionOnly {
		lines = append(lines, "bastionOnly: true")
	}
	if fingerprint := h.TrustedFingerprint(); fingerprint != "" {
		lines = append(lines, "hostKey: "+fingerprint)
	}
	return lines
}

// ChangeHost replaces a host's settings, and checks it. Without new credentials or a new host key, the old ones stay.
func (s *Service) ChangeHost(ctx context.Context, actor Actor, account, name string, entry inventory.Entry) (HostInfo, error) {
	if err := s.manageHosts(actor, hostChange, account, name); err != nil {
		return HostInfo{}, err
	}
	deed, err := s.reviseHost(account, name, entry)
	if err != nil {
		return HostInfo{}, missing(err, "host", name)
	}
	s.record(actor, deed)
	if err := s.checkBehind(hostID{account, name}); err != nil {
		return HostInfo{}, err
	}
	return s.checkNow(ctx, actor, hostID{account, name})
}

func (s *Service) reviseHost(account, name string, entry inventory.Entry) (audit.Entry, error) {
	current, hostErr := s.store.Host(account, name)
	secret, secretErr := s.store.HostSecret(account, name)
	others, othersErr := s.store.Hosts(account)
	if err := errors.Join(hostErr, secretErr, othersErr); err != nil {
		return audit.Entry{}, err
	}
	draft, problems := inventory.Revise(*current, *secret, entry, others)
	if given := strings.TrimSpace(entry.Name); given != "" && !strings.EqualFold(given, name) {
		problems.Addf("name", "A host keeps its name, since specs go by it. Remove it, and add it again.")
	}
	if len(problems) > 0 {
		return audit.Entry{}, problems
	}
	describe := func(h *inventory.Host) []byte { return []byte(strings.Join(describeSettings(h), "\n")) }
	deed := audit.Entry{Action: hostChange, Target: hostTarget(account, name), Diff: audit.Diff(describe(current), describe(&draft.Host))}
	var newSecret *remote.Secret
	if draft.Secret != *secret {
		newSecret, deed.Detail = &draft.Secret, "gave it new credentials"
	}
	_, err := s.store.UpdateHost(account, name, newSecret, func(h *inventory.Host) error {
		if h.Revision != current.Revision || (h.Lease == nil) != (current.Lease == nil) {
			return errHostsRaced
		}
		draft.Host.Lease, draft.Host.Unclean = h.Lease, h.Unclean
		*h = draft.Host
		return nil
	})
	return deed, racedHosts(err)
}

// RemoveHost takes a host off the list, and changes nothing on it.
func (s *Service) RemoveHost(ctx context.Context, actor Actor, account, name string) error {
	host, err := s.managedHost(ctx, actor, hostRemove, account, name)
	if err != nil {
		return err
	}
	if err := s.store.DeleteHost(account, name); errors.Is(err, store.ErrInUse) {
		return s.whyHostStays(host)
	} else if err != nil {
		return missing(err, "host", name)
	}
	detail := host.User + "@" + host.Endpoint()
	if host.Unclean != nil {
		detail += ", which was not cleaned"
	}
	s.record(actor, audit.Entry{Action: hostRemove, Target: hostTarget(account, name), Detail: detail})
	s.hostsChanged(ctx, account)
	return nil
}

func (s *Service) whyHostStays(host HostInfo) error {
	all, err := s.store.Hosts(host.Account)
	switch behind := slices.DeleteFunc(all, func(h *inventory.Host) bool { return h.Bastion != host.Name }); {
	case err != nil:
		return err
	case len(behind) > 0:
		return refuse(Conflict, "%s is the bastion of %s, such as %s. Change or remove those first.", host.Name, cluster.Count(len(behind), "host"), behind[0].Name)
	}
	return refuse(Conflict, "%s belongs to %s. Take it out of that cluster first.", host.Name, cmp.Or(host.Cluster, "a cluster"))
}
