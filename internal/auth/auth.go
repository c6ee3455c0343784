// Package auth holds people and their credentials: password hashes, bearer
// tokens and the limit on sign-in attempts.
package auth

import (
	"maps"
	"time"

	"github.com/k3yard/k3yard/internal/team"
)

// User is a person who can sign in.
type User struct {
	ID    string `json:"id"`
	Email string `json:"email"`
	// PasswordHash is empty for someone who has no password.
	PasswordHash string           `json:"passwordHash"`
	Admin        bool             `json:"admin"`
	Disabled     bool             `json:"disabled,omitempty"`
	Roles        team.Memberships `json:"roles,omitempty"`
	// Held is the highest role that they have had in each team since they joined it,
	// and WasAdmin the same for Admin. What they may have seen follows from these.
	Held     team.Memberships `json:"held,omitempty"`
	WasAdmin bool             `json:"wasAdmin,omitempty"`
	// SSO is set for someone who signs in through the identity provider.
	SSO       *Identity `json:"sso,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// Active reports whether the person's credentials count at that time.
func (u *User) Active(now time.Time) bool { return !u.Disabled && (u.SSO == nil || !u.SSO.Lapsed(now)) }

// Owns reports whether the person is an owner of the team, as every admin is.
func (u *User) Owns(teamName string) bool { return u.Admin || u.Roles[teamName] == team.Owner }

// FormerAdminOnly reports whether the person was an admin, and has no rights left.
func (u *User) FormerAdminOnly() bool { return u.WasAdmin && !u.Admin && len(u.Roles) == 0 }

// SetRole gives the person a role in a team.
func (u *User) SetRole(teamName string, role team.Role) {
	if u.Roles == nil {
		u.Roles = team.Memberships{}
	}
	u.Roles[teamName] = role
}

// NoteHeld remembers the present rights, and comes before any change to them.
func (u *User) NoteHeld() {
	held := team.Memberships{}
	maps.Copy(held, u.Held)
	for name, role := range u.Roles {
		held[name] = team.Higher(role, held[name])
	}
	u.Held, u.WasAdmin = held, u.WasAdmin || u.Admin
}

// HighestRole is the most that the person is, or has been, in a team.
func (u *User) HighestRole(teamName string) team.Role {
	if u.Admin || u.WasAdmin {
		return team.Owner
	}
	return team.Higher(u.Roles[teamName], u.Held[teamName])
}

// Session is one browser's sign-in.
type Session struct {
	ID        string    `json:"id"`
	UserID    string    `json:"userID"`
	From      string    `json:"from"`
	CreatedAt time.Time `json:"createdAt"`
	Expires   time.Time `json:"expires"`
	// NeedsPasswords marks a sign-in that counts only while password sign-in is on.
	NeedsPasswords bool `json:"needsPasswords,omitempty"`
}
