package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// tokenUseGrain is how stale a token's last use may be, which spares most requests a write.
const tokenUseGrain = 5 * time.Minute

// TokenInfo is an API token without its secret.
type TokenInfo struct {
	auth.APIToken
	// Person is the email address of the person whose token it is.
	Person string
	// Ended marks a team's token whose creator is no longer an active owner of the team.
	Ended bool
}

// SortKey is unique, and is the order of every list of tokens.
func (t TokenInfo) SortKey() string {
	return strings.Join([]string{t.Team, t.Person, t.Name, t.ID}, " ")
}

// ActorForToken finds whose API token this is.
func (s *Service) ActorForToken(ctx context.Context, token, from string) (Actor, error) {
	if err := s.requireUnsuspended(); err != nil {
		return s.actorWhileSuspended(ctx, token, from, err)
	}
	hash := auth.HashToken(token)
	record, err := s.store.APIToken(hash)
	if err != nil {
		return Actor{}, unknownCredential(err)
	}
	actor, err := s.tokenActor(record, from)
	if kindOf(err) == Unauthenticated {
		s.noteDeadToken(ctx, record, from)
	}
	if err == nil && now().Sub(record.LastUsed) > tokenUseGrain {
		if err := s.store.NoteAPITokenUse(hash, now()); err != nil && !errors.Is(err, store.ErrNotFound) {
			s.log.WarnContext(ctx, "cannot note the use of a token", "name", actor.Name, "error", err)
		}
	}
	return actor.admittedTo(ctx), err
}

// OwnTokens lists a person's tokens.
func (s *Service) OwnTokens(_ context.Context, actor Actor) ([]TokenInfo, error) {
	if err := s.requireTokenKeeper(actor, "token.list", ""); err != nil {
		return nil, err
	}
	return s.tokensWhere(func(t *auth.APIToken) bool { return t.UserID == actor.Holder.UserID })
}

// TeamTokens lists a team's tokens, for its owners.
func (s *Service) TeamTokens(_ context.Context, actor Actor, teamName string) ([]TokenInfo, error) {
	if _, err := s.team(actor, teamName, team.Owner, "token.list"); err != nil {
		return nil, err
	}
	return s.tokensWhere(func(t *auth.APIToken) bool { return t.Team == teamName })
}

// AllTokens lists every token, for an admin.
func (s *Service) AllTokens(_ context.Context, actor Actor) ([]TokenInfo, error) {
	if err := s.requireAdmin(actor, "token.list", ""); err != nil {
		return nil, err
	}
	return s.tokensWhere(func(*auth.APIToken) bool { return true })
}

// requireTokenKeeper admits a person, unless they act through a limited token.
func (s *Service) requireTokenKeeper(actor Actor, action audit.Action, target string) error {
	switch deed := (audit.Entry{Action: action, Target: target}); {
	case actor.Holder.UserID == "":
		return s.deny(actor, deed, "Only a person has tokens of their own. Use those of a team.")
	case actor.OnlyTemplate != "":
		return s.deny(actor, deed, "A token that is limited to a template cannot manage tokens.")
	}
	return nil
}

func (s *Service) tokensWhere(match func(*auth.APIToken) bool) ([]TokenInfo, error) {
	tokens, tokensErr := s.store.APITokens()
	users, usersErr := s.store.Users()
	if err := errors.Join(tokensErr, usersErr); err != nil {
		return nil, err
	}
	emails := map[string]string{}
	for _, user := range users {
		emails[user.ID] = user.Email
	}
	var infos []TokenInfo
	for _, token := range tokens {
		if !match(token) {
			continue
		}
		err := s.requireSponsor(token)
		if err != nil && kindOf(err) != Unauthenticated {
			return nil, err
		}
		infos = append(infos, TokenInfo{APIToken: *token, Person: emails[token.UserID], Ended: err != nil})
	}
	slices.SortFunc(infos, func(a, b TokenInfo) int { return cmp.Compare(a.SortKey(), b.SortKey()) })
	return infos, nil
}

// RevokeToken ends one of a person's own tokens or, for an admin, any token.
func (s *Service) RevokeToken(_ context.Context, actor Actor, id string) error {
	if !actor.Admin {
		if err := s.requireTokenKeeper(actor, "token.revoke", id); err != nil {
			return err
		}
	}
	return s.revokeToken(actor, id, func(t *auth.APIToken) bool { return actor.Admin || t.UserID == actor.Holder.UserID })
}

// RevokeTeamToken ends one of a team's tokens, for its owners.
func (s *Service) RevokeTeamToken(_ context.Context, actor Actor, teamName, id string) error {
	if _, err := s.team(actor, teamName, team.Owner, "token.revoke"); err != nil {
		return err
	}
	return s.revokeToken(actor, id, func(t *auth.APIToken) bool { return t.Team == teamName })
}

func (s *Service) revokeToken(actor Actor, id string, allowed func(*auth.APIToken) bool) error {
	token, err := s.store.APITokenByID(id)
	if err == nil && !allowed(token) {
		s.record(actor, audit.Entry{Action: "token.revoke", Target: token.Name, Refused: true, Detail: "The token is someone else's."})
		err = store.ErrNotFound
	}
	if err != nil {
		return missing(err, "token", id)
	}
	revoked, err := s.store.DeleteAPIToken(id)
	if err != nil {
		return missing(err, "token", id)
	}
	s.accessChanged()
	for _, t := range revoked {
		deed := audit.Entry{Action: "token.revoke", Team: t.Team, Target: t.Name}
		if t.ID != id {
			deed.Detail = "The token that made it was revoked."
		}
		s.record(actor, deed)
	}
	return nil
}
