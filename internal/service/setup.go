package service

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode/utf8"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	minBootstrapToken = 32
	maxEmailLength    = 254
)

var errClaimed = refuse(Forbidden, "This installation has its first admin already. Sign in instead.")

// CheckBootstrapToken refuses a token that could be guessed. An empty one means none.
func CheckBootstrapToken(token string) error {
	if token != "" && len(token) < minBootstrapToken {
		return fmt.Errorf("the bootstrap token has %d characters, and needs %d or more", len(token), minBootstrapToken)
	}
	return nil
}

// Bootstrap makes the token an admin's API token, on the data's first start only.
// It is for whoever starts the process, and is not reachable from outside.
func (s *Service) Bootstrap(token string) error {
	if err := CheckBootstrapToken(token); err != nil {
		return err
	}
	var record *auth.APIToken
	if token != "" {
		record = &auth.APIToken{ID: cluster.RandomName(cluster.IDLength), Name: "bootstrap", Admin: true, CreatedAt: now()}
	}
	err := s.store.Bootstrap(auth.HashToken(token), record)
	if !errors.Is(err, store.ErrExists) {
		return err
	}
	if _, err := s.store.APIToken(auth.HashToken(token)); token != "" && err != nil {
		s.log.Warn("the bootstrap token is ignored: it counts only when the data folder is first created")
	}
	return nil
}

// SetupToken is the secret of the link that creates the first admin. It is for
// whoever starts the process.
func (s *Service) SetupToken() string { return s.setupToken }

// NeedsSetup reports whether the installation is still unclaimed.
func (s *Service) NeedsSetup(context.Context) (bool, error) {
	claimed, err := s.store.HasUsers()
	return !claimed, err
}

// CheckSetupToken refuses a wrong token, and any token once there is an admin.
func (s *Service) CheckSetupToken(ctx context.Context, token string) error {
	if err := s.requireUnsuspended(); err != nil {
		return err
	}
	switch unclaimed, err := s.NeedsSetup(ctx); {
	case err != nil:
		return err
	case !unclaimed:
		return errClaimed
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.setupToken)) != 1:
		return refuse(Forbidden, "This is not the set-up link. Use the one that k3yard printed when it last started.")
	}
	return nil
}

// Claim creates the first admin, and signs them in.
func (s *Service) Claim(ctx context.Context, token, email, password, from string) (Session, error) {
	if err := s.CheckSetupToken(ctx, token); err != nil {
		return Session{}, err
	}
	email = tidyEmail(email)
	if err := append(checkEmail(email), checkNewPassword(password)...).Err(); err != nil {
		return Session{}, err
	}
	user := &auth.User{ID: cluster.RandomName(cluster.IDLength), Email: email, PasswordHash: auth.HashPassword(password), Admin: true, CreatedAt: now()}
	if err := s.store.CreateFirstUser(user); errors.Is(err, store.ErrExists) {
		return Session{}, errClaimed
	} else if err != nil {
		return Session{}, err
	}
	s.log.InfoContext(ctx, "first admin created", "email", email, "from", from)
	s.record(asUser(ctx, user, from), audit.Entry{Action: "person.claim", Target: email, Detail: "The first admin."})
	return s.signInAs(ctx, user, from, "With the set-up link.")
}

func tidyEmail(email string) string { return strings.ToLower(strings.TrimSpace(email)) }

func checkEmail(email string) cluster.Problems {
	var ps cluster.Problems
	if address, err := mail.ParseAddress(email); err != nil || address.Address != email || len(email) > maxEmailLength {
		ps.Addf("email", "Give an email address, such as name@example.com.")
	}
	return ps
}

func checkNewPassword(password string) cluster.Problems {
	var ps cluster.Problems
	if length := utf8.RuneCountInString(password); length < auth.MinPasswordLength || length > auth.MaxPasswordLength {
		ps.Addf("password", "Use %d to %d characters. This one has %d.", auth.MinPasswordLength, auth.MaxPasswordLength, length)
	}
	return ps
}
