package store

import (
	"errors"
	"maps"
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
	return update(s, users, id, func(user *auth.User) error {
		user.NoteHeld()
		return change(user)
	})
}

// ErrLastAdmin refuses a change that would leave nobody to run the installation.
var ErrLastAdmin = errors.New("the last admin")

// ChangeUser is UpdateUser that keeps the last active admin, and fails with
// ErrNotFound for a new role in a team that is gone. Disabling someone, or
// changing their password, ends their sessions and voids their password links.
func (s *Store) ChangeUser(id string, change func(*auth.User) error) (user *auth.User, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		user, err = changeUser(tx, id, "", change)
		return err
	})
	return user, err
}

// ChangePassword spares one session. It fails with ErrNotFound if the password is no longer the old one.
func (s *Store) ChangePassword(id, oldHash, newHash, sparedSession string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		_, err := changeUser(tx, id, sparedSession, func(user *auth.User) error {
			if user.PasswordHash != oldHash {
				return ErrNotFound
			}
			user.PasswordHash = newHash
			return nil
		})
		return err
	})
}

func changeUser(tx *bolt.Tx, id, sparedSession string, change func(*auth.User) error) (*auth.User, error) {
	user, err := users.get(tx, id)
	if err != nil {
		return nil, err
	}
	user.NoteHeld()
	before := *user
	before.Roles = maps.Clone(user.Roles)
	if err := change(user); err != nil {
		return nil, err
	}
	for name := range user.Roles {
		if !before.Roles[name].Valid() && !teams.has(tx, name) {
			return nil, ErrNotFound
		}
	}
	if before.Admin && !before.Disabled && (!user.Admin || user.Disabled) {
		issued := func(l *auth.Link) bool { return l.Issuer.UserID == id }
		if err := errors.Join(requireOtherAdmin(tx, id), links.deleteWhere(tx, issued)); err != nil {
			return nil, err
		}
	}
	if user.Disabled && !before.Disabled || user.PasswordHash != before.PasswordHash {
		if err := signOutUser(tx, id, sparedSession); err != nil {
			return nil, err
		}
	}
	return user, users.put(tx, id, user)
}

func requireOtherAdmin(tx *bolt.Tx, id string) error {
	everyone, err := users.all(tx)
	if err == nil && !slices.ContainsFunc(everyone, func(u *auth.User) bool { return u.ID != id && u.Admin && u.Active(time.Now()) }) {
		return ErrLastAdmin
	}
	return err
}

func signOutUser(tx *bolt.Tx, id, sparedSession string) error {
	return errors.Join(
		sessions.deleteWhere(tx, func(s *auth.Session) bool { return s.UserID == id && (sparedSession == "" || s.ID != sparedSession) }),
		links.deleteWhere(tx, func(l *auth.Link) bool { return l.UserID == id }),
	)
}

// deleteTokensOf deletes someone's personal kubeconfigs and API tokens, and the tokens that these made.
func deleteTokensOf(tx *bolt.Tx, id string) error {
	_, err := deleteAPITokens(tx, func(t *auth.APIToken) bool { return t.UserID == id })
	all, listErr := kubeconfigs.all(tx)
	var held []string
	for _, k := range all {
		if k.Holder.UserID == id {
			held = append(held, k.ID)
		}
	}
	return errors.Join(err, listErr, rememberKubeconfigs(tx, held), kubeconfigs.deleteWhere(tx, func(k *auth.Kubeconfig) bool { return k.Holder.UserID == id }))
}

// ResetUser is ChangeUser that also deletes the person's API tokens and personal kubeconfigs.
func (s *Store) ResetUser(id string, change func(*auth.User) error) (user *auth.User, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		if user, err = changeUser(tx, id, "", change); err != nil {
			return err
		}
		return deleteTokensOf(tx, id)
	})
	return user, err
}

// DeleteUser removes someone with their sessions, links, API tokens and kubeconfigs. It keeps the last active admin.
func (s *Store) DeleteUser(id string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		user, err := changeUser(tx, id, "", func(user *auth.User) error { user.Admin = false; return nil })
		if err != nil {
			return err
		}
		return errors.Join(
			signOutUser(tx, id, ""),
			deleteTokensOf(tx, id),
			links.deleteWhere(tx, func(l *auth.Link) bool { return l.Email == user.Email || l.Issuer.UserID == id }),
			users.delete(tx, id),
		)
	})
}

// Sessions lists someone's sign-ins that have not expired, newest first.
func (s *Store) Sessions(userID string) ([]*auth.Session, error) {
	all, err := view(s, sessions.all)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s *auth.Session) bool { return s.UserID != userID || !s.Expires.After(time.Now()) })
	slices.SortFunc(all, func(a, b *auth.Session) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return all, nil
}

// DeleteSessionByID ends one of someone's sign-ins.
func (s *Store) DeleteSessionByID(userID, id string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return sessions.deleteWhere(tx, func(s *auth.Session) bool { return s.UserID == userID && s.ID == id })
	})
}

// DeletePasswordSessions ends the sign-ins that count only while passwords are on.
func (s *Store) DeletePasswordSessions() error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return sessions.deleteWhere(tx, func(session *auth.Session) bool { return session.NeedsPasswords })
	})
}

// CreateUser fails with ErrExists if someone has the address.
func (s *Store) CreateUser(user *auth.User) error {
	return s.db.Update(func(tx *bolt.Tx) error { return createUser(tx, user) })
}

func createUser(tx *bolt.Tx, user *auth.User) error {
	everyone, err := users.all(tx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(everyone, func(other *auth.User) bool { return other.Email == user.Email }) {
		return ErrExists
	}
	return users.put(tx, user.ID, user)
}
