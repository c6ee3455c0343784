package node_test

import (
	"bytes"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// site builds a cluster by hand in the sandbox, from what this package renders.
type site struct {
	*testing.T
	box     *sandboxtest.Server
	api     *hcloud.Client
	network *hcloud.Network
	record  *cluster.Cluster
	secrets *pki.Secrets
	// bastion is the way to machines without a public address.
	bastion *guest
}

func newSite(t *testing.T, keys string) *site {
	t.Parallel()
	s := &site{T: t, box: sandboxtest.Start(t, 200), record: clustertest.Cluster(t, keys)}
	s.api = hcloud.NewClient(hcloud.WithEndpoint(s.box.Endpoint()), hcloud.WithToken(s.box.NewToken()),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(10 * time.Millisecond)}))
	var err error
	s.secrets, err = pki.NewSecrets("shop")
	require.NoError(t, err)
	s.network, _, err = s.api.Network.Create(t.Context(), hcloud.NetworkCreateOpts{
		Name: "shop", IPRange: s.cidr(s.record.Spec.Network.Range),
		Subnets: []hcloud.NetworkSubnet{{Type: hcloud.NetworkSubnetTypeCloud, IPRange: s.cidr("10.0.0.0/24"), NetworkZone: hcloud.NetworkZoneEUCentral}},
	})
	require.NoError(t, err)
	return s
}

func (s *site) cidr(text string) *net.IPNet {
	_, parsed, err := net.ParseCIDR(text)
	require.NoError(s, err)
	return parsed
}

func (s *site) done(action *hcloud.Action, _ *hcloud.Response, err error) {
	s.Helper()
	require.NoError(s, err)
	require.NoError(s, s.api.Action.WaitFor(s.Context(), action))
}

func (s *site) eventually(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, time.Minute, 10*time.Millisecond)
}

// guest is a machine of the site.
type guest struct {
	*site
	cluster.Node
	server  *hcloud.Server
	hostKey pki.SSHKey
	client  *ssh.Client
}

func (s *site) order(name string, role cluster.Role, address, image string) *guest {
	n := cluster.Node{Name: name, Role: role, PrivateIP: ip(address)}
	if role == cluster.RoleControlPlane {
		n.Pool = cluster.ControlPool
	}
	data, err := node.UserData(&s.record.Spec, &n, s.record.Version, s.box.Mirror(), s.secrets)
	require.NoError(s, err)
	return s.boot(n, image, data, s.secrets.FirstHostKey(name))
}

// boot makes a server that is off, attaches it at the node's address, and powers it on.
func (s *site) boot(n cluster.Node, image, userData string, hostKey pki.SSHKey) *guest {
	public := n.Role == cluster.RoleNAT || !s.record.Spec.Network.NAT.On()
	made, reply, err := s.api.Server.Create(s.Context(), hcloud.ServerCreateOpts{
		Name: n.Name, ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: image}, UserData: userData,
		StartAfterCreate: new(false), PublicNet: &hcloud.ServerCreatePublicNet{EnableIPv4: public},
	})
	s.done(made.Action, reply, err)
	s.done(s.api.Server.AttachToNetwork(s.Context(), made.Server, hcloud.ServerAttachToNetworkOpts{Network: s.network, IP: n.PrivateIP.AsSlice()}))
	s.done(s.api.Server.Poweron(s.Context(), made.Server))
	running, _, err := s.api.Server.GetByID(s.Context(), made.Server.ID)
	require.NoError(s, err)
	n.MachineID, n.PrivateMAC = strconv.FormatInt(running.ID, 10), running.PrivateNet[0].MACAddress
	if public {
		n.PublicIP = ip(made.Server.PublicNet.IPv4.IP.String())
	}
	g := &guest{site: s, Node: n, server: made.Server, hostKey: hostKey}
	g.connect()
	return g
}

func (g *guest) dial() (net.Conn, error) {
	if g.PublicIP.IsValid() {
		return g.box.Hetzner().Dial(g.Context(), ip("127.0.0.1"), netip.AddrPortFrom(g.PublicIP, 22))
	}
	return g.bastion.client.DialContext(g.Context(), "tcp", netip.AddrPortFrom(g.PrivateIP, 22).String())
}

func (g *guest) connect() {
	g.eventually(func(c *assert.CollectT) {
		conn, err := g.dial()
		require.NoError(c, err)
		client, channels, requests, err := ssh.NewClientConn(conn, g.Name, &ssh.ClientConfig{
			User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(g.secrets.LoginKey().Signer())}, HostKeyCallback: ssh.FixedHostKey(g.hostKey.Signer().PublicKey()),
		})
		require.NoError(c, err)
		g.client = ssh.NewClient(client, channels, requests)
	})
}

func (g *guest) reset() {
	g.done(g.api.Server.Reset(g.Context(), g.server))
	g.connect()
}

func (g *guest) try(command node.Command) (string, error) {
	session, err := g.client.NewSession()
	if err != nil {
		return "", err
	}
	session.Stdin = bytes.NewReader(command.Input)
	output, err := session.CombinedOutput(command.Script)
	return strings.TrimSpace(string(output)), err
}

func (g *guest) run(command node.Command) string {
	g.Helper()
	output, err := g.try(command)
	require.NoError(g.T, err, output)
	return output
}

func (g *guest) sh(script string) string {
	g.Helper()
	return g.run(node.Command{Script: script})
}

// await repeats a command until it succeeds.
func (g *guest) await(command node.Command) (output string) {
	g.Helper()
	g.eventually(func(c *assert.CollectT) {
		var err error
		output, err = g.try(command)
		assert.NoError(c, err, output)
	})
	return output
}

func (g *guest) found() {
	g.record.Founder = g.Name
	files, err := node.Files(g.record, &g.Node, g.secrets, netip.Addr{}, nil)
	require.NoError(g.T, err)
	for _, file := range files {
		g.run(file.Write())
	}
	g.run(node.Of(g.record.Spec.Distribution()).Start(g.Role))
}

func (s *site) routeThrough(nat *guest) {
	s.done(s.api.Network.AddRoute(s.Context(), s.network, hcloud.NetworkAddRouteOpts{
		Route: hcloud.NetworkRoute{Destination: s.cidr("0.0.0.0/0"), Gateway: nat.PrivateIP.AsSlice()},
	}))
}
