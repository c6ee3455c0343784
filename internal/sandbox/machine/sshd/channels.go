package sshd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// session runs one command. As under OpenSSH without a terminal, the command
// outlives its connection, until it writes to the broken pipe.
func (s *Server) session(ctx, connected context.Context, opening ssh.NewChannel, client *ssh.ServerConn) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	var command sync.WaitGroup
	defer command.Wait()
	started := false
	for request := range requests {
		var exec struct{ Command string }
		accepted := request.Type == "exec" && !started && ssh.Unmarshal(request.Payload, &exec) == nil
		_ = request.Reply(accepted, nil)
		if accepted {
			started = true
			command.Go(func() { s.run(ctx, connected, kill, channel, s.login(client, exec.Command)) })
		}
		if request.Type == "signal" {
			kill()
		}
	}
}

func (s *Server) login(client *ssh.ServerConn, command string) *shell.Process {
	p := s.System.Login(client.User(), "/bin/bash", "-c", "--", cmp.Or(client.Permissions.CriticalOptions[forceCommand], command))
	from, fromPort, _ := net.SplitHostPort(client.RemoteAddr().String())
	to, toPort, _ := net.SplitHostPort(client.LocalAddr().String())
	p.Env["SSH_CONNECTION"] = strings.Join([]string{from, fromPort, to, toPort}, " ")
	return p
}

func (s *Server) run(ctx, connected context.Context, kill func(), channel ssh.Channel, p *shell.Process) {
	var writing sync.Mutex
	p.Stdin, p.Stdout, p.Stderr = channel, lockedWriter{&writing, channel, kill}, lockedWriter{&writing, channel.Stderr(), kill}
	status, ran := s.throughGate(ctx, connected, p)
	// A machine that lost power reports nothing.
	if ran && ctx.Err() == nil {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status & 0xff)}))
	}
	_ = channel.Close()
}

// throughGate runs a login's command, unless an interceptor holds it back.
func (s *Server) throughGate(ctx, connected context.Context, p *shell.Process) (status int, ran bool) {
	intercept := s.Gate.Interceptor()
	if intercept == nil {
		return p.Run(ctx), true
	}
	input, _ := io.ReadAll(p.Stdin) // The command gets as much as has arrived.
	p.Stdin = bytes.NewReader(input)
	intercept(connected, disturb.Change{Channel: disturb.SSH, Machine: s.Name, Action: p.Args[len(p.Args)-1], Input: input}, func() bool {
		status, ran = p.Run(ctx), true
		return status == 0
	})
	return status, ran
}

// lockedWriter lets the commands of a pipeline share a channel.
type lockedWriter struct {
	mu     *sync.Mutex
	to     io.Writer
	broken func()
}

func (w lockedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.to.Write(data)
	if err != nil {
		w.broken()
	}
	return n, err
}

func (s *Server) forward(ctx context.Context, opening ssh.NewChannel, granted *ssh.Permissions) {
	if _, refused := granted.Extensions[noForwarding]; refused || s.Access.NoForwarding {
		_ = opening.Reject(ssh.Prohibited, "open failed")
		return
	}
	conn, err := s.dialTarget(ctx, opening.ExtraData())
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, reason(err))
		return
	}
	channel, requests, err := opening.Accept()
	if err != nil {
		_ = conn.Close()
		return
	}
	var copies sync.WaitGroup
	copies.Go(func() {
		_, _ = io.Copy(conn, channel)
		if half, ok := conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	})
	copies.Go(func() {
		_, _ = io.Copy(channel, conn)
		_ = channel.Close()
	})
	ssh.DiscardRequests(requests)
	_ = conn.Close()
	copies.Wait()
}

func (s *Server) dialTarget(ctx context.Context, payload []byte) (net.Conn, error) {
	var target struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if err := ssh.Unmarshal(payload, &target); err != nil {
		return nil, err
	}
	if target.Port > math.MaxUint16 {
		return nil, syscall.EINVAL
	}
	return s.Dial(ctx, target.Host, uint16(target.Port))
}

// reason words a failed dial as OpenSSH does, which passes on the C library's text.
func reason(err error) string {
	for errno, text := range map[syscall.Errno]string{
		syscall.ECONNREFUSED: "Connection refused", syscall.EHOSTUNREACH: "No route to host",
		syscall.ENETUNREACH: "Network is unreachable", syscall.ETIMEDOUT: "Connection timed out",
	} {
		if errors.Is(err, errno) {
			return text
		}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	return err.Error()
}
