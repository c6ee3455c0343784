package store

import (
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

const apiTokens table[auth.APIToken] = "apiTokens" // by hash

// APITokenByID finds a program's token, which may have expired.
func (s *Store) APITokenByID(id string) (*auth.APIToken, error) {
	all, err := view(s, apiTokens.all)
	if err != nil {
		return nil, err
	}
	for _, token := range all {
		if token.ID == id {
			return token, nil
		}
	}
	return nil, ErrNotFound
}

// APIToken finds a program's token.
func (s *Store) APIToken(hash auth.TokenHash) (*auth.APIToken, error) {
	return view(s, func(tx *bolt.Tx) (*auth.APIToken, error) { return apiTokens.get(tx, string(hash)) })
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
			if err := apiTokens.put(tx, string(hash), token); err != nil {
				return err
			}
		}
		return meta.Put(bootstrappedKey, []byte("true"))
	})
}
