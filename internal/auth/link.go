package auth

import (
	"time"

	"github.com/k3yard/k3yard/internal/team"
)

// Purpose says what a link is for.
type Purpose string

// The purposes.
const (
	// Invite creates a person.
	Invite Purpose = "invite"
	// Reset sets a person's password.
	Reset Purpose = "reset"
	// Recover also enables them as an admin. It takes the data folder to make one.
	Recover Purpose = "recover"
)

// Link lets whoever opens it choose a password, once. Its token is stored as a hash.
type Link struct {
	ID      string  `json:"id"`
	Purpose Purpose `json:"purpose"`
	Email   string  `json:"email"`
	// UserID is empty in an invitation.
	UserID string `json:"userID,omitempty"`

	// Admin, Team and Role are what an invited person starts with.
	Admin bool      `json:"admin,omitempty"`
	Team  string    `json:"team,omitempty"`
	Role  team.Role `json:"role,omitempty"`

	// Issuer must still be an admin when the link is used. A recovery link has none.
	Issuer    Holder    `json:"issuer,omitzero"`
	By        string    `json:"by,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	Expires   time.Time `json:"expires"`
}

// Page is where a link of this purpose leads.
func (p Purpose) Page() string {
	if p == Invite {
		return "/invitation"
	}
	return "/reset"
}
