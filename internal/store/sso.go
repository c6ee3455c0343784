package store

import (
	"errors"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
)

const (
	ssoSettings sealedTable[idp.Settings] = "sso"
	ssoGrants   sealedTable[idp.Grant]    = "ssoGrants" // by user id

	ssoKey = "settings"
)

// SSO unseals the settings of single sign-on. They are nil while there are none.
func (s *Store) SSO() (*idp.Settings, error) {
	settings, err := view(s, func(tx *bolt.Tx) (*idp.Settings, error) { return ssoSettings.get(s, tx, ssoKey) })
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return settings, err
}

// SetSSO replaces the settings of single sign-on. Nil removes them.
func (s *Store) SetSSO(settings *idp.Settings) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if settings == nil {
			return ssoSettings.delete(tx, ssoKey)
		}
		return ssoSettings.put(s, tx, ssoKey, settings)
	})
}

// SSOGrant unseals what is kept of the provider's word on a user. It is empty if there is none.
func (s *Store) SSOGrant(userID string) (idp.Grant, error) {
	grant, err := view(s, func(tx *bolt.Tx) (*idp.Grant, error) { return ssoGrants.get(s, tx, userID) })
	if errors.Is(err, ErrNotFound) {
		return idp.Grant{}, nil
	} else if err != nil {
		return idp.Grant{}, err
	}
	return *grant, nil
}

// UpdateSSOUser changes a user and replaces their grant in one transaction.
// The user keeps their email address if someone else has the new one. Losing their password ends their sessions.
func (s *Store) UpdateSSOUser(id string, grant idp.Grant, change func(*auth.User)) (before, after *auth.User, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		var beforeErr, afterErr error
		before, beforeErr = users.get(tx, id)
		after, afterErr = users.get(tx, id)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		after.NoteHeld()
		if change(after); after.Email != before.Email {
			everyone, err := users.all(tx)
			if err != nil {
				return err
			}
			for _, other := range everyone {
				if other.Email == after.Email {
					after.Email = before.Email
				}
			}
		}
		if after.PasswordHash != before.PasswordHash {
			if err := signOutUser(tx, id, ""); err != nil {
				return err
			}
		}
		return errors.Join(users.put(tx, id, after), ssoGrants.put(s, tx, id, &grant))
	})
	return before, after, err
}

// DropStraySSOGrants deletes the grants of people who are gone, or no longer sign in through the provider.
func (s *Store) DropStraySSOGrants() error {
	return s.db.Update(func(tx *bolt.Tx) error {
		var stray []string
		err := tx.Bucket([]byte(ssoGrants)).ForEach(func(id, _ []byte) error {
			if user, err := users.get(tx, string(id)); errors.Is(err, ErrNotFound) || err == nil && user.SSO == nil {
				stray = append(stray, string(id))
			}
			return nil
		})
		for _, id := range stray {
			err = errors.Join(err, ssoGrants.delete(tx, id))
		}
		return err
	})
}
