package service

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	sessionLifetime = 7 * 24 * time.Hour
	// withRecoveryLink is the one way in for someone with a password while password sign-in is off.
	withRecoveryLink = "With a recovery link."
)

// Session is a sign-in. The token is never stored, and cannot be had again.
type Session struct {
	Token   string
	Expires time.Time
}

// attemptLimits is strict for one client on one account, so that a stranger's
// guesses lock the owner out only if they come from many addresses.
type attemptLimits struct {
	pair, client, account *auth.Limiter
	// noted keeps attempts past the limit from flooding the audit trail.
	noted *auth.Limiter
}

func newAttemptLimits() attemptLimits {
	return attemptLimits{
		pair:    auth.NewLimiter(5, time.Minute),
		client:  auth.NewLimiter(30, 10*time.Second),
		account: auth.NewLimiter(50, 10*time.Second),
		noted:   auth.NewLimiter(1, 10*time.Minute),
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

var (
	errWrongPassword = refuse(Unauthenticated, "The email address or the password is wrong.")
	errPasswordsOff  = refuse(Forbidden, "Signing in with a password is switched off. People sign in through the identity provider.")
)

// asUser is the actor of someone's own sign-in, for the audit trail.
func asUser(ctx context.Context, user *auth.User, from string) Actor {
	return Actor{ID: user.ID, Name: cmp.Or(user.Email, "unknown"), From: from}.within(ctx)
}

func (s *Service) requirePasswords(ctx context.Context) error {
	on, err := s.PasswordSignIn(ctx)
	if err == nil && !on {
		return errPasswordsOff
	}
	return err
}

// SignIn checks a password. Its refusal does not tell whether the address is known.
func (s *Service) SignIn(ctx context.Context, email, password, from string) (Session, error) {
	if err := s.requireUnsuspended(); err != nil {
		return Session{}, err
	}
	email = tidyEmail(email)
	account, client := string(auth.HashToken(email)), clientKey(from)
	wait := s.attempts.attempt(account, client)
	if wait > 0 && s.attempts.noted.Attempt(client) > 0 {
		return Session{}, tooManyAttempts(wait)
	}
	user, err := s.store.UserByEmail(email)
	if errors.Is(err, store.ErrNotFound) {
		user = &auth.User{} // What was typed is never recorded: it may be a password.
	} else if err != nil {
		return Session{}, err
	}
	reason, err := "Too many attempts.", tooManyAttempts(wait)
	if wait == 0 {
		reason, err = s.judgePassword(ctx, user, password)
	}
	if err != nil {
		s.log.WarnContext(ctx, "sign-in refused", "from", from)
		s.record(asUser(ctx, user, from), audit.Entry{Action: "session.sign-in", Refused: true, Detail: reason})
		return Session{}, err
	}
	s.attempts.pair.Forget(client + " " + account)
	return s.signInAs(ctx, user, from, "With a password.")
}

func tooManyAttempts(wait time.Duration) error {
	return refuse(TooManyAttempts, "Too many attempts. Try again in %.0f seconds.", wait.Seconds())
}

// judgePassword gives the reason for the audit trail, and a refusal that says less.
func (s *Service) judgePassword(ctx context.Context, user *auth.User, password string) (reason string, refusal error) {
	if err := s.requirePasswords(ctx); err != nil {
		return "Password sign-in is not on.", err
	}
	switch right := auth.VerifyPassword(user.PasswordHash, password); {
	case user.ID == "":
		return "Nobody has that address.", errWrongPassword
	case user.SSO != nil:
		return "They sign in through the identity provider.", errWrongPassword
	case !right:
		return "Wrong password.", errWrongPassword
	case user.Disabled:
		return "They are disabled.", errWrongPassword
	}
	return "", nil
}

// signInAs starts a session, and notes that in the audit trail.
func (s *Service) signInAs(ctx context.Context, user *auth.User, from, how string) (Session, error) {
	session, err := s.startSession(user, from, how == withRecoveryLink)
	if err == nil {
		s.record(asUser(ctx, user, from), audit.Entry{Action: "session.sign-in", Detail: how})
	}
	return session, err
}

func (s *Service) startSession(user *auth.User, from string, recovering bool) (Session, error) {
	session := Session{Token: auth.NewToken(), Expires: now().Add(sessionLifetime)}
	record := &auth.Session{
		ID: sessionID(session.Token), UserID: user.ID, From: from, CreatedAt: now(), Expires: session.Expires, NeedsPasswords: user.SSO == nil && !recovering,
	}
	if err := s.store.CreateSession(auth.HashToken(session.Token), record); err != nil {
		return Session{}, err
	}
	// A reset that came while the password was being checked could not end this session.
	if latest, err := s.store.User(user.ID); err != nil || latest.Disabled || latest.PasswordHash != user.PasswordHash {
		return Session{}, cmp.Or(s.store.DeleteSession(auth.HashToken(session.Token)), errUnauthenticated)
	}
	return session, nil
}

// sessionID names a session without giving its token away.
func sessionID(token string) string { return string(auth.HashToken("id " + token))[:16] }

// SignOut ends the session that the request came with.
func (s *Service) SignOut(ctx context.Context, token, from string) error {
	defer s.accessChanged()
	actor, unknown := s.ActorForSession(ctx, token, from)
	err := s.store.DeleteSession(auth.HashToken(token))
	if err == nil && unknown == nil {
		s.record(actor, audit.Entry{Action: "session.sign-out"})
	}
	return err
}

// ActorForSession finds who is signed in.
func (s *Service) ActorForSession(ctx context.Context, token, from string) (Actor, error) {
	if err := s.requireUnsuspended(); err != nil {
		return Actor{}, err
	}
	session, err := s.store.Session(auth.HashToken(token))
	if err != nil {
		return Actor{}, unknownCredential(err)
	}
	if !session.Expires.After(now()) {
		return Actor{}, errUnauthenticated
	}
	// Passwords also go off with no change of the settings, when an admin comes back through the provider.
	if session.NeedsPasswords {
		if on, err := s.PasswordSignIn(ctx); !on {
			return Actor{}, cmp.Or(err, errUnauthenticated)
		}
	}
	actor, err := s.resolve(auth.Holder{UserID: session.UserID}, from)
	return actor.admittedTo(ctx), err
}
