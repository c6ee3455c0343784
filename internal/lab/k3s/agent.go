//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/k3yard/k3yard/internal/lab/relay"
	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	nodePasswordFile = "/etc/rancher/node/password"
	joinInterval     = 2 * time.Second
)

func (n *node) startAgent(ctx context.Context) error {
	if err := n.joinAsNode(ctx, n.config.Server.String(), n.config.Token); err != nil {
		return err
	}
	return notifySystemd()
}

// joinAsNode starts a kubelet and returns once its Node exists. Like k3s, it
// tries for ever, even with a wrong token.
func (n *node) joinAsNode(ctx context.Context, url string, token k3sconfig.Token) error {
	password, err := keepValue(nodePasswordFile, rand.Text())
	if err != nil {
		return err
	}
	request := nodeRequest{Name: n.name, Password: password, IPs: slices.Concat(n.config.NodeIPs, n.config.NodeExternalIPs)}
	var supervisor rest
	var grant nodeGrant
	err = until(ctx, "to join "+url, joinInterval, func(ctx context.Context) (err error) {
		if supervisor, err = dialSupervisor(ctx, url, nodeUser, token); err != nil {
			return err
		}
		return supervisor.post(ctx, "/v1-k3s/node", request, &grant)
	})
	if err != nil {
		return err
	}
	if n.config.Role == k3sconfig.Agent {
		if err := n.balanceOverServers(ctx, supervisor); err != nil {
			return err
		}
	}
	return n.startKubelet(ctx, grant)
}

// dialSupervisor learns the cluster's CA, checks it against the token's pin,
// and from then on trusts nothing else.
func dialSupervisor(ctx context.Context, url, user string, token k3sconfig.Token) (rest, error) {
	url = strings.TrimSuffix(url, "/")
	stranger := newREST(url, &tls.Config{InsecureSkipVerify: true}) // the pin is checked next
	defer stranger.client.CloseIdleConnections()
	ca, err := stranger.send(ctx, http.MethodGet, "/cacerts", nil)
	if err != nil {
		return rest{}, fmt.Errorf("failed to get CA certs: %w", err)
	}
	if err := token.CheckCA(ca); err != nil {
		return rest{}, err
	}
	config, err := trusting(ca)
	supervisor := newREST(url, config)
	supervisor.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token.Password))
	return supervisor, err
}

// balanceOverServers serves innerURL from the servers' advertised addresses.
// The configured address is used only to learn the first of them.
func (n *node) balanceOverServers(ctx context.Context, supervisor rest) error {
	var servers atomic.Pointer[[]netip.AddrPort]
	refresh := func(ctx context.Context) error {
		var current []netip.AddrPort
		if err := supervisor.get(ctx, "/v1-k3s/apiservers", &current); err != nil {
			return err
		}
		servers.Store(&current)
		return nil
	}
	if err := until(ctx, "for the list of servers", joinInterval, refresh); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", strings.TrimPrefix(innerURL, "https://"))
	if err != nil {
		return err
	}
	balancer := relay.Relay{
		Targets: func() []netip.AddrPort { return *servers.Load() },
		Dial: func(ctx context.Context, target netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", target.String())
		},
	}
	go func() { n.fail(balancer.Serve(ctx, listener)) }()
	supervisor.url = innerURL
	go keep(ctx, "for the list of servers", 5*time.Second, refresh)
	return nil
}
