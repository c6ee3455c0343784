package hetzner_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/conformance"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

var token = strings.Repeat("a", 64)

const (
	patience = 30 * time.Second
	tick     = 2 * time.Millisecond
)

// rack is a backend whose machines greet every connection with their name and
// the address that was dialled, then echo.
type rack struct {
	mu       sync.Mutex
	on       map[int64]compute.Machine
	deaf     map[int64]bool
	powerErr error
}

func (r *rack) change(apply func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apply()
}

func (r *rack) machine(id int64) (m compute.Machine, on bool) {
	r.change(func() { m, on = r.on[id] })
	return m, on
}

func (r *rack) PowerOn(m compute.Machine) (err error) {
	r.change(func() {
		if err = r.powerErr; err == nil {
			r.on[m.ID] = m
		}
	})
	return err
}

func (r *rack) SetLinks(id int64, links []compute.Link) error {
	m, on := r.machine(id)
	if !on {
		return errors.New("the machine is off")
	}
	m.Links = links
	return r.PowerOn(m)
}

func (r *rack) PowerOff(id int64) error {
	r.change(func() { delete(r.on, id) })
	return nil
}

func (r *rack) Destroy(id int64) error { return r.PowerOff(id) }

func (r *rack) Dial(_ context.Context, id int64, _ netip.Addr, to netip.AddrPort) (net.Conn, error) {
	m, listening := r.machine(id)
	r.change(func() { listening = listening && !r.deaf[id] })
	if !listening {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, io.MultiReader(strings.NewReader(fmt.Sprintf("%s %s\n", m.Name, to)), far))
		_ = far.Close()
	}()
	return near, nil
}

type fixture struct {
	*testing.T
	*hcloud.Client
	ctx     context.Context
	url     string
	cloud   *hetzner.Cloud
	project *hetzner.Project
	rack    *rack
}

// start serves a cloud that has no delays unless cfg gives some.
func start(t *testing.T, cfg hetzner.Config) *fixture {
	t.Helper()
	f := &fixture{T: t, ctx: t.Context(), rack: &rack{on: map[int64]compute.Machine{}, deaf: map[int64]bool{}}}
	cfg.Backend = f.rack
	if cfg.Delays == nil {
		cfg.Delays = &hetzner.Delays{}
	}
	spec, err := conformance.FromEnv()
	require.NoError(t, err)
	f.cloud, err = hetzner.New(cfg)
	require.NoError(t, err)
	require.NoError(t, f.cloud.Resume())
	server := httptest.NewServer(spec.Wrap(f.cloud, func(v conformance.Violation) {
		// Tests send bad requests on purpose. The fault would be to accept one.
		if v.InReply || v.Status < http.StatusBadRequest {
			t.Error(v)
		}
	}))
	t.Cleanup(func() {
		assert.NoError(t, f.cloud.Close())
		server.Close()
	})
	f.url, f.project = server.URL, f.cloud.Project(token)
	f.Client = f.clientFor(token)
	return f
}

func fresh(t *testing.T) *fixture { return start(t, hetzner.Config{}) }

func (f *fixture) clientFor(token string) *hcloud.Client {
	return hcloud.NewClient(hcloud.WithEndpoint(f.url+"/v1"), hcloud.WithToken(token),
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(tick)}))
}

// ok returns what an SDK call gave, and panics on its error.
func ok[T any](value T, _ *hcloud.Response, err error) T { return must(value, err) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// code gives the API's code for a failed SDK call.
func code[T any](_ T, _ *hcloud.Response, err error) string { return errCode(nil, err) }

func errCode(_ *hcloud.Response, err error) string {
	if apiErr, found := errors.AsType[hcloud.Error](err); found {
		return string(apiErr.Code)
	}
	return fmt.Sprint(err)
}

func (f *fixture) wait(actions ...*hcloud.Action) {
	f.Helper()
	require.NoError(f, f.Action.WaitFor(f.ctx, actions...))
}

func (f *fixture) done(action *hcloud.Action, _ *hcloud.Response, err error) {
	f.Helper()
	require.NoError(f, err)
	f.wait(action)
}

func (f *fixture) inject(faults hetzner.Faults) {
	f.Helper()
	require.NoError(f, f.project.Inject(faults))
}

// send makes a request that the SDK would not.
func (f *fixture) send(method, path, body string) (status int, reply string) {
	f.Helper()
	req := must(http.NewRequestWithContext(f.ctx, method, f.url+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(f, err)
	defer func() { assert.NoError(f, resp.Body.Close()) }()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

type serverOption func(*hcloud.ServerCreateOpts)

func serverOpts(name string, options ...serverOption) hcloud.ServerCreateOpts {
	opts := hcloud.ServerCreateOpts{
		Name: name, ServerType: &hcloud.ServerType{Name: "cx23"},
		Image: &hcloud.Image{Name: "ubuntu-24.04"}, Location: &hcloud.Location{Name: "fsn1"},
	}
	for _, option := range options {
		option(&opts)
	}
	return opts
}

func in(n *hcloud.Network) serverOption {
	return func(o *hcloud.ServerCreateOpts) { o.Networks = append(o.Networks, n) }
}

func behind(fw *hcloud.Firewall) serverOption {
	return func(o *hcloud.ServerCreateOpts) { o.Firewalls = []*hcloud.ServerCreateFirewall{{Firewall: *fw}} }
}

func apiRole(o *hcloud.ServerCreateOpts) { o.Labels = map[string]string{"role": "api"} }

func at(location string) serverOption {
	return func(o *hcloud.ServerCreateOpts) { o.Location = &hcloud.Location{Name: location} }
}

func (f *fixture) server(name string, options ...serverOption) *hcloud.Server {
	f.Helper()
	made := ok(f.Server.Create(f.ctx, serverOpts(name, options...)))
	f.wait(append(made.NextActions, made.Action)...)
	return f.reread(made.Server)
}

func (f *fixture) reread(s *hcloud.Server) *hcloud.Server { return ok(f.Server.GetByID(f.ctx, s.ID)) }

func (f *fixture) deleteServer(s *hcloud.Server) {
	f.Helper()
	f.wait(ok(f.Server.DeleteWithResult(f.ctx, s)).Action)
}

func cidr(text string) *net.IPNet {
	_, parsed, err := net.ParseCIDR(text)
	return must(parsed, err)
}

func subnet(ipRange string) hcloud.NetworkSubnet {
	return hcloud.NetworkSubnet{Type: hcloud.NetworkSubnetTypeCloud, IPRange: cidr(ipRange), NetworkZone: hcloud.NetworkZoneEUCentral}
}

func (f *fixture) network(name string) *hcloud.Network {
	return ok(f.Network.Create(f.ctx, hcloud.NetworkCreateOpts{
		Name: name, IPRange: cidr("10.0.0.0/16"), Subnets: []hcloud.NetworkSubnet{subnet("10.0.0.0/24")},
	}))
}

func allow(port, source string) hcloud.FirewallRule {
	return hcloud.FirewallRule{
		Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocolTCP,
		Port: &port, SourceIPs: []net.IPNet{*cidr(source)},
	}
}

func (f *fixture) firewall(name string, rules ...hcloud.FirewallRule) *hcloud.Firewall {
	f.Helper()
	made := ok(f.Firewall.Create(f.ctx, hcloud.FirewallCreateOpts{Name: name, Rules: rules}))
	f.wait(made.Actions...)
	return made.Firewall
}

// balancerOpts forwards port 443 to 6443 of the servers labelled role=api.
func balancerOpts(n *hcloud.Network) hcloud.LoadBalancerCreateOpts {
	return hcloud.LoadBalancerCreateOpts{
		Name: "api", LoadBalancerType: &hcloud.LoadBalancerType{Name: "lb11"}, Location: &hcloud.Location{Name: "fsn1"}, Network: n,
		Services: []hcloud.LoadBalancerCreateOptsService{{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: new(443), DestinationPort: new(6443), Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerCreateOptsServiceHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(6443),
				Interval: new(3 * time.Second), Timeout: new(time.Second), Retries: new(1),
			},
		}},
		Targets: []hcloud.LoadBalancerCreateOptsTarget{{
			Type: hcloud.LoadBalancerTargetTypeLabelSelector, UsePrivateIP: new(true),
			LabelSelector: hcloud.LoadBalancerCreateOptsTargetLabelSelector{Selector: "role=api"},
		}},
	}
}

// balancer waits until the selector has noticed so many servers.
func (f *fixture) balancer(n *hcloud.Network, targets int) *hcloud.LoadBalancer {
	f.Helper()
	made := ok(f.LoadBalancer.Create(f.ctx, balancerOpts(n)))
	f.wait(made.Action)
	require.Eventually(f, func() bool { return len(f.cloud.Topology().Balancers[0].Targets) == targets }, patience, tick)
	return ok(f.LoadBalancer.GetByID(f.ctx, made.LoadBalancer.ID))
}

func publicKey() string {
	key, _, err := ed25519.GenerateKey(nil)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(must(key, err))))))
}

func address(ip net.IP, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(ip.String()), port)
}
