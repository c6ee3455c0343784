package hetzner_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func (f *fixture) createNetwork(ctx context.Context, name string) (*hcloud.Network, *hcloud.Response, error) {
	return f.Network.Create(ctx, hcloud.NetworkCreateOpts{Name: name, IPRange: cidr("10.0.0.0/16")})
}

func (f *fixture) disturb(fault hetzner.RequestFault) {
	f.Helper()
	f.inject(hetzner.Faults{Requests: []hetzner.RequestFault{fault}})
}

func TestSoldOutShowsInTheCatalogueOnlyWhenFlagged(t *testing.T) {
	f := fresh(t)
	f.inject(hetzner.Faults{SoldOut: []hetzner.SoldOut{{Type: "cx23", Location: "fsn1"}, {Type: "cx23", Location: "nbg1", Unflagged: true}}})
	locations := ok(f.ServerType.GetByName(f.ctx, "cx23")).Locations
	assert.False(t, locations[0].Available)
	assert.True(t, locations[1].Available)
	assert.Equal(t, "resource_unavailable", code(f.Server.Create(f.ctx, serverOpts("a", at("fsn1")))))
	assert.Equal(t, "resource_unavailable", code(f.Server.Create(f.ctx, serverOpts("a", at("nbg1")))))
	f.server("a", at("hel1"))
	assert.True(t, ok(f.clientFor(strings.Repeat("b", 64)).ServerType.GetByName(f.ctx, "cx23")).Locations[0].Available)

	f.project.Clear()
	f.server("b", at("fsn1"))
}

func TestAccountLimitNamesItself(t *testing.T) {
	for kind, name := range map[hetzner.Kind]string{hetzner.Servers: "server_limit", hetzner.PrimaryIPs: "primary_ip_limit"} {
		f := fresh(t)
		f.inject(hetzner.Faults{Limits: map[hetzner.Kind]int{kind: 2}})
		f.server("a")
		f.server("b")
		_, resp, err := f.Server.Create(f.ctx, serverOpts("c"))
		assert.Equal(t, "resource_limit_exceeded", errCode(resp, err))
		assert.Contains(t, string(must(io.ReadAll(resp.Body))), `"limits":[{"name":"`+name+`"}]`)
	}
}

func TestReadOnlyAndRevokedTokens(t *testing.T) {
	f := fresh(t)
	f.inject(hetzner.Faults{ReadOnly: true})
	assert.Empty(t, must(f.Network.All(f.ctx)))
	assert.Equal(t, "forbidden", code(f.createNetwork(f.ctx, "net")))
	f.inject(hetzner.Faults{Revoked: true})
	assert.Equal(t, "unauthorized", code(f.Network.GetByID(f.ctx, 1)))
}

func TestRateLimitCountsDownAndRefills(t *testing.T) {
	f := start(t, hetzner.Config{Speed: 100})
	f.inject(hetzner.Faults{RateLimit: &hetzner.RateLimit{Remaining: 2, Frozen: true}})
	for _, remaining := range []int{1, 0} {
		_, resp, err := f.Location.GetByID(f.ctx, 1)
		require.NoError(t, err)
		assert.Equal(t, 3600, resp.Meta.Ratelimit.Limit)
		assert.Equal(t, remaining, resp.Meta.Ratelimit.Remaining)
		assert.True(t, resp.Meta.Ratelimit.Reset.After(must(http.ParseTime(resp.Header.Get("Date")))))
	}
	assert.Equal(t, "rate_limit_exceeded", code(f.Location.GetByID(f.ctx, 1)))

	f.inject(hetzner.Faults{RateLimit: &hetzner.RateLimit{}})
	require.Eventually(t, func() bool {
		_, _, err := f.Location.GetByID(f.ctx, 1)
		return err == nil
	}, patience, tick)
}

func TestRefusalStrikesOnlyTheChosenRequests(t *testing.T) {
	f := fresh(t)
	f.disturb(hetzner.RequestFault{Effect: hetzner.Refuse, Method: "POST", Path: "/v1/networks", Status: 503, Skip: 1, Count: 2})
	f.network("a")
	assert.Equal(t, "unavailable", code(f.createNetwork(f.ctx, "b")))
	assert.Len(t, must(f.Network.All(f.ctx)), 1)
	assert.Equal(t, "unavailable", code(f.createNetwork(f.ctx, "b")))
	f.network("b")
	post := func(status int) hetzner.Call {
		return hetzner.Call{Method: "POST", Path: "/v1/networks", Status: status}
	}
	assert.Equal(t, []hetzner.Call{post(201), post(503), {Method: "GET", Path: "/v1/networks", Status: 200}, post(503), post(201)}, f.project.Calls())
}

func TestLostReplyStillCreates(t *testing.T) {
	f := fresh(t)
	f.disturb(hetzner.RequestFault{Effect: hetzner.LoseReply})
	_, _, err := f.createNetwork(f.ctx, "net")
	require.ErrorIs(t, err, io.EOF)
	assert.Equal(t, "uniqueness_error", code(f.createNetwork(f.ctx, "net")))
}

func TestHeldReplyArrivesOnRelease(t *testing.T) {
	f := fresh(t)
	f.disturb(hetzner.RequestFault{Effect: hetzner.HoldReply})
	answered := make(chan error, 1)
	go func() {
		_, _, err := f.createNetwork(f.ctx, "net")
		answered <- err
	}()
	require.Eventually(t, func() bool { return len(f.project.Resources()) == 1 }, patience, tick)
	assert.Len(t, must(f.Network.All(f.ctx)), 1)
	assert.Empty(t, answered)
	f.project.Release()
	require.NoError(t, <-answered)
}

func TestHeldRequestLandsAfterItsClientHasGone(t *testing.T) {
	f := fresh(t)
	f.inject(hetzner.Faults{
		Requests:  []hetzner.RequestFault{{Effect: hetzner.HoldRequest, Method: "POST"}},
		RateLimit: &hetzner.RateLimit{Remaining: 3600, Frozen: true},
	})
	ctx, giveUp := context.WithCancel(f.ctx)
	answered := make(chan error)
	go func() {
		_, _, err := f.createNetwork(ctx, "net")
		answered <- err
	}()
	// The held request has arrived once the rate limit counts one more than the polls.
	polls := 0
	require.Eventually(t, func() bool {
		polls++
		_, resp, err := f.Location.GetByID(f.ctx, 1)
		return err == nil && resp.Meta.Ratelimit.Remaining < 3600-polls
	}, patience, 10*tick)
	giveUp()
	require.ErrorIs(t, <-answered, context.Canceled)
	assert.Empty(t, f.project.Resources())
	f.project.Release()
	require.Eventually(t, func() bool { return len(f.project.Resources()) == 1 }, patience, tick)
}

func TestFailedCreateRemovesTheServer(t *testing.T) {
	f := fresh(t)
	f.inject(hetzner.Faults{FailedCreates: 1})
	made := ok(f.Server.Create(f.ctx, serverOpts("node")))
	require.ErrorContains(t, f.Action.WaitFor(f.ctx, made.Action), "action_failed")
	require.ErrorContains(t, f.Action.WaitFor(f.ctx, made.NextActions...), "action_failed")
	assert.Empty(t, f.project.Resources())
	assert.Equal(t, hcloud.ServerStatusRunning, f.server("node").Status)
}

func TestHooksSurroundEachChange(t *testing.T) {
	f := fresh(t)
	type moment struct{ status, resources int }
	moments := make(chan moment, 8)
	note := func(call hetzner.Call) { moments <- moment{call.Status, len(f.project.Resources())} }
	f.project.SetHooks(hetzner.Hooks{Before: note, After: note})
	must(f.Network.All(f.ctx))
	f.network("net")
	require.Len(t, moments, 2)
	assert.Equal(t, []moment{{0, 0}, {201, 1}}, []moment{<-moments, <-moments})
}

func TestFaultsAreServedAsJSON(t *testing.T) {
	f := fresh(t)
	const faults = hetzner.ControlPath + "faults"
	for _, body := range []string{
		`{"readonly":true}`, `{"sold_out":[{"type":"cx99"}]}`, `{"limits":{"server":1}}`, `{"rate_limit":{"remaining":-1}}`,
		`{"requests":[{"effect":"explode"}]}`, `{"requests":[{"effect":"refuse","path":"/servers"}]}`,
	} {
		status, _ := f.send("POST", faults, body)
		assert.Equal(t, 422, status, body)
	}
	f.send("POST", faults, `{"limits":{"networks":0}}`)
	assert.Equal(t, "resource_limit_exceeded", code(f.createNetwork(f.ctx, "net")))
	f.send("DELETE", faults, "")
	f.network("net")

	_, calls := f.send("GET", hetzner.ControlPath+"calls", "")
	assert.JSONEq(t, `[{"method":"POST","path":"/v1/networks","status":403},{"method":"POST","path":"/v1/networks","status":201}]`, calls)
	_, resources := f.send("GET", hetzner.ControlPath+"resources", "")
	assert.Contains(t, resources, `"kind":"networks"`)
}
