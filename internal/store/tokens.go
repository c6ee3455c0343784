package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

const (
	apiTokens table[auth.APIToken] = "apiTokens" // by hash
	// apiTokenIDs may name a token that is gone, until the next one is created.
	apiTokenIDs table[auth.TokenHash] = "apiTokenIDs"
)

// ErrFull says that there is no room for another record.
var ErrFull = errors.New("no room for more")

// APITokenByID finds a program's token, which may have expired.
func (s *Store) APITokenByID(id string) (*auth.APIToken, error) {
	return view(s, func(tx *bolt.Tx) (*auth.APIToken, error) { return apiTokenByID(tx, id) })
}

func apiTokenByID(tx *bolt.Tx, id string) (*auth.APIToken, error) {
	hash, err := apiTokenIDs.get(tx, id)
	if err != nil {
		return nil, err
	}
	return apiTokens.get(tx, string(*hash))
}

// APIToken finds a program's token, which may have expired.
func (s *Store) APIToken(hash auth.TokenHash) (*auth.APIToken, error) {
	return view(s, func(tx *bolt.Tx) (*auth.APIToken, error) { return apiTokens.get(tx, string(hash)) })
}

// APITokens lists every token, in no useful order.
func (s *Store) APITokens() ([]*auth.APIToken, error) { return view(s, apiTokens.all) }

// CreateAPIToken stores a token in place of the expired ones of its team or person. It fails
// with ErrExists if they have one of that name, with ErrFull if they have the most allowed,
// and with ErrNotFound if they, or the token's parent, are gone.
func (s *Store) CreateAPIToken(hash auth.TokenHash, token *auth.APIToken, most int) error {
	sibling := func(other *auth.APIToken) bool { return other.Team == token.Team && other.UserID == token.UserID }
	return s.db.Update(func(tx *bolt.Tx) error {
		if !teams.has(tx, token.Team) && !users.has(tx, token.UserID) {
			return ErrNotFound
		}
		if _, err := apiTokenByID(tx, token.ParentID); token.ParentID != "" && err != nil {
			return err
		}
		if err := apiTokens.deleteWhere(tx, func(old *auth.APIToken) bool { return sibling(old) && old.Expired(token.CreatedAt) }); err != nil {
			return err
		}
		held, err := apiTokens.all(tx)
		if err != nil {
			return err
		}
		held = slices.DeleteFunc(held, func(other *auth.APIToken) bool { return !sibling(other) })
		switch {
		case slices.ContainsFunc(held, func(other *auth.APIToken) bool { return other.Name == token.Name }):
			return ErrExists
		case len(held) >= most:
			return ErrFull
		}
		return putAPIToken(tx, hash, token)
	})
}

func putAPIToken(tx *bolt.Tx, hash auth.TokenHash, token *auth.APIToken) error {
	swept := apiTokenIDs.deleteWhere(tx, func(old *auth.TokenHash) bool { return !apiTokens.has(tx, string(*old)) })
	return errors.Join(swept, apiTokens.put(tx, string(hash), token), apiTokenIDs.put(tx, token.ID, &hash))
}

// NoteAPITokenUse sets a token's last use.
func (s *Store) NoteAPITokenUse(hash auth.TokenHash, at time.Time) error {
	_, err := update(s, apiTokens, string(hash), func(token *auth.APIToken) error {
		token.LastUsed = at
		return nil
	})
	return err
}

// DeleteAPIToken deletes a token and those that descend from it, and returns them, itself first.
func (s *Store) DeleteAPIToken(id string) (deleted []*auth.APIToken, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		if deleted, err = deleteAPITokens(tx, func(t *auth.APIToken) bool { return t.ID == id }); err == nil && len(deleted) == 0 {
			return ErrNotFound
		}
		return err
	})
	return deleted, err
}

// deleteAPITokens deletes and returns the tokens that match, followed by those that descend from them.
func deleteAPITokens(tx *bolt.Tx, match func(*auth.APIToken) bool) ([]*auth.APIToken, error) {
	all, err := apiTokens.all(tx)
	if err != nil {
		return nil, err
	}
	deleted := slices.DeleteFunc(slices.Clone(all), func(t *auth.APIToken) bool { return !match(t) })
	doomed := map[string]bool{}
	for i := 0; i < len(deleted); i++ {
		doomed[deleted[i].ID] = true
		for _, token := range all {
			if token.ParentID == deleted[i].ID && !match(token) {
				deleted = append(deleted, token)
			}
		}
	}
	return deleted, apiTokens.deleteWhere(tx, func(token *auth.APIToken) bool { return doomed[token.ID] })
}

// Bootstrap stores the token, if one is given, on the data's first start. Later
// calls store nothing and fail with ErrExists.
func (s *Store) Bootstrap(hash auth.TokenHash, token *auth.APIToken) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		meta := tx.Bucket(metaBucket)
		if meta.Get(bootstrappedKey) != nil {
			return ErrExists
		}
		if token != nil {
			if err := putAPIToken(tx, hash, token); err != nil {
				return err
			}
		}
		return meta.Put(bootstrappedKey, []byte("true"))
	})
}
