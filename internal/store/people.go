package store

import (
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

const (
	users    table[auth.User]    = "users"
	sessions table[auth.Session] = "sessions"
)

// HasUsers reports whether anyone has claimed the installation.
func (s *Store) HasUsers() (bool, error) {
	return view(s, func(tx *bolt.Tx) (bool, error) { return anyUser(tx), nil })
}

func anyUser(tx *bolt.Tx) bool {
	key, _ := users.bucket(tx).Cursor().First()
	return key != nil
}

// CreateFirstUser fails with ErrExists if there is a user already.
func (s *Store) CreateFirstUser(user *auth.User) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if anyUser(tx) {
			return ErrExists
		}
		return users.put(tx, user.ID, user)
	})
}

// User finds a user by id.
func (s *Store) User(id string) (*auth.User, error) {
	return view(s, func(tx *bolt.Tx) (*auth.User, error) { return users.get(tx, id) })
}

// UserByEmail finds a user by their address, in lower case.
func (s *Store) UserByEmail(email string) (*auth.User, error) {
	everyone, err := view(s, users.all)
	if err != nil {
		return nil, err
	}
	for _, user := range everyone {
		if user.Email == email {
			return user, nil
		}
	}
	return nil, ErrNotFound
}

// CreateSession stores a sign-in, and drops those that have expired.
func (s *Store) CreateSession(hash auth.TokenHash, session *auth.Session) error {
	now := time.Now()
	return s.db.Update(func(tx *bolt.Tx) error {
		if err := sessions.deleteWhere(tx, func(old *auth.Session) bool { return old.Expires.Before(now) }); err != nil {
			return err
		}
		return sessions.put(tx, string(hash), session)
	})
}

// Session finds a sign-in, which may have expired.
func (s *Store) Session(hash auth.TokenHash) (*auth.Session, error) {
	return view(s, func(tx *bolt.Tx) (*auth.Session, error) { return sessions.get(tx, string(hash)) })
}

// DeleteSession ends a sign-in.
func (s *Store) DeleteSession(hash auth.TokenHash) error {
	return s.db.Update(func(tx *bolt.Tx) error { return sessions.delete(tx, string(hash)) })
}

// Users lists everyone, in no useful order.
func (s *Store) Users() ([]*auth.User, error) { return view(s, users.all) }

// UpdateUser changes a user in one transaction.
func (s *Store) UpdateUser(id string, change func(*auth.User) error) (*auth.User, error) {
	return update(s, users, id, change)
}

// CreateUser fails with ErrExists if someone has the address.
func (s *Store) CreateUser(user *auth.User) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		everyone, err := users.all(tx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(everyone, func(other *auth.User) bool { return other.Email == user.Email }) {
			return ErrExists
		}
		return users.put(tx, user.ID, user)
	})
}
