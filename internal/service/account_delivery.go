package service

import (
	"context"
	"fmt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Delivery says how k3s gets to an account's hosts.
type Delivery struct {
	Mirror string
	Upload bool
}

// SetDelivery holds for each later installation and upgrade in an account of hosts.
func (s *Service) SetDelivery(_ context.Context, actor Actor, name string, delivery Delivery) error {
	const action = "account.delivery"
	if err := s.manageHosts(actor, action, name, ""); err != nil {
		return err
	}
	var problems cluster.Problems
	if checkURL(&problems, "mirror", baseURL(delivery.Mirror)); len(problems) > 0 {
		return problems
	}
	s.accounts.Lock()
	defer s.accounts.Unlock()
	var before []byte
	account, err := s.store.UpdateAccount(name, func(a *cloud.Account) error {
		before = describeDelivery(a)
		a.Mirror, a.Upload = baseURL(delivery.Mirror), delivery.Upload
		return nil
	})
	if err != nil {
		return missing(err, "cloud account", name)
	}
	s.engine.Reopen(name)
	s.record(actor, audit.Entry{Action: action, Target: name, Diff: audit.Diff(before, describeDelivery(account))})
	return nil
}

func describeDelivery(a *cloud.Account) []byte {
	return fmt.Appendf(nil, "mirror: %s\nupload: %t\n", a.Mirror, a.Upload)
}
