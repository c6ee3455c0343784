//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/k3yard/k3yard/internal/lab/relay"
)

const (
	knownServersFile = agentDir + "/etc/k3s-agent-load-balancer.json"
	// silenceLimit ends the connections to a dead server, as k3s's health checks do.
	silenceLimit = 8 * time.Second
)

// knownServers outlasts a restart, but not a change of the configured server.
type knownServers struct {
	ServerURL       string
	ServerAddresses []netip.AddrPort
}

// waysIn lists the URLs through which an agent may find its cluster.
func waysIn(configured string) []string {
	urls := []string{configured}
	var known knownServers
	if saved, err := os.ReadFile(knownServersFile); err == nil && json.Unmarshal(saved, &known) == nil && known.ServerURL == configured {
		for _, address := range known.ServerAddresses {
			urls = append(urls, "https://"+address.String())
		}
	}
	return urls
}

// balanceOverServers serves innerURL from the servers' advertised addresses.
// The configured address is used only while those do not answer.
func (n *node) balanceOverServers(ctx context.Context, supervisor rest) error {
	var servers atomic.Pointer[[]netip.AddrPort]
	servers.Store(new([]netip.AddrPort))
	refresh := func(ctx context.Context) error {
		var current []netip.AddrPort
		if err := supervisor.get(ctx, "/v1-k3s/apiservers", &current); err != nil {
			last := *servers.Load()
			if configured, err := netip.ParseAddrPort(n.config.Server.Host); err == nil && !slices.Contains(last, configured) {
				servers.Store(new(append(slices.Clone(last), configured)))
			}
			return err
		}
		servers.Store(&current)
		saved, err := json.Marshal(knownServers{n.config.Server.String(), current})
		return errors.Join(err, writeFiles(map[string][]byte{knownServersFile: saved}))
	}
	if err := until(ctx, "for the list of servers", joinInterval, refresh); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", strings.TrimPrefix(innerURL, "https://"))
	if err != nil {
		return err
	}
	balancer := relay.Relay{Targets: func() []netip.AddrPort { return *servers.Load() }, Dial: dialServer}
	go func() { n.fail(balancer.Serve(ctx, listener)) }()
	supervisor.url = innerURL
	go keep(ctx, "for the list of servers", 5*time.Second, refresh)
	return nil
}

func dialServer(ctx context.Context, target netip.AddrPort) (net.Conn, error) {
	dialer := net.Dialer{KeepAlive: silenceLimit / 2, Control: func(_, _ string, socket syscall.RawConn) error {
		var optionErr error
		err := socket.Control(func(fd uintptr) {
			optionErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silenceLimit.Milliseconds()))
		})
		return errors.Join(err, optionErr)
	}}
	return dialer.DialContext(ctx, "tcp", target.String())
}
