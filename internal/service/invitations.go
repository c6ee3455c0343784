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
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	invitationLifetime = 7 * 24 * time.Hour
	resetLifetime      = 24 * time.Hour
)

// NewInvitation says whom to invite, and what they start with. The team is optional.
type NewInvitation struct {
	Email string
	Admin bool
	Team  string
	Role  team.Role
}

// IssuedLink is a new link. Its token is never stored, and cannot be had again.
type IssuedLink struct {
	auth.Link
	Token string
}

// Path is the link's address within the dashboard.
func (l IssuedLink) Path() string { return l.Purpose.Page() + "?token=" + l.Token }

func storeLink(db *store.Store, link auth.Link, lifetime time.Duration) (IssuedLink, error) {
	link.ID, link.CreatedAt, link.Expires = cluster.RandomName(cluster.IDLength), now(), now().Add(lifetime)
	token := auth.NewToken()
	return IssuedLink{Link: link, Token: token}, db.CreateLink(auth.HashToken(token), &link)
}

// mayIssueLinks refuses a token that expires, since the password that a link sets would outlive it.
func (s *Service) mayIssueLinks(ctx context.Context, actor Actor, action audit.Action, target string) error {
	if err := s.requireAdmin(actor, action, target); err != nil {
		return err
	}
	if actor.Holder.TokenID != "" && actor.Holder.UserID != "" {
		return s.deny(actor, audit.Entry{Action: action, Target: target},
			"The password that this link sets would outlive your token. Use the dashboard, or the bootstrap token.")
	}
	if err := s.requirePasswords(ctx); !errors.Is(err, errPasswordsOff) {
		return err
	}
	return refuse(Conflict, "Signing in with a password is switched off, so a link that sets one would be of no use.")
}

// Invite makes a link with which someone creates their account. It replaces any earlier one for the address.
func (s *Service) Invite(ctx context.Context, actor Actor, request NewInvitation) (IssuedLink, error) {
	request.Email = tidyEmail(request.Email)
	if err := s.mayIssueLinks(ctx, actor, "invitation.create", request.Email); err != nil {
		return IssuedLink{}, err
	}
	if err := s.checkInvitation(request); err != nil {
		return IssuedLink{}, err
	}
	link := auth.Link{Purpose: auth.Invite, Email: request.Email, Admin: request.Admin, Issuer: actor.Holder, By: actor.Name}
	if request.Team != "" {
		link.Team, link.Role = request.Team, request.Role
	}
	issued, err := storeLink(s.store, link, invitationLifetime)
	if err == nil {
		s.record(actor, audit.Entry{Action: "invitation.create", Team: link.Team, Target: link.Email, Detail: invitedAs(&link)})
	}
	return issued, err
}

func invitedAs(link *auth.Link) string {
	var rights []string
	if link.Admin {
		rights = append(rights, "admin")
	}
	if link.Team != "" {
		rights = append(rights, string(link.Role)+" of "+link.Team)
	}
	return "as " + cmp.Or(strings.Join(rights, " and "), "someone in no team")
}

func (s *Service) checkInvitation(request NewInvitation) error {
	ps := checkEmail(request.Email)
	if _, err := s.store.UserByEmail(request.Email); err == nil {
		ps.Addf("email", "%s has an account already. Add them to a team on its page.", request.Email)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if request.Team == "" {
		return ps.Err()
	}
	if _, err := s.store.Team(request.Team); errors.Is(err, store.ErrNotFound) {
		ps.Addf("team", "There is no team %s.", cluster.Quote(request.Team))
	} else if err != nil {
		return err
	}
	if !request.Role.Valid() {
		ps.Addf("role", chooseRole)
	}
	return ps.Err()
}

// Invitations lists, by address, those that can still be accepted.
func (s *Service) Invitations(_ context.Context, actor Actor) ([]auth.Link, error) {
	if err := s.requireAdmin(actor, "invitation.list", ""); err != nil {
		return nil, err
	}
	return s.openInvitations()
}

func (s *Service) openInvitations() ([]auth.Link, error) {
	links, err := s.store.Links()
	if err != nil {
		return nil, err
	}
	var open []auth.Link
	for _, link := range links {
		if link.Purpose == auth.Invite && s.linkHolds(link) {
			open = append(open, *link)
		}
	}
	slices.SortFunc(open, func(a, b auth.Link) int { return cmp.Compare(a.Email, b.Email) })
	return open, nil
}

// RevokeInvitation makes an invitation's link stop working.
func (s *Service) RevokeInvitation(_ context.Context, actor Actor, id string) error {
	if err := s.requireAdmin(actor, "invitation.revoke", id); err != nil {
		return err
	}
	open, err := s.openInvitations()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(open, func(link auth.Link) bool { return link.ID == id })
	if i < 0 {
		return missing(store.ErrNotFound, "invitation", id)
	}
	if err := s.store.DeleteLink(id); err != nil {
		return err
	}
	s.record(actor, audit.Entry{Action: "invitation.revoke", Team: open[i].Team, Target: open[i].Email})
	return nil
}

// ResetPassword voids someone's password, ends their sessions, API tokens and personal
// kubeconfigs, and makes a link with which they choose another.
func (s *Service) ResetPassword(ctx context.Context, actor Actor, id string) (IssuedLink, error) {
	const action = "person.reset-password"
	if err := s.mayIssueLinks(ctx, actor, action, id); err != nil {
		return IssuedLink{}, err
	}
	user, err := s.store.ResetUser(id, func(user *auth.User) error {
		switch {
		case user.ID == actor.ID:
			return refuse(Conflict, "Change your own password in your profile.")
		case user.SSO != nil:
			return refuse(Conflict, "%s signs in through the identity provider, and has no password here.", user.Email)
		case user.Disabled:
			return refuse(Conflict, "%s is disabled. Enable them first.", user.Email)
		}
		user.PasswordHash = ""
		return nil
	})
	if err != nil {
		return IssuedLink{}, missing(err, "person", id)
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: action, Target: user.Email, Detail: "Their sessions, API tokens and personal kubeconfigs were ended."})
	return storeLink(s.store, auth.Link{Purpose: auth.Reset, Email: user.Email, UserID: id, Issuer: actor.Holder, By: actor.Name}, resetLifetime)
}
