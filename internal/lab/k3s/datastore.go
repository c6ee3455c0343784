//go:build linux

package main

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
)

// bootstrapPrefix is where etcd holds the bootstrap data, so that every snapshot carries it.
const bootstrapPrefix = "/bootstrap/"

var errOtherToken = errors.New("bootstrap data already found and encrypted with different token")

type etcdPair struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
}

func readKeys(ctx context.Context, etcd rest, prefix string) ([]etcdPair, error) {
	var found struct {
		Pairs []etcdPair `json:"kvs"`
	}
	err := etcd.post(ctx, "/v3/kv/range", etcdPair{Key: []byte(prefix), RangeEnd: []byte(prefix + "\xff")}, &found)
	return found.Pairs, err
}

func shortHash(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:6])
}

func cipherOf(password string) (cipher.AEAD, error) {
	key := sha256.Sum256([]byte(bootstrapPrefix + password))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// store seals the bootstrap data with the server token.
func (b bootstrap) store(ctx context.Context, etcd rest) error {
	whole, jsonErr := json.Marshal(b)
	sealer, err := cipherOf(b.Passwords.Server)
	if err := errors.Join(jsonErr, err); err != nil {
		return err
	}
	pair := etcdPair{Key: []byte(bootstrapPrefix + shortHash(b.Passwords.Server)), Value: sealer.Seal(nil, nil, whole, nil)}
	return etcd.post(ctx, "/v3/kv/put", pair, nil)
}

func openBootstrap(stored []etcdPair, password string) (b bootstrap, err error) {
	if len(stored) != 1 {
		return b, errors.New("no bootstrap data found in the datastore")
	}
	opener, err := cipherOf(password)
	if err != nil {
		return b, err
	}
	whole, err := opener.Open(nil, nil, stored[0].Value, nil)
	if err != nil {
		return b, errOtherToken
	}
	return b, json.Unmarshal(whole, &b)
}
