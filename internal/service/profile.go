package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
)

// SignInInfo is one browser in which a person is signed in.
type SignInInfo struct {
	ID, From           string
	CreatedAt, Expires time.Time
	// Current marks the session that asks.
	Current bool
}

// self finds the person behind a session or a personal token.
func (s *Service) self(actor Actor, action audit.Action) (*auth.User, error) {
	if actor.Holder.UserID == "" || actor.OnlyTemplate != "" {
		return nil, s.deny(actor, audit.Entry{Action: action}, "This is for a person, and this token does not stand for one.")
	}
	user, err := s.store.User(actor.Holder.UserID)
	return user, unknownCredential(err)
}

// Profile describes the actor.
func (s *Service) Profile(_ context.Context, actor Actor) (Person, error) {
	user, err := s.self(actor, "person.read")
	if err != nil {
		return Person{}, err
	}
	return describePerson(user), nil
}

// SignIns lists the actor's sessions, newest first. The token is that of the one that asks, if any does.
func (s *Service) SignIns(_ context.Context, actor Actor, sessionToken string) ([]SignInInfo, error) {
	user, err := s.self(actor, "session.list")
	if err != nil {
		return nil, err
	}
	sessions, err := s.store.Sessions(user.ID)
	infos := make([]SignInInfo, len(sessions))
	for i, session := range sessions {
		infos[i] = SignInInfo{
			ID: session.ID, From: session.From, CreatedAt: session.CreatedAt, Expires: session.Expires, Current: session.ID == sessionID(sessionToken),
		}
	}
	return infos, err
}

// EndSignIn signs one of the actor's browsers out.
func (s *Service) EndSignIn(_ context.Context, actor Actor, id string) error {
	user, err := s.self(actor, "session.sign-out")
	if err != nil {
		return err
	}
	sessions, err := s.store.Sessions(user.ID)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(sessions, func(session *auth.Session) bool { return session.ID == id })
	if i < 0 {
		return missing(store.ErrNotFound, "sign-in", id)
	}
	if err := s.store.DeleteSessionByID(user.ID, id); err != nil {
		return err
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: "session.sign-out", Detail: "The sign-in from " + sessions[i].From + "."})
	return nil
}

// ChangePassword sets the actor's password, and ends all their sessions but the one with that token.
func (s *Service) ChangePassword(_ context.Context, actor Actor, sessionToken, current, next string) error {
	const action = "person.change-password"
	user, err := s.self(actor, action)
	if err != nil {
		return err
	}
	if user.SSO != nil {
		return refuse(Conflict, "You sign in through the identity provider, so you have no password here.")
	}
	// The limit is the account's, so that a stolen session gains nothing from many addresses.
	limit := action + " " + user.ID
	refused := audit.Entry{Action: action, Target: user.Email, Refused: true, Detail: "Wrong password."}
	if wait := s.attempts.pair.Attempt(limit); wait > 0 {
		if s.attempts.noted.Attempt(limit) == 0 {
			refused.Detail = "Too many attempts."
			s.record(actor, refused)
		}
		return tooManyAttempts(wait)
	}
	ps := checkNewPassword(next)
	if auth.VerifyPassword(user.PasswordHash, current) {
		s.attempts.pair.Forget(limit)
	} else {
		s.record(actor, refused)
		ps.Addf("current", "This is not your current password.")
	}
	if len(ps) > 0 {
		return ps
	}
	if err := s.store.ChangePassword(user.ID, user.PasswordHash, auth.HashPassword(next), sessionID(sessionToken)); errors.Is(err, store.ErrNotFound) {
		return refuse(Conflict, "Your password has just been changed elsewhere.")
	} else if err != nil {
		return err
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: action, Target: user.Email})
	return nil
}
