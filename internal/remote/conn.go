// Package remote is k3yard's SSH client. It always checks host keys, against
// those stored for the machine and never against its address.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	connectTimeout = 15 * time.Second
	keepAliveEvery = 15 * time.Second
	// maxOutput is how much of the end of a command's output is kept.
	maxOutput = 1 << 20
)

// Conn is a connection whose commands run as root. It closes itself when the machine stops answering.
type Conn struct {
	client *ssh.Client
	// HostKey is the key that the machine proved to hold.
	HostKey   string
	elevation elevation
	// hangUp ends the connection to the bastion.
	hangUp func()
	closed chan struct{}
}

// Connect opens a connection of the caller's own.
func Connect(ctx context.Context, route Route, target Target) (*Conn, error) {
	return open(ctx, route, target, true)
}

// SignIn is Connect without sudo. It runs nothing, so it suits an account that may only forward connections.
func SignIn(ctx context.Context, route Route, target Target) (*Conn, error) {
	return open(ctx, route, target, false)
}

func open(ctx context.Context, route Route, target Target, asRoot bool) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	dial, hangUp, err := approach(ctx, route, target)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, hangUp)()
	conn := &Conn{hangUp: hangUp, closed: make(chan struct{})}
	if conn.client, conn.HostKey, err = signIn(ctx, dial, target.Login); err != nil {
		hangUp()
		return nil, err
	}
	go func() {
		_ = conn.client.Wait()
		hangUp()
		close(conn.closed)
	}()
	defer context.AfterFunc(ctx, conn.Close)()
	if asRoot {
		if err := conn.elevate(ctx, target.Login); err != nil {
			conn.Close()
			return nil, err
		}
	}
	go conn.keepAlive()
	return conn, nil
}

func (c *Conn) keepAlive() {
	ticker := time.NewTicker(keepAliveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-c.closed:
			return
		case <-ticker.C:
			unanswered := time.AfterFunc(2*keepAliveEvery, c.Close)
			_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil)
			unanswered.Stop()
		}
	}
}

// Close ends the connection. The bastion's goes first: closing a channel of a silent one would wait.
func (c *Conn) Close() {
	c.hangUp()
	_ = c.client.Close()
}

func (c *Conn) alive() bool {
	select {
	case <-c.closed:
		return false
	default:
		return true
	}
}

// ExitError says that a command ran and failed, as opposed to not being run.
type ExitError struct {
	Status int
	// Output is the command's standard output, and then its standard error.
	Output string
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", e.Status, e.LastLine()), ": ")
}

// LastLine is usually the one that names the cause.
func (e *ExitError) LastLine() string {
	output := strings.TrimSpace(e.Output)
	return output[strings.LastIndex(output, "\n")+1:]
}

// Run runs a shell script and returns its standard output.
func (c *Conn) Run(ctx context.Context, script string, input []byte) (string, error) {
	var stdout tail
	err := c.Stream(ctx, script, bytes.NewReader(input), &stdout)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Output = string(stdout) + exit.Output
	}
	if err != nil {
		return "", err
	}
	return string(stdout), nil
}

// Stream is Run for input and output of any size. After the context has ended, they may still be in use.
func (c *Conn) Stream(ctx context.Context, script string, stdin io.Reader, stdout io.Writer) error {
	// OpenSSH keeps a closed session open until its command ends, and a hung machine
	// opens none, so wait for neither.
	ended := make(chan error, 1)
	script, stdin = c.elevation.wrap(marked(script), stdin)
	go func() { ended <- c.runSession(ctx, script, stdin, &afterMark{to: stdout}) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-ended:
		return err
	}
}

func (c *Conn) runSession(ctx context.Context, script string, stdin io.Reader, stdout io.Writer) error {
	session, err := c.client.NewSession()
	if err != nil {
		return fmt.Errorf("open an SSH session: %w", err)
	}
	defer session.Close()
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	var stderr tail
	session.Stdin, session.Stdout, session.Stderr = stdin, stdout, &stderr
	err = session.Run(script)
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok && exit.Signal() == "" {
		return &ExitError{Status: exit.ExitStatus(), Output: string(stderr)}
	}
	return cmp.Or(ctx.Err(), err)
}

// ArrivedAt is the machine's own address at which the connection came in. It is invalid if the server does not say.
func (c *Conn) ArrivedAt(ctx context.Context) netip.Addr {
	defer context.AfterFunc(ctx, c.Close)()
	var output tail
	_ = c.runSession(ctx, `sh -c 'echo "$SSH_CONNECTION"'`, nil, &output) // sudo would drop the variable.
	words := strings.Fields(string(output))
	if len(words) < 4 {
		return netip.Addr{}
	}
	address, _ := netip.ParseAddr(words[len(words)-2])
	return address.Unmap()
}

// Dial connects to an address as seen from the machine.
func (c *Conn) Dial(ctx context.Context, address string) (net.Conn, error) {
	return c.client.DialContext(ctx, "tcp", address)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}
