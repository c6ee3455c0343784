// Package auth holds people and their credentials: password hashes, bearer
// tokens and the limit on sign-in attempts.
package auth

import (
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
	// SSO is set for someone who signs in through the identity provider.
	SSO       *Identity `json:"sso,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// Active reports whether the person's credentials count at that time.
func (u *User) Active(now time.Time) bool { return !u.Disabled && (u.SSO == nil || !u.SSO.Lapsed(now)) }

// Session is one browser's sign-in.
type Session struct {
	UserID    string    `json:"userID"`
	From      string    `json:"from"`
	CreatedAt time.Time `json:"createdAt"`
	Expires   time.Time `json:"expires"`
}
