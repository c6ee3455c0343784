package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

const recoveryLifetime = time.Hour

var errDeadLink = refuse(NotFound, "This link has been used, revoked or replaced, or it has expired. Ask an admin for another.")

// linkHolds keeps an admin from leaving links behind that outlast their own rights.
func (s *Service) linkHolds(link *auth.Link) bool {
	if !link.Expires.After(now()) {
		return false
	}
	if link.Purpose == auth.Recover {
		return true
	}
	issuer, err := s.resolve(link.Issuer, "")
	return err == nil && issuer.Admin
}

// OpenLink says what a link is for, without using it up. Holding the token is the permission.
func (s *Service) OpenLink(ctx context.Context, token string) (auth.Link, error) {
	if err := s.requireUnsuspended(); err != nil {
		return auth.Link{}, err
	}
	link, err := s.store.Link(auth.HashToken(token))
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && !s.linkHolds(link):
		return auth.Link{}, errDeadLink
	case err != nil:
		return auth.Link{}, err
	case link.Purpose == auth.Recover:
		return *link, nil
	}
	return *link, s.requirePasswords(ctx)
}

// UseLink sets the password that a link is for, and signs its person in.
func (s *Service) UseLink(ctx context.Context, token, password, from string) (Session, error) {
	link, err := s.OpenLink(ctx, token)
	if err == nil {
		err = checkNewPassword(password).Err()
	}
	if err != nil {
		return Session{}, err
	}
	user, entry, err := s.redeem(&link, auth.HashToken(token), auth.HashPassword(password))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Session{}, errDeadLink
	case errors.Is(err, store.ErrExists):
		return Session{}, refuse(Conflict, "%s has an account already. Sign in instead.", link.Email)
	case err != nil:
		return Session{}, err
	}
	s.accessChanged()
	entry.Target = user.Email
	s.record(asUser(ctx, user, from), entry)
	if link.Purpose == auth.Recover {
		return s.signInAs(ctx, user, from, withRecoveryLink)
	}
	return s.signInAs(ctx, user, from, "With a one-time link.")
}

func (s *Service) redeem(link *auth.Link, token auth.TokenHash, passwordHash string) (*auth.User, audit.Entry, error) {
	if link.Purpose == auth.Invite {
		user := &auth.User{ID: cluster.RandomName(cluster.IDLength), Email: link.Email, PasswordHash: passwordHash, Admin: link.Admin, CreatedAt: now()}
		entry := audit.Entry{Action: "invitation.accept", Team: link.Team, Detail: invitedAs(link) + ", invited by " + link.By}
		return user, entry, s.store.AcceptInvitation(token, user)
	}
	entry := audit.Entry{Action: "person.set-password"}
	user, err := s.store.RedeemLink(token, func(user *auth.User) error {
		if link.Purpose == auth.Recover {
			entry.Action, user.Admin, user.Disabled, user.SSO = "person.recover", true, false, nil
		}
		if user.Disabled || user.SSO != nil {
			return errDeadLink
		}
		user.PasswordHash = passwordHash
		return nil
	})
	return user, entry, err
}

// Recover makes a link that lets a locked-out admin back in. It is for whoever
// holds the data folder, and is not reachable from outside. Anyone may be named
// once no admin is active.
func Recover(db *store.Store, email string) (IssuedLink, error) {
	users, err := db.Users()
	if err != nil {
		return IssuedLink{}, err
	}
	i := slices.IndexFunc(users, func(u *auth.User) bool { return u.Email == tidyEmail(email) })
	if i < 0 {
		return IssuedLink{}, fmt.Errorf("nobody has the address %s", cluster.Quote(email))
	}
	user := users[i]
	if j := slices.IndexFunc(users, func(u *auth.User) bool { return u.Admin && u.Active(now()) }); j >= 0 && !user.Admin {
		return IssuedLink{}, fmt.Errorf("%s is not an admin: name one, such as %s", user.Email, users[j].Email)
	}
	if err := db.AppendAudit(audit.Entry{Time: now(), Actor: "k3yard recover", Action: "person.recovery-link", Target: user.Email}); err != nil {
		return IssuedLink{}, err
	}
	return storeLink(db, auth.Link{Purpose: auth.Recover, Email: user.Email, UserID: user.ID}, recoveryLifetime)
}
