package service

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	hostCheck audit.Action = "host.check"
	hostClean audit.Action = "host.clean"

	checksAtOnce = 6
	cleanTimeout = 10 * time.Minute
)

// hostKeeper is the part of a provider that looks after its inventory.
type hostKeeper interface {
	Check(ctx context.Context, name string) (*inventory.Host, error)
	Confirm(name, fingerprint string) (*inventory.Host, error)
	Clean(ctx context.Context, name string) (*inventory.Host, error)
}

func (s *Service) keeperOf(account string) (hostKeeper, error) {
	project, err := s.engine.Project(account)
	if err != nil {
		return nil, err
	}
	keeper, ok := project.Provider().(hostKeeper)
	if !ok {
		return nil, store.ErrNotFound
	}
	return keeper, nil
}

// CheckHost runs a host's checks. What is wrong with the host is in its report.
func (s *Service) CheckHost(ctx context.Context, actor Actor, account, name string) (HostInfo, error) {
	if _, err := s.managedHost(ctx, actor, hostCheck, account, name); err != nil {
		return HostInfo{}, err
	}
	s.record(actor, audit.Entry{Action: hostCheck, Target: hostTarget(account, name)})
	return s.checkNow(ctx, actor, hostID{account, name})
}

// CheckHosts has all of an account's hosts checked, and does not wait for that.
func (s *Service) CheckHosts(_ context.Context, actor Actor, account string) error {
	if err := s.manageHosts(actor, hostCheck, account, ""); err != nil {
		return err
	}
	s.record(actor, audit.Entry{Action: hostCheck, Target: account, Detail: "every host"})
	return s.checkThose(account, func(*inventory.Host) bool { return true })
}

// checkNow leaves the check to the background if the caller goes away.
func (s *Service) checkNow(ctx context.Context, actor Actor, id hostID) (HostInfo, error) {
	s.checks.begin(id)
	err := s.checkBegun(ctx, id)
	switch {
	case ctx.Err() != nil:
		s.checkSoon(id)
		return HostInfo{}, ctx.Err()
	case errors.Is(err, hosts.ErrEdited):
		return HostInfo{}, errHostsRaced
	case err != nil:
		return HostInfo{}, missing(err, "host", id.name)
	}
	return s.Host(ctx, actor, id.account, id.name)
}

func (s *Service) checkBegun(ctx context.Context, id hostID) error {
	return s.workOn(ctx, id, func(keeper hostKeeper) error {
		_, err := keeper.Check(ctx, id.name)
		return err
	})
}

// workOn shows a host as busy, from when its work has begun in the queue until that is done.
func (s *Service) workOn(ctx context.Context, id hostID, work func(hostKeeper) error) error {
	s.broker.Publish(hostsTopic)
	defer s.hostsChanged(ctx, id.account)
	defer s.checks.end(id)
	keeper, err := s.keeperOf(id.account)
	if err != nil {
		return err
	}
	return work(keeper)
}

func (s *Service) checkSoon(id hostID) {
	s.checks.add(id)
	s.broker.Publish(hostsTopic)
}

func (s *Service) checkThose(account string, due func(*inventory.Host) bool) error {
	all, err := s.store.Hosts(account)
	for _, h := range all {
		if due(h) {
			s.checkSoon(hostID{account, h.Name})
		}
	}
	return err
}

// checkBehind follows a change to the way through a bastion.
func (s *Service) checkBehind(bastion hostID) error {
	return s.checkThose(bastion.account, func(h *inventory.Host) bool { return h.Bastion == bastion.name })
}

// keepChecking works off the queue, into which it first puts the hosts that a restart has left unchecked.
func (s *Service) keepChecking(ctx context.Context) {
	accounts, err := s.store.Accounts()
	for _, account := range accounts {
		err = errors.Join(err, s.checkThose(account.Name, func(h *inventory.Host) bool { return h.Report.At.IsZero() }))
	}
	if err != nil {
		s.log.Error("cannot read the hosts", "error", err)
	}
	var workers sync.WaitGroup
	for range checksAtOnce {
		workers.Go(func() {
			for id := range s.checks.due(ctx) {
				if err := s.checkBegun(ctx, id); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotFound) {
					s.log.Error("cannot check a host", "account", id.account, "host", id.name, "error", err)
				}
			}
		})
	}
	workers.Wait()
}

// CleanHost uninstalls k3s from a host that a cluster has forgotten. Its local volumes
// go too, unless the cluster was to keep them.
func (s *Service) CleanHost(ctx context.Context, actor Actor, account, name string) (HostInfo, error) {
	host, err := s.managedHost(ctx, actor, hostClean, account, name)
	if err != nil {
		return HostInfo{}, err
	}
	if err := s.store.Room(); err != nil {
		return HostInfo{}, err
	}
	deed := audit.Entry{Action: hostClean, Target: hostTarget(account, name), Detail: "uninstalled k3s, and deleted the local volumes"}
	if host.Unclean != nil && host.Unclean.KeepVolumes {
		deed.Detail = "uninstalled k3s, and kept the local volumes"
	}
	if host.Unclean != nil && !host.Unclean.Distribution.HasLocalVolumes() {
		deed.Detail = "uninstalled " + host.Unclean.Distribution.Title()
	}
	if err := s.clean(ctx, hostID{account, name}); err != nil {
		deed.Refused, deed.Detail = true, err.Error()
		s.record(actor, deed)
		return HostInfo{}, err
	}
	s.record(actor, deed)
	return s.Host(ctx, actor, account, name)
}

// clean outlasts a caller who goes away, since half an installation is harder to remove than a whole one.
func (s *Service) clean(ctx context.Context, id hostID) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanTimeout)
	defer cancel()
	s.checks.begin(id)
	err := s.workOn(ctx, id, func(keeper hostKeeper) error {
		_, err := keeper.Clean(ctx, id.name)
		return err
	})
	switch stuck, ok := errors.AsType[*cloud.StuckError](err); {
	case ok:
		return refuse(Unavailable, "%s", strings.TrimSpace(stuck.Message+" "+stuck.Advice))
	case errors.Is(err, hosts.ErrNothingToClean):
		return refuse(Conflict, "There is nothing to clean: no cluster has forgotten %s. k3yard removes no other installation.", id.name)
	case errors.Is(err, hosts.ErrEdited):
		return errHostsRaced
	case errors.Is(err, cloud.ErrUnreachable), errors.Is(err, context.DeadlineExceeded):
		return refuse(Unavailable, "%s stopped answering while it was being cleaned. Try again.", id.name)
	}
	return missing(err, "host", id.name)
}
