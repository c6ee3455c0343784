// Package sshd is a simulated machine's SSH server, and its ssh-keygen.
package sshd

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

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
	Dial func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// Impostor reports whether to present a host key that nobody knows.
	Impostor func() bool
	// Logins counts authenticated connections.
	Logins *atomic.Int64

	hostKey atomic.Pointer[ssh.Signer]
}

// Daemon is the sshd program: -t checks the host key, and -D serves with it.
func (s *Server) Daemon(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("D t", 0)
	if err != nil {
		return err
	}
	load := func() error {
		key, err := readPrivateKey(p.Disk, HostKeyFile)
		if flags.Has("D") {
			s.hostKey.Store(&key)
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
			channels.Go(func() { s.session(powered, channel, client.Permissions.CriticalOptions[forceCommand]) })
		case "direct-tcpip":
			channels.Go(func() { s.forward(ctx, channel, client.Permissions) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "unknown channel type")
		}
	}
}

func (s *Server) config() (*ssh.ServerConfig, error) {
	key := s.hostKey.Load()
	if key == nil || *key == nil {
		return nil, errors.New("no host key")
	}
	config := &ssh.ServerConfig{
		ServerVersion:     "SSH-2.0-OpenSSH_9.6p1 Ubuntu",
		PublicKeyCallback: s.authorize,
		AuthLogCallback: func(_ ssh.ConnMetadata, _ string, err error) {
			if err == nil {
				s.Logins.Add(1)
			}
		},
	}
	config.AddHostKey(*key)
	if !s.Impostor() {
		return config, nil
	}
	stranger, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		return nil, err
	}
	config.AddHostKey(stranger)
	return config, nil
}

const (
	forceCommand = "force-command"
	noForwarding = "no-port-forwarding"
)

func (s *Server) authorize(conn ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
	f, err := s.System.Disk.Get(AuthorizedKeysFile)
	if err != nil || conn.User() != "root" || f.Mode&0o022 != 0 {
		return nil, errors.New("permission denied")
	}
	for rest := f.Data; ; {
		key, _, options, next, err := ssh.ParseAuthorizedKey(rest)
		if err != nil {
			return nil, err
		}
		if rest = next; !bytes.Equal(key.Marshal(), offered.Marshal()) {
			continue
		}
		granted := &ssh.Permissions{CriticalOptions: map[string]string{}, Extensions: map[string]string{}}
		for _, option := range options {
			if command, ok := strings.CutPrefix(option, "command="); ok {
				granted.CriticalOptions[forceCommand], err = strconv.Unquote(command)
			}
			if option == noForwarding || option == "restrict" {
				granted.Extensions[noForwarding] = ""
			}
		}
		return granted, err
	}
}
