package service

import (
	"maps"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
)

const (
	ssoFlowLifetime = 10 * time.Minute
	maxSSOFlows     = 10_000
	maxNextLength   = 2000
)

// ssoFlow is a sign-in whose browser is away at the provider.
type ssoFlow struct {
	challenge idp.Challenge
	// browser is the hash of a secret that only the browser which began has.
	browser  auth.TokenHash
	settings *idp.Settings
	client   *idp.Client
	// connecting is the id of the signed-in person who is connecting their account, if any.
	connecting string
	next       string
	expires    time.Time
}

// ssoFlows lives in memory: after a restart, people press the button again. The zero value is ready.
type ssoFlows struct {
	mu       sync.Mutex
	byState  map[string]ssoFlow
	attempts *auth.Limiter
}

// throttle bounds what strangers can have k3yard ask of the provider, and write to the audit trail.
func (f *ssoFlows) throttle(from string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.attempts == nil {
		f.attempts = auth.NewLimiter(100, time.Second)
	}
	if f.attempts.Attempt(clientKey(from)) > 0 {
		return refuse(TooManyAttempts, "Too many attempts. Try again in a moment.")
	}
	return nil
}

func (f *ssoFlows) add(flow ssoFlow) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byState == nil {
		f.byState = map[string]ssoFlow{}
	}
	present := now()
	maps.DeleteFunc(f.byState, func(_ string, old ssoFlow) bool { return old.expires.Before(present) })
	if len(f.byState) >= maxSSOFlows {
		return refuse(TooManyAttempts, "Too many sign-ins are under way. Try again in a few minutes.")
	}
	f.byState[flow.challenge.State] = flow
	return nil
}

// take gives a flow out once, and only to its own browser.
func (f *ssoFlows) take(state, browser string) (ssoFlow, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	flow, found := f.byState[state]
	delete(f.byState, state)
	return flow, found && flow.browser == auth.HashToken(browser) && flow.expires.After(now())
}
