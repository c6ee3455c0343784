package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// Person is a user, without their credentials.
type Person struct {
	ID, Email       string
	Admin, Disabled bool
	// SSO marks someone who signs in through the identity provider, and Lapsed one for whom it has not vouched lately.
	SSO, Lapsed bool
	// AwaitsReset marks someone whose password was reset, and who has not chosen another.
	AwaitsReset bool
	Roles       team.Memberships
	CreatedAt   time.Time
}

func describePerson(user *auth.User) Person {
	return Person{
		ID: user.ID, Email: user.Email, Admin: user.Admin, Disabled: user.Disabled, Roles: user.Roles, CreatedAt: user.CreatedAt,
		SSO: user.SSO != nil, Lapsed: user.SSO != nil && user.SSO.Lapsed(now()), AwaitsReset: user.SSO == nil && user.PasswordHash == "",
	}
}

// People lists everyone by address, for an admin.
func (s *Service) People(_ context.Context, actor Actor) ([]Person, error) {
	if err := s.requireAdmin(actor, "person.list", ""); err != nil {
		return nil, err
	}
	users, err := s.store.Users()
	if err != nil {
		return nil, err
	}
	people := make([]Person, len(users))
	for i, user := range users {
		people[i] = describePerson(user)
	}
	slices.SortFunc(people, func(a, b Person) int { return cmp.Compare(a.Email, b.Email) })
	return people, nil
}

// Person describes someone, for an admin.
func (s *Service) Person(_ context.Context, actor Actor, id string) (Person, error) {
	if err := s.requireAdmin(actor, "person.read", id); err != nil {
		return Person{}, err
	}
	user, err := s.store.User(id)
	if err != nil {
		return Person{}, missing(err, "person", id)
	}
	return describePerson(user), nil
}

// changePerson is an admin's change to someone. The caller records the deed.
func (s *Service) changePerson(actor Actor, id string, action audit.Action, change func(*auth.User) error) (*auth.User, error) {
	if err := s.requireAdmin(actor, action, id); err != nil {
		return nil, err
	}
	var email string
	user, err := s.store.ChangeUser(id, func(user *auth.User) error {
		email = user.Email
		return change(user)
	})
	if errors.Is(err, store.ErrLastAdmin) {
		s.record(actor, audit.Entry{Action: action, Target: email, Refused: true, Detail: "The last active admin."})
		return nil, refuse(Conflict, "%s is the last active admin. Make someone else an admin first.", email)
	}
	return user, missing(err, "person", id)
}

// SetDisabled stops or restores all of someone's access. Disabling also ends
// their sessions, and takes their SSH keys off the nodes for good.
func (s *Service) SetDisabled(_ context.Context, actor Actor, id string, disabled bool) error {
	action := audit.Action("person.enable")
	if disabled {
		action = "person.disable"
	}
	user, err := s.changePerson(actor, id, action, func(user *auth.User) error {
		user.Disabled = disabled
		return nil
	})
	if err != nil {
		return err
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: action, Target: user.Email})
	return s.dropKeys(actor, user, func(string) bool { return disabled })
}

// SetAdmin makes or unmakes an admin. A former admin keeps SSH keys only in teams that they own.
func (s *Service) SetAdmin(_ context.Context, actor Actor, id string, admin bool) error {
	action := audit.Action("person.unmake-admin")
	if admin {
		action = "person.make-admin"
	}
	var changed bool
	user, err := s.changePerson(actor, id, action, func(user *auth.User) error {
		if user.SSO != nil {
			return refuse(Conflict, rolesFromGroups, user.Email)
		}
		changed, user.Admin = user.Admin != admin, admin
		return nil
	})
	if err != nil || !changed {
		return err
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: action, Target: user.Email})
	return s.dropKeys(actor, user, func(name string) bool { return !admin && user.Roles[name] != team.Owner })
}

// RemovePerson removes someone altogether, and says what they saw that should be rotated.
// They are disabled first, so that a removal that fails halfway can be repeated.
func (s *Service) RemovePerson(_ context.Context, actor Actor, id string) (Departure, error) {
	const action = "person.remove"
	user, err := s.changePerson(actor, id, action, func(user *auth.User) error {
		user.Disabled = true
		return nil
	})
	if err != nil {
		return Departure{}, err
	}
	d := Departure{Altogether: true, Teams: slices.Sorted(maps.Keys(user.Roles))}
	if d, err = s.settle(actor, user, d); err != nil {
		return d, err
	}
	if err := s.store.DeleteUser(id); err != nil {
		return d, missing(err, "person", id)
	}
	s.accessChanged()
	s.record(actor, audit.Entry{Action: action, Target: user.Email})
	for _, name := range d.Teams {
		s.record(actor, audit.Entry{Action: "member.remove", Team: name, Target: user.Email, Detail: "Removed from k3yard."})
	}
	return d, nil
}
