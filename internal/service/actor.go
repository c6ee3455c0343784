package service

import (
	"cmp"
	"errors"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// Actor is the person or program that makes a request. The zero value may do nothing.
type Actor struct {
	// ID is the user's, or else the API token's.
	ID     string
	Holder auth.Holder
	// Name is a user's email address, or "token:" and the token's name.
	Name  string
	Admin bool
	Roles team.Memberships
	// OnlyTemplate is set for a token that is limited to one template and the clusters that it made.
	OnlyTemplate string
	// Reviewer marks whoever holds the link or the token for the review of a restore.
	Reviewer bool
	// From is the client's address.
	From string
	// requestID is empty for what k3yard does by itself.
	requestID string
}

// itself is the actor of what k3yard does on its own, such as deleting an expired cluster.
var itself = Actor{ID: "k3yard", Name: "k3yard", Admin: true}

// Role is the actor's role in a team. An admin is an owner of every team.
func (a Actor) Role(teamName string) team.Role {
	if a.Admin {
		return team.Owner
	}
	return a.Roles[teamName]
}

// Anywhere reports whether the actor has at least that role in some team.
func (a Actor) Anywhere(role team.Role) bool {
	for _, held := range a.Roles {
		if held.AtLeast(role) {
			return true
		}
	}
	return a.Admin
}

// resolve looks up a holder's rights as they are now. It fails as unauthenticated
// if the person is gone, disabled or lapsed, or the token gone, expired or ended.
func (s *Service) resolve(holder auth.Holder, from string) (Actor, error) {
	var token *auth.APIToken
	if holder.TokenID != "" {
		var err error
		if token, err = s.store.APITokenByID(holder.TokenID); err != nil {
			return Actor{}, unknownCredential(err)
		}
		return s.tokenActor(token, from)
	}
	user, err := s.store.User(holder.UserID)
	if err != nil {
		return Actor{}, unknownCredential(err)
	}
	if !user.Active(now()) {
		return Actor{}, errUnauthenticated
	}
	return Actor{ID: user.ID, Holder: auth.Holder{UserID: user.ID}, Name: user.Email, Admin: user.Admin, Roles: user.Roles, From: from}, nil
}

func (s *Service) tokenActor(token *auth.APIToken, from string) (actor Actor, err error) {
	switch {
	case !token.Expires.IsZero() && !token.Expires.After(now()):
		return Actor{}, errUnauthenticated
	case token.UserID != "":
		if actor, err = s.resolve(auth.Holder{UserID: token.UserID}, from); err != nil {
			return Actor{}, err
		}
	case token.Team != "":
		if err := s.requireSponsor(token); err != nil {
			return Actor{}, err
		}
		actor = Actor{Name: "token:" + token.Team + "/" + token.Name, Roles: team.Memberships{token.Team: token.Role}}
	default:
		actor = Actor{Name: "token:" + token.Name, Admin: token.Admin}
	}
	actor.ID, actor.Holder.TokenID, actor.From = cmp.Or(actor.ID, token.ID), token.ID, from
	if actor.OnlyTemplate = token.Template; token.Template != "" {
		// A limited token is a member at most, and never an admin.
		limited := team.Memberships{}
		for name, role := range actor.Roles {
			if limited[name] = role; role == team.Owner {
				limited[name] = team.Member
			}
		}
		actor.Admin, actor.Roles = false, limited
	}
	return actor, nil
}

// requireSponsor keeps a team's token from outlasting the rights of the person who made it, and may have kept it.
func (s *Service) requireSponsor(token *auth.APIToken) error {
	if token.SponsorID == "" {
		return nil
	}
	sponsor, err := s.store.User(token.SponsorID)
	if err == nil && (!sponsor.Active(now()) || !sponsor.Owns(token.Team)) {
		return errUnauthenticated
	}
	return unknownCredential(err)
}

func unknownCredential(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errUnauthenticated
	}
	return err
}
