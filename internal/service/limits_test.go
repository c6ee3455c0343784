package service

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/team"
)

// cheapSpec costs 5.99 a month for each node: 5.49 for a cx23, and 0.50 for its address.
func cheapSpec(name string, workers int) string {
	return fmt.Sprintf("{name: %s, account: sandbox, controlPlane: {count: 1, serverTypes: [cx23]}, pools: [{name: web, count: %d, serverTypes: [cx23]}]}", name, workers)
}

func budgetOf(amount string) team.Limits {
	return team.Limits{MonthlyBudget: new(decimal.RequireFromString(amount))}
}

func (y *yard) holdTo(limits team.Limits) {
	y.t.Helper()
	_, err := y.store.UpdateTeam(cluster.DefaultTeam, func(t *team.Team) error {
		t.Limits = limits
		return nil
	})
	require.NoError(y.t, err)
}

func (y *yard) spender(name, teamName string, role team.Role) Actor {
	y.t.Helper()
	require.NoError(y.t, y.store.CreateUser(&auth.User{ID: name, Email: name + "@example.com", Roles: team.Memberships{teamName: role}}))
	actor, err := y.resolve(auth.Holder{UserID: name}, here)
	require.NoError(y.t, err)
	return actor
}

func (y *yard) usageNow() Usage {
	y.t.Helper()
	usage, err := y.TeamUsage(y.t.Context(), y.admin, cluster.DefaultTeam)
	require.NoError(y.t, err)
	return usage
}

func (y *yard) awaitRunning(monthly string) {
	y.t.Helper()
	require.EventuallyWithT(y.t, func(c *assert.CollectT) {
		assert.Equal(c, monthly, y.usageNow().Running.StringFixed(2))
	}, time.Minute, 20*time.Millisecond)
}

func (y *yard) refusedDeeds() (refused []audit.Entry) {
	y.t.Helper()
	require.NoError(y.t, y.store.WalkAudit(0, func(e *audit.Entry) bool {
		if e.Refused {
			refused = append(refused, *e)
		}
		return true
	}))
	return refused
}

func TestLimitsHoldAgainstSimultaneousRequests(t *testing.T) {
	for name, limits := range map[string]team.Limits{"budget": budgetOf("12"), "clusters": {MaxClusters: new(2)}, "nodes": {MaxNodes: new(2)}} {
		t.Run(name, func(t *testing.T) {
			y := newYard(t)
			y.holdTo(limits)
			var specs []string
			for i := range 8 {
				specs = append(specs, cheapSpec(fmt.Sprintf("shop%d", i), 0))
			}
			assert.Equal(t, 2, y.race(Precondition{}, specs...))
			assert.Len(t, y.refusedDeeds(), 6)
		})
	}
}

func TestTheBudgetCountsTheDearestFallbackAndSaysByHowMuch(t *testing.T) {
	y := newYard(t)
	y.holdTo(budgetOf("6"))
	_, err := y.apply(y.admin, "{name: shop, account: sandbox, controlPlane: {count: 1, serverTypes: [cx23, cx33]}, pools: []}")
	assert.Equal(t, []string{"team"}, locations(err))
	require.ErrorContains(t, err, "€2.99 over the team's monthly budget of €6.00")

	y.holdTo(budgetOf("9"))
	_, err = y.apply(y.admin, "{name: shop, account: sandbox, controlPlane: {count: 1, serverTypes: [cx23, cx33]}, pools: []}")
	require.NoError(t, err)
	y.awaitRunning("5.99")
	assert.Equal(t, "5.99", y.usageNow().Committed.StringFixed(2), "a machine that exists counts at its own price")
}

const elasticSpec = "{name: shop, account: sandbox, controlPlane: {count: 1, serverTypes: [cx23]}, pools: [{name: web, serverTypes: [cx23], locations: [fsn1], autoscale: {min: 0, max: 2}}]}"

func TestAnAutoscaledPoolCountsAtItsLargest(t *testing.T) {
	y := newYard(t)
	y.holdTo(team.Limits{MonthlyBudget: new(decimal.NewFromInt(17)), MaxNodes: new(2)})
	_, err := y.apply(y.admin, elasticSpec)
	require.ErrorContains(t, err, "its worst case comes to €17.97")
	require.ErrorContains(t, err, "it would have 3")

	y.holdTo(budgetOf("18"))
	_, err = y.apply(y.admin, elasticSpec)
	require.NoError(t, err)
	y.awaitRunning("5.99")
	assert.Equal(t, "17.97", y.usageNow().Committed.StringFixed(2))

	held, err := y.store.Holdings()
	require.NoError(t, err)
	c := held.Clusters[0]
	c.SettledGeneration, c.Spec.Account = c.Generation, "unread"
	_, unpriced := y.claims(held, &team.Team{Name: cluster.DefaultTeam}, "")
	assert.Equal(t, "unread", unpriced, "its bill says nothing of how far it can grow")
}

func TestAnOverspentTeamCanEditButNotGrow(t *testing.T) {
	y := newYard(t)
	_, err := y.apply(y.admin, cheapSpec("shop", 0))
	require.NoError(t, err)
	y.holdTo(budgetOf("1"))
	assert.True(t, y.usageNow().Overspending)

	_, err = y.apply(y.admin, "{name: shop, account: sandbox, controlPlane: {count: 1, labels: {tier: web}}, pools: []}")
	require.NoError(t, err)
	_, err = y.apply(y.admin, cheapSpec("shop", 1))
	assert.ErrorContains(t, err, "€10.98 over")
}

func TestARefusedRightIsAuditedOnce(t *testing.T) {
	y := newYard(t)
	_, err := y.apply(y.spender("member", cluster.DefaultTeam, team.Member), "{name: shop, account: sandbox, network: {range: 10.9.0.0/16}}")
	require.Equal(t, []string{"network.range"}, locations(err))
	refused := y.refusedDeeds()
	require.Len(t, refused, 1)
	assert.Equal(t, cluster.DefaultTeam, refused[0].Team)
	assert.Contains(t, refused[0].Detail, "network.range")
}

func TestVolumesCountUntilTheyAreSeenToBeGone(t *testing.T) {
	y := newYard(t)
	ctx := t.Context()
	y.holdTo(budgetOf("6"))
	c, err := y.apply(y.admin, cheapSpec("shop", 0))
	require.NoError(t, err)
	y.awaitRunning("5.99")

	credentials, err := y.store.Credentials(SandboxAccount)
	require.NoError(t, err)
	console := hcloud.NewClient(hcloud.WithEndpoint(y.box.Endpoint()), hcloud.WithToken(credentials.Token), hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(10 * time.Millisecond)}))
	made, _, err := console.Volume.Create(ctx, hcloud.VolumeCreateOpts{Name: "pvc-1", Size: 100, Location: &hcloud.Location{Name: "fsn1"}, Labels: map[string]string{cloud.OwnerLabel: c.ID}})
	require.NoError(t, err)
	require.NoError(t, console.Action.WaitFor(ctx, made.Action))
	project, err := y.engine.Project(SandboxAccount)
	require.NoError(t, err)
	require.NoError(t, second(project.Recount(ctx)))
	volume := project.LastCatalogue().VolumeGBMonth.Mul(decimal.NewFromInt(100))
	y.awaitRunning(volume.Add(decimal.RequireFromString("5.99")).StringFixed(2))
	assert.True(t, y.usageNow().Overspending)

	require.NoError(t, y.DeleteCluster(ctx, y.admin, "shop", cluster.KeepVolumes))
	require.Eventually(t, func() bool { return y.usageNow().Clusters == 0 }, time.Minute, 20*time.Millisecond)
	require.NoError(t, y.repriceKeptVolumes())
	assert.Equal(t, volume.StringFixed(2), y.usageNow().Committed.StringFixed(2))
	_, err = y.apply(y.admin, cheapSpec("next", 0))
	require.ErrorContains(t, err, "over the team's monthly budget")

	require.NoError(t, second(console.Volume.Delete(ctx, made.Volume)))
	require.NoError(t, second(project.Recount(ctx)))
	require.NoError(t, y.repriceKeptVolumes())
	_, err = y.apply(y.admin, cheapSpec("next", 0))
	assert.NoError(t, err)
}

func TestCostsCoverDowntimeAndDeletedClustersForTheirTeamOnly(t *testing.T) {
	y := newYard(t)
	ctx := t.Context()
	viewer, outsider := y.spender("viewer", cluster.DefaultTeam, team.Viewer), y.spender("outsider", "other", team.Owner)
	require.NoError(t, second(y.apply(y.admin, cheapSpec("shop", 0))))
	y.awaitRunning("5.99")
	lastMonth := ledger.MonthOf(now()).Plus(-1)
	require.NoError(t, y.accrue(lastMonth.Start()))

	check := func(exists bool) {
		t.Helper()
		costs, err := y.Costs(ctx, viewer, lastMonth, "")
		require.NoError(t, err)
		require.Len(t, costs.Statements, 1)
		assert.True(t, costs.Statements[0].Simulated)
		row := costs.Statements[0].Teams[0].Clusters[0]
		assert.Equal(t, "5.99", row.Days.Total().StringFixed(2))
		assert.Equal(t, exists, row.Exists)
	}
	check(true)
	require.NoError(t, y.DeleteCluster(ctx, y.admin, "shop", cluster.DeleteVolumes))
	require.Eventually(t, func() bool { return y.usageNow().Clusters == 0 }, time.Minute, 20*time.Millisecond)
	require.NoError(t, y.accrue(now()))
	check(false)

	costs, err := y.Costs(ctx, outsider, lastMonth, "")
	require.NoError(t, err)
	assert.Empty(t, costs.Statements)
	assert.Empty(t, costs.Teams)
	assert.Equal(t, NotFound, kindOf(second(y.Costs(ctx, outsider, "", cluster.DefaultTeam))))
	assert.Equal(t, NotFound, kindOf(second(y.TeamUsage(ctx, outsider, cluster.DefaultTeam))))
	assert.Equal(t, []string{"month"}, locations(second(y.Costs(ctx, viewer, "2027-13", ""))))
}

// succeedAtOnce counts the calls that succeed.
func succeedAtOnce(calls int, call func() error) (succeeded int) {
	errs := make([]error, calls)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = call() })
	}
	racers.Wait()
	for _, err := range errs {
		if err == nil {
			succeeded++
		}
	}
	return succeeded
}

func TestReplacingANodeIsHeldToTheBudgetAndTheGrant(t *testing.T) {
	y := newSpecYard(t)
	y.limitWeb(budgetOf("12"))
	const pool = "controlPlane: {count: 1, serverTypes: [cx23]}\npools: [{name: web, count: 1, serverTypes: [%s]}]"
	require.NoError(t, y.box.Machines().Inject(machine.Fault{Kind: machine.NeverBoots, Match: "-web-"}))
	y.build(y.member, fmt.Sprintf(pool, "cx23"))
	worker := y.awaitMachine("shop", "web")
	require.NoError(t, y.PauseCluster(t.Context(), y.member, "shop"))
	y.build(y.member, fmt.Sprintf(pool, "cx33, cx23"))
	replace := func() error {
		return y.ActOnNode(t.Context(), y.member, "shop", NodeRequest{Node: worker, Action: cluster.ReplaceNode})
	}

	require.ErrorContains(t, replace(), "€2.98 over the team's monthly budget")
	y.limitWeb(budgetOf("15"))
	y.grantTo("data")
	require.ErrorContains(t, replace(), "no longer granted")
	assert.Equal(t, []audit.Action{"cluster.replace-node", "cluster.replace-node"}, y.refusedDeeds())
	y.grantTo("web")
	assert.NoError(t, replace())
}

func TestOverspendingIsAnnouncedOnce(t *testing.T) {
	y := newYard(t)
	messages, _ := y.webhookReceiver(NewWebhook{Name: "ops", Kinds: []notify.Kind{notify.Overspending}})
	y.runChore(y.keepNotifying)
	require.NoError(t, second(y.apply(y.admin, cheapSpec("shop", 0))))
	y.holdTo(budgetOf("1"))
	for range 3 {
		require.NoError(t, y.reviewBudgets())
	}
	y.notify(itself, notify.Event{Kind: notify.Overspending, Team: cluster.DefaultTeam, Text: "the last"})
	assert.Contains(t, (<-messages).event.Text, "€4.99 over")
	assert.Equal(t, "the last", (<-messages).event.Text)
}

func TestALimitedTokenCannotReadItsTeamsUsage(t *testing.T) {
	y := newSpecYard(t)
	token, err := y.tokenActor(&auth.APIToken{ID: "ci", Name: "ci", Team: "web", Role: team.Member, Template: "ci"}, here)
	require.NoError(t, err)
	assert.Equal(t, Forbidden, kindOf(second(y.TeamUsage(t.Context(), token, "web"))))
	assert.NoError(t, second(y.TeamUsage(t.Context(), y.viewer, "web")))
}

func TestTheAuditOfARefusalLeavesOutTheAdvice(t *testing.T) {
	y := newSpecYard(t)
	require.ErrorContains(t, second(y.apply(y.admin, shopSpec+"team: data\ntemplate: other")), "production or ci.")
	refused := y.yard.refusedDeeds()
	require.Len(t, refused, 1)
	assert.Equal(t, `template: There is no template "other" for team data.`, refused[0].Detail)
}
