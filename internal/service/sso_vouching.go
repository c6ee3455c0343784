package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	// vouchInterval is the longest that someone keeps access after the provider has dropped them.
	vouchInterval   = 5 * time.Minute
	vouchingAtOnce  = 4
	lapseCheckEvery = 15 * time.Second
)

// keepVouching asks the provider about everyone at the start, after a change of the settings, and at intervals.
func (s *Service) keepVouching(ctx context.Context) {
	changed, cancel := s.broker.Subscribe(ssoTopic)
	defer cancel()
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() { s.watchLapses(ctx, now()) })
	for ctx.Err() == nil {
		pause := vouchInterval
		settings, err := s.store.SSO()
		if settings != nil {
			pause, err = min(pause, settings.VouchFor/4), s.renewVouching(ctx, settings)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot ask the identity provider about everyone", "error", cut(err.Error(), maxAuditText))
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
}

// watchLapses has open streams checked at the moment when someone's time runs out.
func (s *Service) watchLapses(ctx context.Context, checked time.Time) {
	for ctx.Err() == nil {
		present := now()
		pause := lapseCheckEvery
		everyone, _ := s.store.Users() // Each request checks for itself, and reports a store that fails.
		for _, user := range everyone {
			switch {
			case user.SSO == nil || user.SSO.Lapsed(checked):
			case user.SSO.Lapsed(present):
				s.accessChanged()
				s.record(itself, audit.Entry{Action: "sso.lapse", Target: user.Email, Detail: "The identity provider has not vouched for them in time."})
			default:
				pause = min(pause, user.SSO.VouchedUntil.Sub(present))
			}
		}
		checked = present
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (s *Service) renewVouching(ctx context.Context, settings *idp.Settings) error {
	everyone, err := s.store.Users()
	if err := errors.Join(err, s.store.DropStraySSOGrants()); err != nil {
		return err
	}
	client, err := idp.Discover(ctx, settings)
	if err != nil {
		return err
	}
	var asking errgroup.Group
	asking.SetLimit(vouchingAtOnce)
	for _, user := range everyone {
		if knownTo(settings, user) && !user.Disabled {
			asking.Go(func() error { return s.renewOne(ctx, settings, client, user) })
		}
	}
	return asking.Wait()
}

func (s *Service) renewOne(ctx context.Context, askedUnder *idp.Settings, client *idp.Client, user *auth.User) error {
	asked, err := s.store.SSOGrant(user.ID)
	if err != nil || asked.RefreshToken == "" || ctx.Err() != nil {
		return err
	}
	if err := s.store.Room(); err != nil {
		return err
	}
	// Giving up halfway would lose the next refresh token, for which this one is spent.
	word, answer := client.Refresh(context.WithoutCancel(ctx), user.SSO.Subject, asked.RefreshToken)

	s.sso.changes.Lock()
	defer s.sso.changes.Unlock()
	settings, settingsErr := s.store.SSO()
	grant, grantErr := s.store.SSOGrant(user.ID)
	user, err = s.store.User(user.ID)
	switch err := errors.Join(err, settingsErr, grantErr); {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !knownTo(settings, user) || grant.RefreshToken != asked.RefreshToken:
		return nil // The answer has been overtaken, by a sign-in or by another provider.
	case errors.Is(answer, idp.ErrRefused):
		return s.lapse(user, verdict{grant: idp.Grant{Groups: grant.Groups}, refused: true, objection: "The identity provider no longer vouches for them."})
	case answer != nil && word.RefreshToken == "":
		return answer
	case answer != nil || askedUnder.GroupsClaim != settings.GroupsClaim:
		grant.RefreshToken = word.RefreshToken
		_, _, err := s.store.UpdateSSOUser(user.ID, grant, func(*auth.User) {})
		return errors.Join(answer, err)
	}
	v, err := s.judge(settings, word)
	if err != nil {
		return err
	}
	return s.heed(user.ID, v)
}
