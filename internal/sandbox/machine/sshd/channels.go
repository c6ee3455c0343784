package sshd

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"
)

// session runs one command. As under OpenSSH without a terminal, the command
// outlives its connection, until it writes to the broken pipe.
func (s *Server) session(ctx context.Context, opening ssh.NewChannel, forced string) {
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
			command.Go(func() { s.run(ctx, kill, channel, cmp.Or(forced, exec.Command)) })
		}
		if request.Type == "signal" {
			kill()
		}
	}
}

func (s *Server) run(ctx context.Context, kill func(), channel ssh.Channel, command string) {
	p := s.System.Command("/bin/bash", "-c", "--", command)
	var writing sync.Mutex
	p.Stdin, p.Stdout, p.Stderr = channel, lockedWriter{&writing, channel, kill}, lockedWriter{&writing, channel.Stderr(), kill}
	status := p.Run(ctx)
	// A machine that lost power reports nothing.
	if ctx.Err() == nil {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status & 0xff)}))
	}
	_ = channel.Close()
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
	if _, refused := granted.Extensions[noForwarding]; refused {
		_ = opening.Reject(ssh.Prohibited, "open failed")
		return
	}
	conn, err := s.dialTarget(ctx, opening.ExtraData())
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, err.Error())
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
	if target.Host == "localhost" {
		target.Host = "127.0.0.1"
	}
	to, err := netip.ParseAddrPort(net.JoinHostPort(target.Host, strconv.Itoa(int(target.Port))))
	if err != nil {
		return nil, &net.DNSError{Err: "Name or service not known", Name: target.Host}
	}
	return s.Dial(ctx, to)
}
