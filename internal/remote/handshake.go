package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/pki"
)

// The ways in which a machine that answers can turn k3yard away.
var (
	// ErrHostKey says that the machine presented a key that is not one of its own.
	ErrHostKey = errors.New("the machine presented an unknown host key")
	ErrSignIn  = errors.New("the machine refused the sign-in")
	ErrSudo    = errors.New("sudo refused")
)

// BastionError says that it was the bastion that failed, and not the machine behind it.
type BastionError struct {
	Address string
	Err     error
}

func (e *BastionError) Error() string { return fmt.Sprintf("the bastion %s: %v", e.Address, e.Err) }

func (e *BastionError) Unwrap() error { return e.Err }

// keyTypes are the kinds of host key, the best first.
var keyTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}

// algorithms makes a server that has several keys present one of these types.
func algorithms(keys ...string) []string {
	var names []string
	for _, key := range keys {
		if keyType, _, _ := strings.Cut(key, " "); keyType == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			names = append(names, keyType)
		}
	}
	return slices.Compact(names)
}

// dialFunc opens a TCP connection, from here or from a bastion.
type dialFunc func(ctx context.Context, address string) (net.Conn, error)

// signIn sends no secret before the server has proved to hold one of the login's host keys, which it returns.
func signIn(ctx context.Context, dial dialFunc, login Login) (client *ssh.Client, hostKey string, err error) {
	methods, err := login.Secret.methods()
	if err != nil {
		return nil, "", err
	}
	var presented sync.Once
	client, err = handshake(ctx, dial, login.Address, &ssh.ClientConfig{
		User: login.User, Auth: methods, HostKeyAlgorithms: algorithms(login.HostKeys...),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if !slices.Contains(login.HostKeys, pki.AuthorizedKey(key)) {
				return fmt.Errorf("%w, %s", ErrHostKey, ssh.FingerprintSHA256(key))
			}
			presented.Do(func() { hostKey = pki.AuthorizedKey(key) })
			return nil
		},
	})
	switch {
	case err == nil:
		return client, hostKey, nil
	case errors.Is(err, ErrHostKey):
		err = cmp.Or(errors.Unwrap(err), err) // Without the library's words about its handshake.
	case lacksKeyType(err):
		err = fmt.Errorf("%w, of another type", ErrHostKey)
	case strings.Contains(err.Error(), "unable to authenticate"): // The library has no value for this error.
		err = fmt.Errorf("%w as %s", ErrSignIn, login.User)
	}
	return nil, "", err
}

func lacksKeyType(err error) bool {
	negotiation, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	return ok && negotiation.What == "host key"
}

func handshake(ctx context.Context, dial dialFunc, address string, config *ssh.ClientConfig) (*ssh.Client, error) {
	socket, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	link, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("no SSH server answered at %s: %w", address, ctx.Err())
	} else if err != nil {
		return nil, err
	}
	return ssh.NewClient(link, channels, requests), nil
}

// approach returns the way to a target's SSH port, and what ends that way.
func approach(ctx context.Context, route Route, target Target) (dial dialFunc, hangUp func(), err error) {
	if target.Bastion == nil {
		return route.Dial, func() {}, nil
	}
	bastion, err := route.bastions.signIn(ctx, route.Dial, *target.Bastion)
	if err != nil {
		return nil, nil, &BastionError{Address: target.Bastion.Address, Err: err}
	}
	dial = func(ctx context.Context, address string) (net.Conn, error) {
		socket, err := bastion.DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, fmt.Errorf("reach %s from the bastion: %w", address, err)
		}
		return socket, nil
	}
	return dial, func() { _ = bastion.Close() }, nil
}

// errKeySeen ends a handshake that has served its purpose.
var errKeySeen = errors.New("the host key has been seen")

// Scan returns the target's best host key that is wanted, or nothing if it has none such. It signs in only to the bastion.
func Scan(ctx context.Context, route Route, target Target, wanted func(ssh.PublicKey) bool) (ssh.PublicKey, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	dial, hangUp, err := approach(ctx, route, target)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	for left := slices.Clone(keyTypes); len(left) > 0; {
		var key ssh.PublicKey
		_, err := handshake(ctx, dial, target.Address, &ssh.ClientConfig{
			HostKeyAlgorithms: algorithms(left...),
			HostKeyCallback: func(_ string, _ net.Addr, presented ssh.PublicKey) error {
				key = presented
				return errKeySeen
			},
		})
		switch {
		case lacksKeyType(err):
			return nil, nil
		case !errors.Is(err, errKeySeen):
			return nil, err
		case wanted(key):
			return key, nil
		}
		left = left[max(0, slices.Index(left, key.Type()))+1:]
	}
	return nil, nil
}
