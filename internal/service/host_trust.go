package service

import (
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
)

const hostTrust audit.Action = "host.trust"

// ConfirmedKey is a fingerprint that a person has compared with the host's own.
type ConfirmedKey struct{ Host, Fingerprint string }

// TrustHost trusts the key that a host has presented, if it has that fingerprint, and checks the host.
func (s *Service) TrustHost(ctx context.Context, actor Actor, account, name, fingerprint string) (HostInfo, error) {
	if err := s.manageHosts(actor, hostTrust, account, name); err != nil {
		return HostInfo{}, err
	}
	if err := s.trust(actor, hostID{account, name}, fingerprint); err != nil {
		return HostInfo{}, err
	}
	return s.checkNow(ctx, actor, hostID{account, name})
}

// TrustHosts trusts each of the keys that it can, and does not wait for the checks.
func (s *Service) TrustHosts(_ context.Context, actor Actor, account string, keys []ConfirmedKey) error {
	if err := s.manageHosts(actor, hostTrust, account, ""); err != nil {
		return err
	}
	if len(keys) == 0 {
		return problem("", "Choose the hosts whose fingerprints you have compared.")
	}
	var problems cluster.Problems
	for _, key := range keys {
		id := hostID{account, key.Host}
		err := s.trust(actor, id, key.Fingerprint)
		switch wrong, ok := errors.AsType[cluster.Problems](err); {
		case ok:
			problems.Addf("", "%s", wrong[0].Message)
		case err != nil:
			return err
		default:
			s.checkSoon(id)
		}
	}
	return problems.Err()
}

// trust takes the fingerprint of a key that is trusted already for a request that has been repeated.
func (s *Service) trust(actor Actor, id hostID, fingerprint string) error {
	before, hostErr := s.store.Host(id.account, id.name)
	keeper, keeperErr := s.keeperOf(id.account)
	if err := errors.Join(hostErr, keeperErr); err != nil {
		return missing(err, "host", id.name)
	}
	if before.HostKey != "" && before.Presented == "" && before.TrustedFingerprint() == strings.TrimSpace(fingerprint) {
		return nil
	}
	deed := audit.Entry{Action: hostTrust, Target: hostTarget(id.account, id.name)}
	trusted, err := keeper.Confirm(id.name, fingerprint)
	if errors.Is(err, hosts.ErrNotPresented) {
		deed.Refused, deed.Detail = true, "The host has not presented a key with the fingerprint that was given."
		s.record(actor, deed)
		return problem("fingerprint", "%s has not presented a key with that fingerprint. Check it again, and compare what it presents now.", id.name)
	} else if err != nil {
		return missing(err, "host", id.name)
	}
	if deed.Detail = trusted.TrustedFingerprint(); before.TrustedFingerprint() != "" {
		deed.Detail += " in place of " + before.TrustedFingerprint()
	}
	s.record(actor, deed)
	return s.checkBehind(id)
}
