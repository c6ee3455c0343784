// Package sshd is a simulated machine's SSH server, and its ssh-keygen.
package sshd

import (
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/systemd"
)

// Unit is the content of ssh.service.
const Unit = `[Unit]
Description=OpenBSD Secure Shell server
[Service]
Type=notify
ExecStart=/usr/sbin/sshd -D
[Install]
WantedBy=multi-user.target
`

// Server serves one boot of a machine. As on Ubuntu, where systemd holds the
// socket, the port and its connections outlast a restart of the service.
type Server struct {
	System *shell.System
	// Dial opens a forwarded connection.
	Dial func(ctx context.Context, host string, port uint16) (net.Conn, error)
	// Impostor reports whether to present a host key that nobody knows.
	Impostor func() bool
	Access   Access
	Counts   *Counts
	// Gate sees each command, as one on the machine of that Name.
	Gate *disturb.Gate
	Name string

	hostKeys atomic.Pointer[[]ssh.Signer]
}

// LoadKeys has new connections use the host keys that are on the disk now.
func (s *Server) LoadKeys() error {
	keys, err := readHostKeys(s.System.Disk)
	s.hostKeys.Store(&keys)
	return err
}

// Daemon is the sshd program: -t checks the host keys, and -D serves with them.
func (s *Server) Daemon(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("D t", 0)
	if err != nil {
		return err
	}
	load := func() error {
		keys, err := readHostKeys(p.Disk)
		if flags.Has("D") {
			s.hostKeys.Store(&keys)
		}
		if err != nil {
			return p.Fail(1, "Unable to load host key: %v\nsshd: no hostkeys available -- exiting.", err)
		}
		return nil
	}
	if err := load(); err != nil || !flags.Has("D") {
		return err
	}
	systemd.Notify(ctx, func() { _ = load() }) // load has logged its failure
	<-ctx.Done()
	return nil
}

// Serve accepts connections until ctx ends, and then closes them all.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var conns sync.WaitGroup
	defer conns.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		conns.Go(func() { s.serveConn(ctx, conn) })
	}
}

func (s *Server) serveConn(powered context.Context, conn net.Conn) {
	var channels sync.WaitGroup
	defer channels.Wait()
	ctx, cancel := context.WithCancel(powered)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	config, err := s.config()
	if err != nil {
		return
	}
	client, opened, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	// OpenSSH also answers a keepalive with a refusal.
	channels.Go(func() { ssh.DiscardRequests(requests) })
	for channel := range opened {
		switch channel.ChannelType() {
		case "session":
			channels.Go(func() { s.session(powered, ctx, channel, client) })
		case "direct-tcpip":
			channels.Go(func() { s.forward(ctx, channel, client.Permissions) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "unknown channel type")
		}
	}
}

func (s *Server) config() (*ssh.ServerConfig, error) {
	keys := s.hostKeys.Load()
	if keys == nil || len(*keys) == 0 {
		return nil, errors.New("no host key")
	}
	config := s.authentication()
	if s.Impostor() {
		stranger, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		if err != nil {
			return nil, err
		}
		keys = &[]ssh.Signer{stranger}
	}
	for _, key := range *keys {
		config.AddHostKey(key)
	}
	return config, nil
}
