package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// The bounds of a password, in characters.
const (
	MinPasswordLength = 12
	MaxPasswordLength = 256
)

const (
	costFormat = "m=%d,t=%d,p=%d"
	keyLength  = 32
)

type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

var (
	// currentCost is OWASP's recommended argon2id setting for small servers.
	currentCost = cost{memoryKiB: 19 << 10, passes: 2, lanes: 1}
	// hashing bounds the memory that a burst of sign-ins can take.
	hashing  = make(chan struct{}, 2)
	encoding = base64.RawStdEncoding
)

// HashPassword returns an argon2id hash in the PHC string format.
func HashPassword(password string) string {
	salt := make([]byte, 16)
	rand.Read(salt)
	c := currentCost
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version, c.memoryKiB, c.passes, c.lanes,
		encoding.EncodeToString(salt), encoding.EncodeToString(c.derive(password, salt)))
}

// VerifyPassword reports whether the password has that hash. With an empty
// hash it takes as long and fails, so that timing does not tell who has an account.
func VerifyPassword(hash, password string) bool {
	parts := strings.Split(hash, "$")
	if len(parts) != 6 || parts[1] != "argon2id" {
		HashPassword(password)
		return false
	}
	var c cost
	_, costErr := fmt.Sscanf(parts[3], costFormat, &c.memoryKiB, &c.passes, &c.lanes)
	salt, saltErr := encoding.DecodeString(parts[4])
	want, keyErr := encoding.DecodeString(parts[5])
	if costErr != nil || saltErr != nil || keyErr != nil || c.passes == 0 || c.lanes == 0 {
		return false
	}
	return subtle.ConstantTimeCompare(want, c.derive(password, salt)) == 1
}

func (c cost) derive(password string, salt []byte) []byte {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	// Keyboards differ in how they encode accented letters.
	return argon2.IDKey(norm.NFC.Bytes([]byte(password)), salt, c.passes, c.memoryKiB, c.lanes, keyLength)
}
