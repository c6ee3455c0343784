package service

import (
	"fmt"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/team"
)

func (y *yard) askFor(actor Actor, spec string) string {
	y.t.Helper()
	id, err := y.RequestApproval(y.t.Context(), actor, y.parse(spec), Precondition{})
	require.NoError(y.t, err)
	return id
}

func (y *yard) request(id string) ApprovalInfo {
	y.t.Helper()
	a, err := y.Approval(y.t.Context(), y.admin, id)
	require.NoError(y.t, err)
	return a
}

// backdate changes a stored request, as if it had been made under other circumstances.
func (y *yard) backdate(id string, change func(*ledger.Approval)) {
	y.t.Helper()
	a := y.request(id).Approval
	change(a)
	require.NoError(y.t, y.store.PutApproval(a))
}

func TestApprovingAppliesExactlyThatSpecOnceAsTheRequester(t *testing.T) {
	y := newYard(t)
	y.holdTo(budgetOf("1"))
	member := y.spender("member", cluster.DefaultTeam, team.Member)
	id := y.askFor(member, "{name: shop, account: sandbox, template: development}")
	const earlier = "v1.36.4+k3s1"
	y.backdate(id, func(a *ledger.Approval) { a.Version = earlier })

	assert.Equal(t, 1, succeedAtOnce(4, func() error { return y.Approve(t.Context(), y.admin, id) }))
	a := y.request(id)
	require.Equal(t, ledger.Approved, a.State, a.Reason)
	c, err := y.Cluster(t.Context(), member, "shop")
	require.NoError(t, err)
	assert.Equal(t, a.Spec, c.Spec)
	assert.EqualValues(t, earlier, c.Version)
	assert.Equal(t, member.ID, c.OwnerID)
	assert.False(t, y.usageNow().Overspending)
	assert.Equal(t, []string{"team"}, locations(second(y.apply(member, cheapSpec("more", 0)))), "the limit stays")
}

func TestARequestThatNoLongerHoldsFailsAndChangesNothing(t *testing.T) {
	changeUser := func(change func(*auth.User)) func(*yard, string) {
		return func(y *yard, _ string) {
			require.NoError(y.t, second(y.store.UpdateUser("member", func(u *auth.User) error {
				change(u)
				return nil
			})))
		}
	}
	for name, c := range map[string]struct {
		meanwhile func(y *yard, id string)
		want      string
	}{
		"edited": {func(y *yard, _ string) {
			require.NoError(y.t, second(y.apply(y.admin, "{name: shop, account: sandbox, controlPlane: {count: 1}, pools: []}")))
		}, "shop has been changed"},
		"demoted":  {changeUser(func(u *auth.User) { u.Roles[cluster.DefaultTeam] = team.Viewer }), "no longer has the right"},
		"disabled": {changeUser(func(u *auth.User) { u.Disabled = true }), "no longer has the right"},
		"dearer": {func(y *yard, id string) {
			y.backdate(id, func(a *ledger.Approval) { a.MonthlyMax = decimal.NewFromInt(11) })
		}, "risen from €11.00 to €11.98"},
	} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			y.holdTo(team.Limits{MaxNodes: new(1)})
			member := y.spender("member", cluster.DefaultTeam, team.Member)
			require.NoError(t, second(y.apply(member, cheapSpec("shop", 0))))
			id := y.askFor(member, cheapSpec("shop", 1))
			c.meanwhile(y, id)

			require.ErrorContains(t, y.Approve(t.Context(), y.admin, id), c.want)
			assert.Equal(t, ledger.Failed, y.request(id).State)
			assert.Equal(t, 1, y.usageNow().Nodes)
		})
	}
}

func TestWhoMayDoWhatWithARequest(t *testing.T) {
	y := newYard(t)
	ctx := t.Context()
	member, colleague := y.spender("member", cluster.DefaultTeam, team.Member), y.spender("colleague", cluster.DefaultTeam, team.Member)
	owner, outsider := y.spender("owner", cluster.DefaultTeam, team.Owner), y.spender("outsider", "other", team.Owner)
	assert.Equal(t, Conflict, kindOf(second(y.RequestApproval(ctx, member, y.parse(cheapSpec("shop", 0)), Precondition{}))), "within the limits")
	y.holdTo(team.Limits{MaxClusters: new(0)})
	id := y.askFor(member, cheapSpec("shop", 0))

	limited := Actor{ID: "ci", Holder: auth.Holder{TokenID: "ci"}, Roles: member.Roles, OnlyTemplate: "development"}
	for _, stranger := range []Actor{outsider, limited} {
		listed, err := y.Approvals(ctx, stranger)
		require.NoError(t, err)
		assert.Empty(t, listed)
		for _, err := range []error{second(y.Approval(ctx, stranger, id)), y.Approve(ctx, stranger, id), y.Reject(ctx, stranger, id, "No."), y.WithdrawApproval(ctx, stranger, id)} {
			assert.Equal(t, NotFound, kindOf(err))
		}
	}
	for _, err := range []error{y.Approve(ctx, owner, id), y.Reject(ctx, owner, id, "No."), y.WithdrawApproval(ctx, colleague, id)} {
		assert.Equal(t, Forbidden, kindOf(err))
	}
	assert.Equal(t, []string{"reason"}, locations(y.Reject(ctx, y.admin, id, " ")))
	require.NoError(t, y.Reject(ctx, y.admin, id, "Too dear."))
	assert.Equal(t, "Too dear.", y.request(id).Reason)
	assert.Equal(t, Conflict, kindOf(y.Approve(ctx, y.admin, id)))

	id = y.askFor(member, cheapSpec("shop", 0))
	require.NoError(t, y.WithdrawApproval(ctx, member, id))
	assert.Equal(t, Conflict, kindOf(y.Approve(ctx, y.admin, id)))
}

func TestPendingRequestsAreBoundedAndExpire(t *testing.T) {
	y := newYard(t)
	y.holdTo(team.Limits{MaxClusters: new(0)})
	first := y.askFor(y.admin, cheapSpec("shop", 0))
	assert.Equal(t, first, y.askFor(y.admin, cheapSpec("shop", 0)))
	newer := y.askFor(y.admin, cheapSpec("shop", 1))
	assert.Equal(t, ledger.Withdrawn, y.request(first).State)

	for i := range maxPending - 1 {
		y.askFor(y.admin, cheapSpec(fmt.Sprintf("shop%d", i), 0))
	}
	require.ErrorContains(t, second(y.RequestApproval(t.Context(), y.admin, y.parse(cheapSpec("more", 0)), Precondition{})), "20 requests waiting")

	y.backdate(newer, func(a *ledger.Approval) { a.Expires = now() })
	require.ErrorContains(t, y.Approve(t.Context(), y.admin, newer), "expired")
	assert.NoError(t, y.Approve(t.Context(), y.admin, y.askFor(y.admin, cheapSpec("more", 0))), "an admin may approve their own")
}

func TestAnApprovalCoversNoMoreThanTheRequestSaid(t *testing.T) {
	for name, limits := range map[string]team.Limits{"budget": budgetOf("11"), "nodes": {MaxNodes: new(1)}} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			y.holdTo(limits)
			first, repeated := y.askFor(y.admin, cheapSpec("shop", 1)), y.askFor(y.admin, cheapSpec("blog", 1))
			require.NoError(t, second(y.apply(y.admin, cheapSpec("meanwhile", 0))))

			require.ErrorContains(t, y.Approve(t.Context(), y.admin, first), "further over its limits")
			assert.Equal(t, ledger.Failed, y.request(first).State)
			assert.Equal(t, 1, y.usageNow().Nodes)
			renewed := y.askFor(y.admin, cheapSpec("blog", 1))
			assert.NotEqual(t, repeated, renewed)
			assert.NoError(t, y.Approve(t.Context(), y.admin, renewed))
		})
	}
}

func TestARequestFromAStoredTemplateIsAnnouncedAndCanBeApproved(t *testing.T) {
	y := newSpecYard(t)
	messages, _ := y.webhookReceiver(NewWebhook{Name: "ops", Kinds: []notify.Kind{notify.ApprovalWanted}})
	y.runChore(y.keepNotifying)
	y.limitWeb(team.Limits{TemplatesOnly: true, MaxNodes: new(1)})
	id := y.askFor(y.member, shopSpec+"template: ci")
	assert.Contains(t, (<-messages).event.Text, "member@example.com asks for an approval of shop, in team web.")

	require.NoError(t, y.Approve(t.Context(), y.admin, id))
	c, err := y.Cluster(t.Context(), y.member, "shop")
	require.NoError(t, err)
	assert.Equal(t, y.request(id).Spec, c.Spec)
	assert.Equal(t, []string{"apps"}, c.Spec.Namespaces)
}
