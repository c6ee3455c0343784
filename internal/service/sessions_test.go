package service

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
)

func TestOnlyThePrintedTokenClaimsTheInstallationAndOnlyOnce(t *testing.T) {
	y := unclaimedYard(t)
	for _, wrong := range []string{"", y.SetupToken()[1:], y.SetupToken() + "x"} {
		_, err := y.Claim(t.Context(), wrong, adminEmail, adminPassword, here)
		assert.Equal(t, Forbidden, kindOf(err))
	}

	var claims atomic.Int32
	var racers sync.WaitGroup
	for i := range 4 {
		racers.Go(func() {
			if _, err := y.Claim(t.Context(), y.SetupToken(), fmt.Sprintf("admin%d@example.com", i), adminPassword, here); err == nil {
				claims.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, claims.Load())
}

func TestABadEmailAndAShortPasswordAreReportedTogether(t *testing.T) {
	y := unclaimedYard(t)
	_, err := y.Claim(t.Context(), y.SetupToken(), "Admin <admin@example.com>", "short", here)
	assert.Equal(t, []string{"email", "password"}, locations(err))
	require.NoError(t, y.CheckSetupToken(t.Context(), y.SetupToken()), "a typing mistake must not use the link up")
}

func TestSignInIgnoresTheEmailsCaseAndHidesWhoHasAnAccount(t *testing.T) {
	y := newYard(t)
	_, err := y.SignIn(t.Context(), " Admin@Example.com ", adminPassword, here)
	require.NoError(t, err)

	_, wrongPassword := y.SignIn(t.Context(), adminEmail, "not the password", here)
	_, stranger := y.SignIn(t.Context(), "nobody@example.com", adminPassword, here)
	assert.Equal(t, Unauthenticated, kindOf(wrongPassword))
	assert.Equal(t, wrongPassword, stranger)
}

func TestGuessingLocksOutTheGuesserAndNotTheOwner(t *testing.T) {
	y := newYard(t)
	for i := range 5 {
		_, err := y.SignIn(t.Context(), adminEmail, "a guess", fmt.Sprintf("2001:db8::%d", i+1))
		require.Equal(t, Unauthenticated, kindOf(err))
	}
	_, err := y.SignIn(t.Context(), adminEmail, adminPassword, "2001:db8::ffff")
	assert.Equal(t, TooManyAttempts, kindOf(err), "one IPv6 network is one client")

	_, err = y.SignIn(t.Context(), adminEmail, adminPassword, here)
	assert.NoError(t, err)
}

func TestAnExpiredSessionIsRefused(t *testing.T) {
	y := newYard(t)
	require.NoError(t, y.store.CreateSession(auth.HashToken("old"), &auth.Session{UserID: y.admin.ID, Expires: now().Add(-time.Second)}))
	_, err := y.ActorForSession(t.Context(), "old", here)
	assert.Equal(t, Unauthenticated, kindOf(err))
}

func TestTheBootstrapTokenCountsOnlyOnTheFirstStart(t *testing.T) {
	y := unclaimedYard(t)
	first, second := strings.Repeat("a", 32), strings.Repeat("b", 32)
	require.Error(t, y.Bootstrap(first[1:]))
	require.NoError(t, y.Bootstrap(first))
	require.NoError(t, y.Bootstrap(second))

	actor, err := y.ActorForToken(t.Context(), first, here)
	require.NoError(t, err)
	assert.True(t, actor.Admin)
	for _, refused := range []string{second, ""} {
		_, err = y.ActorForToken(t.Context(), refused, here)
		assert.Equal(t, Unauthenticated, kindOf(err))
	}
}
