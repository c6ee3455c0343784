package service

import (
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/team"
)

// verdict is what the provider's word on a person means under the settings.
type verdict struct {
	identity auth.Identity
	grant    idp.Grant
	// email is empty unless it is verified and allowed. Only then do admin and roles count.
	email string
	admin bool
	roles team.Memberships
	// objection is why the person may not come in.
	objection string
	// refused means that the person was turned away, and not just that nobody vouches for them.
	refused bool
}

func (s *Service) judge(settings *idp.Settings, word idp.Word) (verdict, error) {
	v := verdict{identity: auth.Identity{Issuer: settings.Issuer, Subject: word.Subject}, grant: word.Grant}
	email := tidyEmail(word.Email)
	switch address, err := mail.ParseAddress(email); {
	case err != nil || address.Address != email || len(email) > maxEmailLength:
		v.objection = "The identity provider gave no usable email address."
	case !word.EmailVerified:
		v.objection = "The identity provider has not verified the address " + email + "."
	case !settings.Allows(email):
		v.objection = "The domain of " + email + " is not allowed here."
	}
	if v.refused = v.objection != ""; v.refused {
		return v, nil
	}
	teams, err := s.store.Teams()
	v.email = email
	v.admin, v.roles = settings.Rights(word.Groups)
	maps.DeleteFunc(v.roles, func(name string, _ team.Role) bool {
		return !slices.ContainsFunc(teams, func(t *team.Team) bool { return t.Name == name })
	})
	if !v.admin && len(v.roles) == 0 {
		v.objection = "None of the groups of " + email + " gives access here. Ask an admin."
	} else {
		v.identity.VouchedUntil = now().Add(settings.VouchFor)
	}
	return v, err
}

// heed makes a verdict a person's standing. The caller holds sso.changes.
func (s *Service) heed(userID string, v verdict) error {
	before, after, err := s.store.UpdateSSOUser(userID, v.grant, func(user *auth.User) {
		user.SSO, user.PasswordHash = &v.identity, ""
		if v.email != "" {
			user.Email, user.Admin, user.Roles = v.email, v.admin, v.roles
		}
	})
	if err != nil {
		return err
	}
	wasActive, active := before.Active(now()), after.Active(now())
	changes := rightsChanges(before, after)
	if wasActive && !active {
		changes = append(changes, audit.Entry{Action: "sso.lapse", Detail: v.objection})
	}
	if wasActive != active || len(changes) > 0 {
		s.accessChanged()
	}
	for _, change := range changes {
		change.Target = after.Email
		s.record(itself, change)
	}
	if v.refused {
		return s.dropKeys(itself, after, func(string) bool { return true })
	}
	return s.followLosses(before, after)
}

// followLosses does what follows when an owner removes or demotes someone by hand.
func (s *Service) followLosses(before, after *auth.User) (err error) {
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(before.Roles)), func(name string) bool { return after.Roles[name].Valid() })
	if before.Admin && after.FormerAdminOnly() {
		teams, err := s.store.Teams()
		if err != nil {
			return err
		}
		left = nil // An admin is in every team.
		for _, t := range teams {
			left = append(left, t.Name)
		}
	}
	if len(left) > 0 {
		_, err = s.depart(itself, after, left)
	}
	if before.Admin == after.Admin && maps.Equal(before.Roles, after.Roles) {
		return err
	}
	return errors.Join(err, s.dropKeys(itself, after, func(name string) bool { return before.Owns(name) && !after.Owns(name) }))
}

func rightsChanges(before, after *auth.User) []audit.Entry {
	var changes []audit.Entry
	note := func(teamName, format string, args ...any) {
		changes = append(changes, audit.Entry{Action: "sso.rights", Team: teamName, Detail: fmt.Sprintf(format, args...)})
	}
	if before.Email != after.Email {
		note("", "Their address was %s.", before.Email)
	}
	if after.Admin && !before.Admin {
		note("", "Their groups make them an admin.")
	} else if before.Admin && !after.Admin {
		note("", "Their groups no longer make them an admin.")
	}
	for _, name := range slices.Sorted(maps.Keys(after.Roles)) {
		if after.Roles[name] != before.Roles[name] {
			note(name, "Their groups give them the role %s.", after.Roles[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.Roles)) {
		if !after.Roles[name].Valid() {
			note(name, "Their groups no longer give them a role.")
		}
	}
	return changes
}

// reconsider applies new settings, or none, to what the provider last said. That vouches for nobody any longer than before.
func (s *Service) reconsider(settings *idp.Settings, user *auth.User) error {
	if !knownTo(settings, user) {
		return s.lapse(user, verdict{objection: "Their identity provider is no longer used."})
	}
	grant, grantErr := s.store.SSOGrant(user.ID)
	v, judgeErr := s.judge(settings, idp.Word{Subject: user.SSO.Subject, Email: user.Email, EmailVerified: true, Grant: grant})
	if err := errors.Join(grantErr, judgeErr); err != nil {
		return err
	}
	if user.SSO.VouchedUntil.Before(v.identity.VouchedUntil) {
		v.identity.VouchedUntil = user.SSO.VouchedUntil
	}
	return s.heed(user.ID, v)
}

// lapse ends a person's credentials until they sign in again. They keep their roles and clusters.
func (s *Service) lapse(user *auth.User, v verdict) error {
	v.identity = auth.Identity{Issuer: user.SSO.Issuer, Subject: user.SSO.Subject}
	return s.heed(user.ID, v)
}
