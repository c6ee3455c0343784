package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/store"
)

// SSOStart sends a browser to the provider.
type SSOStart struct {
	URL string
	// Browser is a secret that the browser must keep, and bring back before Expires.
	Browser string
	Expires time.Time
	HTTPS   bool
}

// SSOReturn is what a browser brings back from the provider.
type SSOReturn struct {
	State, Code, Error string
	Browser            string
	// Actor is whoever is signed in in that browser already, if anyone.
	Actor Actor
	From  string
}

// SSOSession is a sign-in through the provider.
type SSOSession struct {
	Session
	// Next is what the sign-in was begun with.
	Next  string
	HTTPS bool
}

// BeginSSO starts a sign-in through the provider.
func (s *Service) BeginSSO(ctx context.Context, next, from string) (SSOStart, error) {
	if len(next) > maxNextLength {
		next = ""
	}
	return s.beginSSO(ctx, ssoFlow{next: next}, from)
}

// ConnectSSO starts a sign-in that ties the actor's account to who they are at the provider.
func (s *Service) ConnectSSO(ctx context.Context, actor Actor, next string) (SSOStart, error) {
	if actor.Holder.UserID == "" || actor.Holder.TokenID != "" {
		return SSOStart{}, s.deny(actor, audit.Entry{Action: "sso.connect"}, "Only a person in a browser can connect their account.")
	}
	return s.beginSSO(ctx, ssoFlow{next: next, connecting: actor.ID}, actor.From)
}

// OwnIdentity is who the actor is to the provider, or nil if their account is not connected.
func (s *Service) OwnIdentity(_ context.Context, actor Actor) (*auth.Identity, error) {
	user, err := s.store.User(actor.Holder.UserID)
	if err != nil {
		return nil, unknownCredential(err)
	}
	return user.SSO, nil
}

func (s *Service) beginSSO(ctx context.Context, flow ssoFlow, from string) (start SSOStart, err error) {
	if err := s.requireUnsuspended(); err != nil {
		return SSOStart{}, err
	}
	if flow.settings, err = s.ssoInEffect(); flow.settings == nil {
		return SSOStart{}, cmp.Or(err, errNoSSO)
	}
	if err := s.sso.flows.throttle(from); err != nil {
		return SSOStart{}, err
	}
	if flow.client, err = idp.Discover(ctx, flow.settings); err != nil {
		s.log.WarnContext(ctx, "the identity provider does not answer", "error", cut(err.Error(), maxAuditText))
		return SSOStart{}, refuse(Unavailable, "The identity provider does not answer. Try again later.")
	}
	start = SSOStart{Browser: auth.NewToken(), Expires: now().Add(ssoFlowLifetime), HTTPS: flow.settings.HTTPS()}
	flow.challenge, flow.browser, flow.expires = idp.NewChallenge(), auth.HashToken(start.Browser), start.Expires
	start.URL = flow.client.SignInURL(flow.challenge)
	return start, s.sso.flows.add(flow)
}

// FinishSSO signs in whom the provider vouches for.
func (s *Service) FinishSSO(ctx context.Context, back SSOReturn) (SSOSession, error) {
	if err := s.requireUnsuspended(); err != nil {
		return SSOSession{}, err
	}
	if err := s.sso.flows.throttle(back.From); err != nil {
		return SSOSession{}, err
	}
	flow, word, err := s.hear(ctx, back)
	var user *auth.User
	if err == nil {
		user, err = s.admitSSO(flow, word)
	}
	if kindOf(err) != 0 {
		visitor := asUser(ctx, &auth.User{}, back.From)
		if word.EmailVerified { // Anyone could claim an address that is not.
			visitor.Name = tidyEmail(word.Email)
		}
		s.record(visitor, audit.Entry{Action: "session.sign-in", Refused: true, Detail: "Single sign-on: " + err.Error()})
	}
	if err != nil {
		return SSOSession{}, err
	}
	if flow.connecting != "" {
		s.record(back.Actor, audit.Entry{Action: "sso.connect", Target: user.Email, Detail: "Connected to " + flow.settings.Issuer + "."})
	}
	session, err := s.signInAs(ctx, user, back.From, "Through the identity provider.")
	return SSOSession{Session: session, Next: flow.next, HTTPS: flow.settings.HTTPS()}, err
}

func (s *Service) hear(ctx context.Context, back SSOReturn) (ssoFlow, idp.Word, error) {
	flow, found := s.sso.flows.take(back.State, back.Browser)
	switch {
	case !found || flow.connecting != "" && flow.connecting != back.Actor.ID:
		return flow, idp.Word{}, refuse(Unauthenticated, "This sign-in is used up or too old, or began in another browser or at another address. Start again.")
	case back.Error != "":
		return flow, idp.Word{}, refuse(Unauthenticated, "The identity provider did not sign you in: %s.", cluster.Quote(back.Error))
	}
	word, err := flow.client.Exchange(ctx, back.Code, flow.challenge)
	if err != nil {
		s.log.WarnContext(ctx, "single sign-on failed", "from", back.From, "error", cut(err.Error(), maxAuditText))
		return flow, idp.Word{}, refuse(Unauthenticated, "The identity provider's answer could not be confirmed. Start again. The reason is in k3yard's log.")
	}
	return flow, word, nil
}

// admitSSO finds or creates the person, and gives them the rights of their groups.
func (s *Service) admitSSO(flow ssoFlow, word idp.Word) (*auth.User, error) {
	s.sso.changes.Lock()
	defer s.sso.changes.Unlock()
	settings, settingsErr := s.ssoInEffect()
	everyone, usersErr := s.store.Users()
	if err := errors.Join(settingsErr, usersErr); err != nil {
		return nil, err
	}
	if !flow.settings.SameClient(settings) {
		return nil, refuse(Unauthenticated, "The settings of single sign-on have changed. Start again.")
	}
	v, err := s.judge(settings, word)
	if err != nil {
		return nil, err
	}
	user := findUser(everyone, func(u *auth.User) bool { return knownTo(settings, u) && u.SSO.Subject == word.Subject })
	switch {
	case user != nil && flow.connecting != "" && flow.connecting != user.ID:
		return nil, refuse(Conflict, "That identity belongs to another account here.")
	case user == nil && v.objection != "":
		return nil, refuse(Forbidden, "%s", v.objection)
	case user == nil:
		if user, err = s.accountFor(settings, v, flow.connecting, everyone); err != nil {
			return nil, err
		}
	}
	if user.Disabled {
		return nil, refuse(Forbidden, "This account is disabled. Ask an admin.")
	}
	if err := s.heed(user.ID, v); err != nil {
		return nil, err
	}
	if v.objection != "" {
		return nil, refuse(Forbidden, "%s", v.objection)
	}
	if v.admin && !settings.Proven {
		settings.Proven = true
		if err := s.store.SetSSO(settings); err != nil {
			return nil, err
		}
	}
	return s.store.User(user.ID)
}

// accountFor chooses the account of an identity that is new here. An address alone never opens an account
// that has a password: whoever holds that, or a token of it, would gain what the groups give.
func (s *Service) accountFor(settings *idp.Settings, v verdict, connecting string, everyone []*auth.User) (*auth.User, error) {
	user := findUser(everyone, func(u *auth.User) bool { return u.Email == v.email })
	switch {
	case connecting != "" && (user == nil || user.ID != connecting):
		return nil, refuse(Forbidden, "The provider knows you as %s, which is not this account's address.", v.email)
	case user == nil && len(everyone) == 0 && !v.admin:
		return nil, refuse(Forbidden, "An admin must be the first to sign in.")
	case user == nil:
		return s.createSSOUser(v)
	case knownTo(settings, user):
		return nil, refuse(Conflict, "The account %s belongs to someone else at the provider. An admin can remove it.", v.email)
	case user.SSO == nil && connecting == "":
		return nil, refuse(Conflict, "There is an account %s already. Sign in with its password, and connect it under Your profile, Single sign-on.", v.email)
	case user.Admin && !v.admin && !slices.ContainsFunc(everyone, func(u *auth.User) bool { return u != user && s.adminUnder(settings, u) }):
		return nil, refuse(Conflict, "You are the last admin, and none of your groups gives admin rights. Map one of them first.")
	}
	return user, nil
}

func (s *Service) createSSOUser(v verdict) (*auth.User, error) {
	// The person counts as lapsed until the verdict is heeded.
	identity := &auth.Identity{Issuer: v.identity.Issuer, Subject: v.identity.Subject}
	user := &auth.User{ID: cluster.RandomName(cluster.IDLength), Email: v.email, SSO: identity, CreatedAt: now()}
	if err := s.store.CreateUser(user); errors.Is(err, store.ErrExists) {
		return nil, refuse(Conflict, "There is an account %s already.", v.email)
	} else if err != nil {
		return nil, fmt.Errorf("create a user: %w", err)
	}
	return user, nil
}

func findUser(everyone []*auth.User, match func(*auth.User) bool) *auth.User {
	if i := slices.IndexFunc(everyone, match); i >= 0 {
		return everyone[i]
	}
	return nil
}
