package sandboxed

import (
	"crypto/ed25519"
	"net/http"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// orderedKinds are those that k3yard creates and deletes by calls of their own.
var orderedKinds = []hetzner.Kind{hetzner.Networks, hetzner.Firewalls, hetzner.SSHKeys, hetzner.PlacementGroups, hetzner.LoadBalancers, hetzner.Servers}

func pathOf(kind hetzner.Kind) string { return "/v1/" + string(kind) }

func TestAnExhaustedRateLimitPausesTheWorkAndSaysWhenItResumes(t *testing.T) {
	w := start(t)
	w.dryRun(oneServer)
	w.inject(hetzner.Faults{RateLimit: &hetzner.RateLimit{Remaining: 0, Frozen: true}})
	w.put(oneServer)
	c := w.awaitMessage("allowance of API calls is used up")
	assert.Equal(t, "Creating", c.Status.Phase)
	assert.Regexp(t, `resuming at \d\d:\d\d:\d\d UTC`, c.Status.Message)

	w.project.Clear()
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}

func TestAReserveOfCallsIsLeftForTheControllersInsideClusters(t *testing.T) {
	const reserve = 180
	w := start(t)
	w.dryRun(oneServer)
	w.inject(hetzner.Faults{RateLimit: &hetzner.RateLimit{Remaining: reserve + 10, Frozen: true}})
	w.put(threeServers + workers(20))
	w.awaitMessage("resuming at")

	// Nothing refills, so each pause may end in one call that finds this out.
	pauses := map[string]bool{}
	w.await("three pauses", func(c cluster) bool {
		if _, until, paused := strings.Cut(c.Status.Message, "resuming at"); paused {
			pauses[until] = true
		}
		return len(pauses) >= 3
	})
	_, response, err := w.console().Location.List(w.ctx, hcloud.LocationListOpts{})
	require.NoError(t, err)
	assert.Greater(t, response.Meta.Ratelimit.Remaining, reserve-16, "less the calls that were on their way")
	assert.Zero(t, w.calls(answered(http.StatusTooManyRequests)))
}

func TestPassingErrorsOfTheCloudAreRiddenOut(t *testing.T) {
	w := start(t)
	w.dryRun(threeServers)
	statuses := []int{500, 502, 503, 504, 409, 423}
	for i, kind := range orderedKinds {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
			w.disturb(hetzner.RequestFault{Effect: hetzner.Refuse, Method: method, Path: pathOf(kind), Status: statuses[i]})
		}
	}
	w.assertBuiltOnce(w.create(threeServers))
	w.deleteLeavesNothing()
	for _, status := range statuses {
		assert.GreaterOrEqual(t, w.calls(answered(status)), 3, "answers with %d", status)
	}
}

func TestLostRepliesDuplicateAndForgetNothing(t *testing.T) {
	w := start(t)
	for _, kind := range orderedKinds {
		for _, method := range []string{http.MethodPost, http.MethodDelete} {
			w.disturb(hetzner.RequestFault{Effect: hetzner.LoseReply, Method: method, Path: pathOf(kind), Count: -1})
		}
	}
	w.assertBuiltOnce(w.create(threeServers + oneWorker))
	assert.Equal(t, 4, w.calls(serverOrder), "k3yard looks before it orders again")
	w.deleteLeavesNothing()
}

func TestATokenThatCannotWriteIsRefusedWhenItIsAdded(t *testing.T) {
	w := startWithoutAccount(t)
	refusal := func() string {
		problem := w.refused(http.MethodPost, "/accounts", w.account, http.StatusUnprocessableEntity)
		require.Equal(t, []string{"token"}, locations(problem))
		return problem.Errors[0].Message
	}
	w.inject(hetzner.Faults{ReadOnly: true})
	assert.Contains(t, refusal(), "read-only")
	w.inject(hetzner.Faults{Revoked: true})
	assert.Contains(t, refusal(), "unable to authenticate")
	w.account.Token = "too-short"
	assert.Contains(t, refusal(), "64")

	w.refused(http.MethodGet, "/accounts/main", nil, http.StatusNotFound)
	assert.Empty(t, w.project.Resources())
}

func TestATokenThatStopsWorkingBlocksUntilARetry(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string]hetzner.Faults{"revoked": {Revoked: true}, "read-only": {ReadOnly: true}} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.dryRun(oneServer)
			w.inject(faults)
			w.put(oneServer)
			assert.Contains(t, w.awaitPhase("Blocked").Status.Message, "a token that may read and write")

			w.project.Clear()
			w.ask("retry")
			w.assertBuiltOnce(w.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" }))
			_, afterRetry, _ := strings.Cut(w.log(), "asked to try again")
			assert.NotContains(t, afterRetry, "Reading the cloud project failed", "a retry asks the cloud again")
		})
	}
}

func TestOnlyATokenOfTheSameProjectReplacesARevokedOne(t *testing.T) {
	w := startWithoutAccount(t)
	front := w.watchedAccount()
	w.create(oneServer + noCloudToken)
	type newToken struct {
		Token string `json:"token"`
	}
	next := newToken{sandboxtest.NewToken()}
	front.treatAs(next.Token, w.account.Token)
	front.treatAs(w.account.Token, "revoked")
	w.beginDelete("?volumes=keep")
	assert.Contains(t, w.awaitPhase("Blocked").Status.Message, "the token was refused")

	problem := w.refused(http.MethodPut, "/accounts/main/token", newToken{sandboxtest.NewToken()}, http.StatusUnprocessableEntity)
	assert.Contains(t, problem.Errors[0].Message, "another project")
	assert.Len(t, w.names(hetzner.Servers), 1)

	w.call(http.MethodPut, "/accounts/main/token", next, http.StatusNoContent, nil)
	w.eventually("the server to go", func() bool { return len(w.names(hetzner.Servers)) == 0 })
	w.awaitGone()
	assert.Empty(t, w.project.Resources())
}

func TestTwoClustersShareAProjectAndAUsersKey(t *testing.T) {
	w := start(t)
	public, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	key := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public))(w))))
	got(w.console().SSHKey.Create(w.ctx, hcloud.SSHKeyCreateOpts{Name: "laptop", PublicKey: key}))(w)

	spec := oneServer + "sshKeys: [" + key + "]"
	w.putNamed("blog", spec)
	first := w.create(spec)
	second := w.awaitNamed("blog", inPhase("Ready"))
	for _, c := range []cluster{first, second} {
		assert.Contains(t, w.shell(c.server().Name, "cat /root/.ssh/authorized_keys"), key)
	}

	var others []hetzner.Resource
	for _, r := range w.project.Resources(orderedKinds...) {
		if r.Labels["k3yard-cluster"] != first.ID {
			others = append(others, r)
		}
	}
	w.delete()
	assert.Equal(t, others, w.project.Resources(orderedKinds...))
	assert.Contains(t, w.names(hetzner.SSHKeys), "laptop")
	w.awaitNamed("blog", inPhase("Ready"))
}
