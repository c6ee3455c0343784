package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	defaultTokenDays = 90
	maxTokenDays     = 365
	// maxTokens is for each person and each team.
	maxTokens = 50
	// tokenPrefix lets people and secret scanners tell what a leaked token is.
	tokenPrefix = "k3y_"
)

// tokenName is safe in a Kubernetes user name and in a header.
var tokenName = regexp.MustCompile(`^[a-z0-9]([a-z0-9._-]{0,38}[a-z0-9])?$`)

// NewToken asks for an API token.
type NewToken struct {
	Name string
	// Role is for a team's token. A person's has whatever rights they have.
	Role team.Role
	// ExpiresAfter is a length of time such as 30d, or empty for the default.
	ExpiresAfter string
	// Template limits the token to that template and the clusters that it makes.
	Template string
}

// IssuedToken is a new token. Its secret is never stored, and cannot be had again.
type IssuedToken struct {
	TokenInfo
	Secret string
}

// CreateTeamToken makes a token with a role in a team, for its owners.
func (s *Service) CreateTeamToken(ctx context.Context, actor Actor, teamName string, request NewToken) (IssuedToken, error) {
	if _, err := s.team(actor, teamName, team.Owner, "token.create"); err != nil {
		return IssuedToken{}, err
	}
	var ps cluster.Problems
	if !request.Role.Valid() {
		ps.Addf("role", "Choose viewer, member or owner.")
	}
	if request.Template != "" && request.Role == team.Owner {
		request.Role = team.Member
	}
	sponsorID, err := s.personBehind(actor)
	if err != nil {
		return IssuedToken{}, err
	}
	return s.createToken(ctx, actor, TokenInfo{APIToken: auth.APIToken{Team: teamName, Role: request.Role, SponsorID: sponsorID}}, request, ps)
}

// personBehind gives the id of the person who acts, or who made the token that acts, if anyone did.
func (s *Service) personBehind(actor Actor) (string, error) {
	if actor.Holder.UserID != "" || actor.Holder.TokenID == "" {
		return actor.Holder.UserID, nil
	}
	token, err := s.store.APITokenByID(actor.Holder.TokenID)
	if err != nil {
		return "", unknownCredential(err)
	}
	return token.SponsorID, nil
}

// CreateOwnToken makes a token whose rights follow the person.
func (s *Service) CreateOwnToken(ctx context.Context, actor Actor, request NewToken) (IssuedToken, error) {
	if err := s.requireTokenKeeper(actor, "token.create", request.Name); err != nil {
		return IssuedToken{}, err
	}
	var ps cluster.Problems
	if request.Role != "" {
		ps.Addf("role", "A person's token has that person's roles. Leave this out.")
	}
	if request.Template != "" && !(Actor{Roles: actor.Roles}).Anywhere(team.Member) {
		ps.Addf("template", "A limited token works only in teams that you are a member of, and there is none. Create a team's token instead.")
	}
	return s.createToken(ctx, actor, TokenInfo{APIToken: auth.APIToken{UserID: actor.Holder.UserID}, Person: actor.Name}, request, ps)
}

func (s *Service) createToken(ctx context.Context, actor Actor, token TokenInfo, request NewToken, ps cluster.Problems) (IssuedToken, error) {
	token.ID, token.CreatedAt, token.CreatedBy, token.CreatorID = cluster.RandomName(cluster.IDLength), now(), actor.Name, actor.ID
	token.Name, token.Template = strings.TrimSpace(request.Name), request.Template
	if !tokenName.MatchString(token.Name) {
		ps.Addf("name", "Use 1 to 40 lower-case letters and digits, with dots, hyphens or underscores between them.")
	}
	templates, err := s.TokenTemplates(ctx, actor, token.Team)
	if err != nil {
		return IssuedToken{}, err
	}
	if token.Template != "" && !slices.Contains(templates, token.Template) {
		ps.Addf("template", "There is no template %s to use here.", cluster.Quote(token.Template))
	}
	if err := s.setTokenExpiry(actor, &token.APIToken, request.ExpiresAfter, &ps); err != nil {
		return IssuedToken{}, err
	}
	if len(ps) > 0 {
		return IssuedToken{}, ps
	}
	secret := tokenPrefix + auth.NewToken()
	switch err := s.store.CreateAPIToken(auth.HashToken(secret), &token.APIToken, maxTokens); {
	case errors.Is(err, store.ErrExists):
		return IssuedToken{}, problem("name", "There is a token %s already. Choose another name, or revoke that one.", cluster.Quote(token.Name))
	case errors.Is(err, store.ErrFull):
		return IssuedToken{}, refuse(Conflict, "There are %d tokens here, which is the most. Revoke one first.", maxTokens)
	case err != nil:
		return IssuedToken{}, unknownCredential(err)
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: "token.create", Team: token.Team, Target: token.Name, Detail: describeToken(&token.APIToken)})
	return IssuedToken{TokenInfo: token, Secret: secret}, nil
}

// setTokenExpiry also ties a token to the one that makes it, so that it cannot outlive it.
// The bootstrap token is the exception: it is meant to be revoked once it has made others.
func (s *Service) setTokenExpiry(actor Actor, token *auth.APIToken, wanted string, ps *cluster.Problems) error {
	const day = 24 * time.Hour
	lifetime := defaultTokenDays * day
	if wanted != "" {
		var err error
		if lifetime, err = cluster.ParseDuration(wanted); err != nil {
			ps.Addf("expiresAfter", "%v", err)
		} else if lifetime > maxTokenDays*day {
			ps.Addf("expiresAfter", "A token lasts at most %dd.", maxTokenDays)
		}
	}
	token.Expires = token.CreatedAt.Add(lifetime)
	if actor.Holder.TokenID == "" {
		return nil
	}
	parent, err := s.store.APITokenByID(actor.Holder.TokenID)
	if err != nil || parent.Expires.IsZero() {
		return unknownCredential(err)
	}
	if token.ParentID = parent.ID; parent.Expires.Before(token.Expires) {
		token.Expires = parent.Expires
	}
	return nil
}

func describeToken(token *auth.APIToken) string {
	text := "A personal token"
	if token.Team != "" {
		text = fmt.Sprintf("A token with the role %s", token.Role)
	}
	if token.Template != "" {
		text += ", limited to the template " + token.Template
	}
	return text + ", until " + token.Expires.Format(time.RFC3339) + "."
}

// TokenTemplates names the templates that a token of the team, or with no team the actor's own, can be limited to.
func (s *Service) TokenTemplates(ctx context.Context, actor Actor, teamName string) ([]string, error) {
	if teamName == "" {
		return s.TemplateNames(ctx, actor)
	}
	t, err := s.team(actor, teamName, team.Owner, "token.list")
	if err != nil {
		return nil, err
	}
	templates, err := s.templatesFor(Actor{}, t) // Even an admin's choice is what the team may use.
	return namesOfTemplates(templates), err
}
