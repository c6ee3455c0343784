package remote

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/crypto/ssh"
)

// signInsAtOnce leaves room for others below the ten at which sshd starts to drop connections.
const signInsAtOnce = 4

// turns keeps the many machines behind one bastion from all signing in to it at once.
type turns struct {
	mu    sync.Mutex
	taken map[string]chan struct{}
}

func (t *turns) at(address string) chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.taken[address] == nil {
		t.taken[address] = make(chan struct{}, signInsAtOnce)
	}
	return t.taken[address]
}

// signIn waits for a turn, unless t is nil.
func (t *turns) signIn(ctx context.Context, dial dialFunc, login Login) (*ssh.Client, error) {
	if t != nil {
		taken := t.at(login.Address)
		select {
		case taken <- struct{}{}:
			defer func() { <-taken }()
		case <-ctx.Done():
			return nil, fmt.Errorf("no SSH server answered at %s: %w", login.Address, ctx.Err())
		}
	}
	client, _, err := signIn(ctx, dial, login)
	return client, err
}
