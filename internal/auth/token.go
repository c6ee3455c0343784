package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/k3yard/k3yard/internal/team"
)

// APIToken is a program's credential. It is an admin's, a person's or a team's.
type APIToken struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
	// Expires is zero only for the bootstrap token.
	Expires time.Time `json:"expires,omitzero"`
	// LastUsed is kept to within a few minutes.
	LastUsed time.Time `json:"lastUsed,omitzero"`
	// CreatedBy names the person or token that made it, and CreatorID is their id.
	CreatedBy string `json:"createdBy,omitempty"`
	CreatorID string `json:"creatorID,omitempty"`
	// ParentID is the token that made it, and with which it is revoked.
	ParentID string `json:"parentID,omitempty"`
	// SponsorID is the person who made a team's token, directly or through other
	// tokens. It counts only while they own the team. The bootstrap token's have none.
	SponsorID string `json:"sponsorID,omitempty"`

	// Admin marks the bootstrap token.
	Admin bool `json:"admin"`
	// UserID makes it a person's, with whatever rights they have at the time of use.
	UserID string `json:"userID,omitempty"`
	// Team and Role make it a team's.
	Team string    `json:"team,omitempty"`
	Role team.Role `json:"role,omitempty"`
	// Template limits it to that template, and to the clusters that it made.
	Template string `json:"template,omitempty"`
}

// Expired reports whether the token's time is over.
func (t *APIToken) Expired(now time.Time) bool { return !t.Expires.IsZero() && !t.Expires.After(now) }

// TokenHash is the only form in which a session's or program's token is stored.
type TokenHash string

// NewToken returns a random bearer token.
func NewToken() string { return rand.Text() + rand.Text() }

// HashToken needs no salt or stretching, because tokens are long and random.
func HashToken(token string) TokenHash {
	sum := sha256.Sum256([]byte(token))
	return TokenHash(hex.EncodeToString(sum[:]))
}

// Holder identifies whose a credential is, so that their rights can be looked up
// anew at each use. A person's API token has both fields.
type Holder struct {
	UserID  string `json:"userID,omitempty"`
	TokenID string `json:"tokenID,omitempty"`
}
