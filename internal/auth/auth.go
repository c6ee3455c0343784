// Package auth holds people and their credentials: password hashes, bearer
// tokens and the limit on sign-in attempts.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// User is a person who can sign in.
type User struct {
	ID           string    `json:"id"`
	Email        string    `json:"email"`
	PasswordHash string    `json:"passwordHash"`
	Admin        bool      `json:"admin"`
	CreatedAt    time.Time `json:"createdAt"`
}

// Session is one browser's sign-in.
type Session struct {
	UserID    string    `json:"userID"`
	From      string    `json:"from"`
	CreatedAt time.Time `json:"createdAt"`
	Expires   time.Time `json:"expires"`
}

// APIToken is a program's credential.
type APIToken struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Admin     bool      `json:"admin"`
	CreatedAt time.Time `json:"createdAt"`
}

// TokenHash is the only form in which a session's or program's token is stored.
type TokenHash string

// NewToken returns a random bearer token.
func NewToken() string { return rand.Text() + rand.Text() }

// HashToken needs no salt or stretching, because tokens are long and random.
func HashToken(token string) TokenHash {
	sum := sha256.Sum256([]byte(token))
	return TokenHash(hex.EncodeToString(sum[:]))
}
