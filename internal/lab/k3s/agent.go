//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	nodePasswordFile = "/etc/rancher/node/password"
	joinInterval     = 2 * time.Second
)

func (n *node) startAgent(ctx context.Context) error {
	if err := n.joinAsNode(ctx, waysIn(n.config.Server.String()), n.config.Token); err != nil {
		return err
	}
	return notifySystemd()
}

// joinAsNode starts a kubelet and returns once its Node exists. Like k3s, it
// tries for ever, even with a wrong token.
func (n *node) joinAsNode(ctx context.Context, urls []string, token k3sconfig.Token) error {
	password, err := keepValue(nodePasswordFile, rand.Text())
	if err != nil {
		return err
	}
	request := nodeRequest{Name: n.name, Password: strings.TrimSpace(password), IPs: slices.Concat(n.config.NodeIPs, n.config.NodeExternalIPs)}
	var supervisor rest
	var grant nodeGrant
	err = until(ctx, "to join "+urls[0], joinInterval, func(ctx context.Context) (err error) {
		url := urls[0]
		urls = append(urls[1:], url)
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
