package service

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
)

const sessionLifetime = 7 * 24 * time.Hour

// Session is a sign-in. The token is never stored, and cannot be had again.
type Session struct {
	Token   string
	Expires time.Time
}

// attemptLimits is strict for one client on one account, so that a stranger's
// guesses lock the owner out only if they come from many addresses.
type attemptLimits struct{ pair, client, account *auth.Limiter }

func newAttemptLimits() attemptLimits {
	return attemptLimits{
		pair:    auth.NewLimiter(5, time.Minute),
		client:  auth.NewLimiter(30, 10*time.Second),
		account: auth.NewLimiter(50, 10*time.Second),
	}
}

func (l attemptLimits) attempt(account, client string) time.Duration {
	if wait := l.client.Attempt(client); wait > 0 {
		return wait
	}
	if wait := l.pair.Attempt(client + " " + account); wait > 0 {
		return wait
	}
	return l.account.Attempt(account)
}

// clientKey counts an IPv6 network as one client, since each holds countless addresses.
func clientKey(from string) string {
	if address, err := netip.ParseAddr(from); err == nil && address.Unmap().Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return from
}

// SignIn checks a password. Its refusal does not tell whether the address is known.
func (s *Service) SignIn(_ context.Context, email, password, from string) (Session, error) {
	email = tidyEmail(email)
	account, client := string(auth.HashToken(email)), clientKey(from)
	if wait := s.attempts.attempt(account, client); wait > 0 {
		return Session{}, refuse(TooManyAttempts, "Too many attempts. Try again in %.0f seconds.", wait.Seconds())
	}
	user, err := s.store.UserByEmail(email)
	if errors.Is(err, store.ErrNotFound) {
		user = &auth.User{}
	} else if err != nil {
		return Session{}, err
	}
	if !auth.VerifyPassword(user.PasswordHash, password) {
		s.log.Warn("sign-in refused", "from", from)
		return Session{}, refuse(Unauthenticated, "The email address or the password is wrong.")
	}
	s.attempts.pair.Forget(client + " " + account)
	return s.startSession(user, from)
}

func (s *Service) startSession(user *auth.User, from string) (Session, error) {
	session := Session{Token: auth.NewToken(), Expires: now().Add(sessionLifetime)}
	record := &auth.Session{UserID: user.ID, From: from, CreatedAt: now(), Expires: session.Expires}
	return session, s.store.CreateSession(auth.HashToken(session.Token), record)
}

// SignOut ends a session.
func (s *Service) SignOut(_ context.Context, token string) error {
	return s.store.DeleteSession(auth.HashToken(token))
}

// ActorForSession finds who is signed in.
func (s *Service) ActorForSession(_ context.Context, token, from string) (Actor, error) {
	session, err := s.store.Session(auth.HashToken(token))
	if err != nil {
		return Actor{}, unknownCredential(err)
	}
	if !session.Expires.After(now()) {
		return Actor{}, errUnauthenticated
	}
	return s.resolve(auth.Holder{UserID: session.UserID}, from)
}
