package auth

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheSamePasswordFitsItsHash(t *testing.T) {
	const password = "caf\u00e9 au lait"
	hash := HashPassword(password)
	assert.Contains(t, hash, "$argon2id$v=19$m=19456,t=2,p=1$")
	assert.NotEqual(t, hash, HashPassword(password), "each has its own salt")
	assert.True(t, VerifyPassword(hash, "cafe\u0301 au lait"), "however the accent is encoded")
	assert.False(t, VerifyPassword(hash, "cafe au lait"))

	for _, damaged := range []string{"", hash[:strings.LastIndex(hash, "$")+1], strings.Replace(hash, "t=2", "t=0", 1), strings.Replace(hash, "p=1", "p=0", 1)} {
		assert.False(t, VerifyPassword(damaged, password), damaged)
	}
}

func TestTokensAreRandomAndStoredAsSHA256(t *testing.T) {
	first, second := NewToken(), NewToken()
	assert.NotEqual(t, first, second)
	assert.Len(t, first, 52)
	assert.Equal(t, TokenHash("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"), HashToken("abc"))
}

func TestAttemptsAreLimitedForEachKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter(2, time.Minute)
		assert.Zero(t, l.Attempt("a")+l.Attempt("a"))
		assert.Equal(t, time.Minute, l.Attempt("a"))
		assert.Zero(t, l.Attempt("b"))
		time.Sleep(time.Minute)
		assert.Zero(t, l.Attempt("a"), "a refused attempt costs nothing")
		assert.Positive(t, l.Attempt("a"))
		l.Forget("a")
		assert.Zero(t, l.Attempt("a"))
	})
}

func TestAFloodOfKeysFreesNobodyAndIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter(1, time.Minute)
		for wave := range 5 {
			time.Sleep(time.Minute)
			l.Attempt("held")
			for i := range 2 * sweepAbove {
				l.Attempt(strconv.Itoa(i*10 + wave))
			}
			assert.Positive(t, l.Attempt("held"))
		}
		assert.Less(t, len(l.keys), 5*sweepAbove)
	})
}
