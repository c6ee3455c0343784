package backup

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"filippo.io/age"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/scrypt"
)

// A backup is an age file whose passphrase is the sealing key's text. Such a file may have no other
// stanza, so its salt says whose it is: the mark, the key's fingerprint, and nine random bytes.
const (
	saltMark         = "k3y"
	fingerprintBytes = 4
	saltBytes        = 16
	saltLabel        = "age-encryption.org/v1/scrypt"
	// workFactor is low because the passphrase is 256 random bits, which stretching does not improve.
	workFactor = 10
	// maxWorkFactor is the age tool's own, and bounds the memory that a foreign file can ask for.
	maxWorkFactor = 18
)

// Fingerprint names a sealing key without giving it away. It is how sha256sum's output for the key's file begins.
func Fingerprint(key []byte) string { return hex.EncodeToString(passphraseOf(key).fingerprint()) }

// WrongKeyError says which sealing key a backup wants.
type WrongKeyError struct{ Wanted, Given string }

func (e *WrongKeyError) Error() string {
	return fmt.Sprintf("wrong key: the backup was made with the sealing key whose fingerprint is %s, and the key given has %s. "+
		"Name the right one with --key-file. A backup from before a rotation needs the key of that time", e.Wanted, e.Given)
}

// passphrase is both ends of age's encryption.
type passphrase string

func passphraseOf(key []byte) passphrase { return passphrase(hex.EncodeToString(key)) }

func (p passphrase) fingerprint() []byte {
	sum := sha256.Sum256([]byte(p + "\n"))
	return sum[:fingerprintBytes]
}

// Wrap makes the stanza that age's own recipient would, which takes no salt from its caller.
func (p passphrase) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	copy(salt, saltMark+string(p.fingerprint()))
	wrappingKey, err := scrypt.Key([]byte(p), append([]byte(saltLabel), salt...), 1<<workFactor, 8, 1, chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.New(wrappingKey)
	if err != nil {
		return nil, err
	}
	return []*age.Stanza{{
		Type: "scrypt",
		Args: []string{base64.RawStdEncoding.EncodeToString(salt), strconv.Itoa(workFactor)},
		Body: aead.Seal(nil, make([]byte, chacha20poly1305.NonceSize), fileKey, nil),
	}}, nil
}

// Unwrap tells a wrong key from damage and from someone else's file.
func (p passphrase) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	wanted, ours := wantedFingerprint(stanzas)
	if ours && wanted != hex.EncodeToString(p.fingerprint()) {
		return nil, &WrongKeyError{Wanted: wanted, Given: hex.EncodeToString(p.fingerprint())}
	}
	identity, err := age.NewScryptIdentity(string(p))
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	fileKey, err := identity.Unwrap(stanzas)
	switch {
	case err == nil:
		return fileKey, nil
	case ours:
		return nil, ErrDamaged
	case errors.Is(err, age.ErrIncorrectIdentity):
		return nil, fmt.Errorf("%w: it is encrypted with age, but not with this key", ErrForeign)
	}
	return nil, ErrForeign
}

func wantedFingerprint(stanzas []*age.Stanza) (fingerprint string, found bool) {
	if len(stanzas) != 1 || stanzas[0].Type != "scrypt" || len(stanzas[0].Args) == 0 {
		return "", false
	}
	return fingerprintIn(stanzas[0].Args[0])
}

// peekFingerprint knows a backup by its beginning, without a key.
func peekFingerprint(content *bufio.Reader) (fingerprint string, found bool) {
	const beforeSalt = ageIntro + "-> scrypt "
	start, _ := content.Peek(len(beforeSalt) + base64.RawStdEncoding.EncodedLen(saltBytes))
	salt, isAge := strings.CutPrefix(string(start), beforeSalt)
	fingerprint, found = fingerprintIn(salt)
	return fingerprint, found && isAge
}

func fingerprintIn(encodedSalt string) (fingerprint string, found bool) {
	salt, err := base64.RawStdEncoding.DecodeString(encodedSalt)
	if err != nil || len(salt) != saltBytes || !bytes.HasPrefix(salt, []byte(saltMark)) {
		return "", false
	}
	return hex.EncodeToString(salt[len(saltMark):][:fingerprintBytes]), true
}
