package store

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

const links table[auth.Link] = "invitations" // by hash

// CreateLink stores a link in place of any earlier one for that address, and drops those that have expired.
func (s *Store) CreateLink(hash auth.TokenHash, link *auth.Link) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		err := links.deleteWhere(tx, func(old *auth.Link) bool { return old.Email == link.Email || old.Expires.Before(time.Now()) })
		return errors.Join(err, links.put(tx, string(hash), link))
	})
}

// Link finds a link, which may have expired.
func (s *Store) Link(hash auth.TokenHash) (*auth.Link, error) {
	return view(s, func(tx *bolt.Tx) (*auth.Link, error) { return links.get(tx, string(hash)) })
}

// Links lists the links, in no useful order. Some may have expired.
func (s *Store) Links() ([]*auth.Link, error) { return view(s, links.all) }

// DeleteLink revokes a link.
func (s *Store) DeleteLink(id string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return links.deleteWhere(tx, func(l *auth.Link) bool { return l.ID == id })
	})
}

// AcceptInvitation uses a link up and creates its person, in one transaction.
// They get no role in a team that has been deleted since.
func (s *Store) AcceptInvitation(hash auth.TokenHash, user *auth.User) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		link, err := links.get(tx, string(hash))
		if err != nil {
			return err
		}
		if teams.has(tx, link.Team) {
			user.SetRole(link.Team, link.Role)
		}
		return errors.Join(links.delete(tx, string(hash)), createUser(tx, user))
	})
}

// RedeemLink uses a link up and changes its person as ChangeUser does, in one transaction.
func (s *Store) RedeemLink(hash auth.TokenHash, change func(*auth.User) error) (user *auth.User, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		link, err := links.get(tx, string(hash))
		if err != nil {
			return err
		}
		user, err = changeUser(tx, link.UserID, "", change)
		return errors.Join(err, links.delete(tx, string(hash)))
	})
	return user, err
}
