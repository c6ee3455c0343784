package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
)

// ssoTopic is no cluster's name, since it has a space.
const ssoTopic = "sso changed"

var errNoSSO = refuse(NotFound, "Single sign-on is not set up.")

type ssoState struct {
	// changes orders changes to the settings with what the provider's word does to people.
	changes sync.Mutex
	flows   ssoFlows
}

// SignInWays says how people can sign in. Anyone may know it.
type SignInWays struct {
	Password, SSO bool
}

// SignInWays is what the sign-in page offers. Passwords come back by themselves
// once no admin is left who signs in through the provider.
func (s *Service) SignInWays(context.Context) (SignInWays, error) {
	if err := s.requireUnsuspended(); err != nil {
		return SignInWays{}, err
	}
	settings, err := s.ssoInEffect()
	if err != nil || settings == nil || !settings.PasswordsOff {
		return SignInWays{Password: err == nil, SSO: settings != nil}, err
	}
	everyone, err := s.store.Users()
	return SignInWays{SSO: true, Password: err == nil && !slices.ContainsFunc(everyone, func(u *auth.User) bool {
		return u.Admin && !u.Disabled && knownTo(settings, u)
	})}, err
}

// PasswordSignIn reports whether signing in with a password is switched on.
func (s *Service) PasswordSignIn(ctx context.Context) (bool, error) {
	ways, err := s.SignInWays(ctx)
	return ways.Password, err
}

func knownTo(settings *idp.Settings, user *auth.User) bool {
	return settings != nil && user.SSO != nil && user.SSO.Issuer == settings.Issuer
}

// SSOSettings returns the settings without the client's secret, or nil if there are none.
func (s *Service) SSOSettings(_ context.Context, actor Actor) (*idp.Settings, error) {
	if err := s.requireAdmin(actor, "sso.read", ""); err != nil {
		return nil, err
	}
	settings, err := s.ssoInEffect()
	return withoutClientSecret(settings), err
}

func withoutClientSecret(settings *idp.Settings) *idp.Settings {
	if settings == nil {
		return nil
	}
	shown := *settings
	shown.ClientSecret = ""
	return &shown
}

// SetSSO checks and stores the settings, and applies the mappings to everyone at once.
func (s *Service) SetSSO(ctx context.Context, actor Actor, request SSORequest) (*idp.Settings, error) {
	if err := s.requireAdmin(actor, "sso.update", ""); err != nil {
		return nil, err
	}
	settings, ps := readSSORequest(request, s.publicURL)
	ps = append(ps, s.checkMappings(settings.Mappings)...)
	if usableIssuer(settings.Issuer) {
		if client, err := idp.Discover(ctx, settings); err != nil {
			ps.Addf("issuer", "No OpenID provider answers as this issuer: %s", cut(err.Error(), 300))
		} else if len(settings.Scopes) == 0 {
			settings.Scopes = client.UsualScopes()
		}
	}

	s.sso.changes.Lock()
	defer s.sso.changes.Unlock()
	old, err := s.ssoInEffect()
	if err != nil {
		return nil, err
	}
	if old != nil && old.Issuer == settings.Issuer {
		settings.ClientSecret = cmp.Or(settings.ClientSecret, old.ClientSecret)
	}
	if settings.ClientSecret == "" {
		ps.Addf("clientSecret", "Give the secret that this provider made for the client.")
	}
	if settings.Proven = settings.SameClient(old) && old.Proven; settings.PasswordsOff && !settings.Proven {
		ps.Addf("passwordSignIn", "Keep passwords on until an admin has signed in with this issuer, client and public URL.")
	}
	if len(ps) > 0 {
		return nil, ps
	}
	return withoutClientSecret(settings), s.replaceSSO(actor, "sso.update", old, settings)
}

// RemoveSSO switches single sign-on off. The credentials of those who used it lapse.
func (s *Service) RemoveSSO(_ context.Context, actor Actor) error {
	if err := s.requireAdmin(actor, "sso.remove", ""); err != nil {
		return err
	}
	s.sso.changes.Lock()
	defer s.sso.changes.Unlock()
	old, err := s.ssoInEffect()
	if old == nil {
		return cmp.Or(err, errNoSSO)
	}
	return s.replaceSSO(actor, "sso.remove", old, nil)
}

func (s *Service) replaceSSO(actor Actor, action audit.Action, old, settings *idp.Settings) error {
	everyone, err := s.store.Users()
	if err != nil {
		return err
	}
	deed := audit.Entry{Action: action, Target: cmp.Or(settings, old).Issuer}
	if s.locksOutAdmins(old, settings, everyone) {
		deed.Refused, deed.Detail = true, "This change could leave no admin able to sign in. Keep an admin's issuer, domain, groups claim and group, or first invite an admin who has a password."
		s.record(actor, deed)
		return &Error{Kind: Conflict, Message: deed.Detail}
	}
	if err := s.store.SetSSO(settings); err != nil {
		return err
	}
	deed.Diff = audit.Diff(describeSSO(old), describeSSO(settings))
	if old != nil && settings != nil && old.ClientSecret != settings.ClientSecret {
		deed.Detail = "The client's secret was replaced."
	}
	s.record(actor, deed)
	for _, user := range everyone {
		if user.SSO != nil {
			err = errors.Join(err, s.reconsider(settings, user))
		}
	}
	if settings != nil && settings.PasswordsOff && (old == nil || !old.PasswordsOff) {
		err = errors.Join(err, s.store.DeletePasswordSessions())
		s.accessChanged()
	}
	s.broker.Publish(ssoTopic)
	return err
}

func (s *Service) locksOutAdmins(old, settings *idp.Settings, everyone []*auth.User) bool {
	// The groups that are known say nothing of what another claim holds.
	groupsKnown := old != nil && settings != nil && old.GroupsClaim == settings.GroupsClaim
	return slices.ContainsFunc(everyone, func(u *auth.User) bool { return s.adminUnder(old, u) }) &&
		!slices.ContainsFunc(everyone, func(u *auth.User) bool { return (u.SSO == nil || groupsKnown) && s.adminUnder(settings, u) })
}

// adminUnder reports whether someone could sign in as an admin under the settings, by their last known groups.
func (s *Service) adminUnder(settings *idp.Settings, user *auth.User) bool {
	switch {
	case user.Disabled:
		return false
	case user.SSO == nil:
		return user.Admin && user.PasswordHash != "" && (settings == nil || !settings.PasswordsOff)
	case !knownTo(settings, user) || !settings.Allows(user.Email):
		return false
	}
	grant, err := s.store.SSOGrant(user.ID)
	admin, _ := settings.Rights(grant.Groups)
	return admin && err == nil
}

func describeSSO(settings *idp.Settings) []byte {
	if settings == nil {
		return nil
	}
	text := fmt.Appendf(nil, "issuer: %s\nclientID: %s\npublicURL: %s\ndomains: %s\nscopes: %s\ngroupsClaim: %s\nvouchFor: %s\npasswordSignIn: %t\n",
		settings.Issuer, settings.ClientID, settings.PublicURL, settings.Domains, settings.Scopes, settings.GroupsClaim, settings.VouchFor, !settings.PasswordsOff)
	for _, m := range settings.Mappings {
		gives := "admin"
		if !m.Admin {
			gives = fmt.Sprintf("%s of %s", m.Role, m.Team)
		}
		text = fmt.Appendf(text, "group %q: %s\n", m.Group, gives)
	}
	return text
}
