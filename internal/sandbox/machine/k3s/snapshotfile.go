package k3s

import (
	"bytes"
	"compress/gzip"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// A snapshot file is snapshotMagic, the contents sealed with the server's
// password, and a SHA-256 of both. It refers to nothing outside itself.
const snapshotMagic = "\x00\xed\xda\x0csimulated etcd snapshot\r\n"

var errWrongToken = errors.New("bootstrap data already found and encrypted with different token")

// contents are all that a datastore holds, apart from its members.
type contents struct {
	bootstrap
	Version string `json:"version"`
	Objects []byte `json:"objects"`
}

func sealer(password string) (cipher.AEAD, error) {
	key := sha256.Sum256([]byte(password))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (c contents) seal() ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	aead, err := sealer(c.Passwords.Server)
	if err := errors.Join(err, json.NewEncoder(zipper).Encode(c), zipper.Close()); err != nil {
		return nil, err
	}
	file := aead.Seal([]byte(snapshotMagic), nil, packed.Bytes(), nil)
	sum := sha256.Sum256(file)
	return append(file, sum[:]...), nil
}

func unseal(file []byte, password string) (c contents, err error) {
	end := len(file) - sha256.Size
	if end < len(snapshotMagic) || !bytes.HasPrefix(file, []byte(snapshotMagic)) {
		return c, errors.New("snapshot missing hash but --skip-hash-check=false")
	}
	if sum := sha256.Sum256(file[:end]); !bytes.Equal(sum[:], file[end:]) {
		return c, fmt.Errorf("expected sha256 %x, got %x", file[end:], sum)
	}
	aead, err := sealer(password)
	if err != nil {
		return c, err
	}
	packed, err := aead.Open(nil, nil, file[len(snapshotMagic):end], nil)
	if err != nil {
		return c, errWrongToken
	}
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return c, err
	}
	err = json.NewDecoder(unzipper).Decode(&c)
	return c, err
}
