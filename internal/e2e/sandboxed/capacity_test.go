package sandboxed

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const twoChoices = "controlPlane: {serverTypes: [cx23, cpx22], locations: [fsn1, nbg1]}\n"

func TestASoldOutTypeFallsBackToTheNextTypeAndThenTheNextLocation(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		soldOut   hetzner.SoldOut
		got, note string
		orders    int
	}{
		"type":               {hetzner.SoldOut{Type: "cx23", Location: "fsn1"}, "cpx22 fsn1", "14.00 more a month", 1},
		"type unflagged":     {hetzner.SoldOut{Type: "cx23", Location: "fsn1", Unflagged: true}, "cpx22 fsn1", "14.00 more a month", 2},
		"location":           {hetzner.SoldOut{Location: "fsn1"}, "cx23 nbg1", "the next location: the price is the same", 1},
		"location unflagged": {hetzner.SoldOut{Location: "fsn1", Unflagged: true}, "cx23 nbg1", "the next location: the price is the same", 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.inject(hetzner.Faults{SoldOut: []hetzner.SoldOut{test.soldOut}})
			c := w.create(twoChoices)
			assert.Equal(t, test.got, c.server().ServerType+" "+c.server().Location)
			require.Len(t, c.Status.Notes, 1)
			assert.Contains(t, c.Status.Notes[0], "cx23 is sold out in fsn1")
			assert.Contains(t, c.Status.Notes[0], test.note)
			assert.Equal(t, test.orders, w.calls(serverOrder))
		})
	}
}

func TestWithNoChoiceLeftTheClusterIsBlockedAndNamesAlternatives(t *testing.T) {
	t.Parallel()
	for name, getOut := range map[string]func(*world){
		"until an edit": func(w *world) { w.put("controlPlane: {serverTypes: [cx33], locations: [hel1]}") },
		"until a retry": func(w *world) { w.project.Clear(); w.ask("retry") },
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.inject(hetzner.Faults{SoldOut: []hetzner.SoldOut{{Type: "cx23", Unflagged: true}, {Type: "cpx22"}}})
			w.put(twoChoices)
			message := w.awaitPhase("Blocked").Status.Message
			assert.Contains(t, message, "cx23 as well as cpx22 is sold out in fsn1 and nbg1")
			assert.Regexp(t, `In stock now: .*cx33 in fsn1/nbg1/hel1 \(.*8\.49 a month\)`, message)
			assert.Equal(t, 4, w.calls(serverOrder), "each choice once")

			getOut(w)
			w.assertBuiltOnce(w.awaitPhase("Ready"))
			assert.Equal(t, 5, w.calls(serverOrder))
		})
	}
}

func TestAnAccountLimitIsNamedAndNotRetriedAndASmallerPoolGetsOut(t *testing.T) {
	t.Parallel()
	for kind, limit := range map[hetzner.Kind]string{hetzner.Servers: "server_limit", hetzner.PrimaryIPs: "primary_ip_limit"} {
		t.Run(limit, func(t *testing.T) {
			w := start(t)
			w.inject(hetzner.Faults{Limits: map[hetzner.Kind]int{kind: 2}})
			affordable := w.dryRun(oneServer + workers(1)).Cost.Monthly
			w.put(oneServer + workers(3))

			// By the time that the others are Ready, a retry would have been made.
			c := w.await("two nodes Ready and two Blocked", func(c cluster) bool { return c.nodesIn("Ready") == 2 && c.nodesIn("Blocked") == 2 })
			assert.Equal(t, "Blocked", c.Status.Phase)
			assert.Contains(t, c.Status.Message, limit)
			assert.Equal(t, 4, w.calls(serverOrder))
			assert.Equal(t, affordable, c.Status.Cost.Monthly)

			w.assertBuiltOnce(w.create(oneServer + workers(1)))
			assert.Equal(t, 4, w.calls(serverOrder))
		})
	}
}

func TestARetryCountsAlsoForARefusalThatIsStillOnItsWay(t *testing.T) {
	w := start(t)
	w.inject(hetzner.Faults{Limits: map[hetzner.Kind]int{hetzner.Servers: 0}})
	w.disturb(hetzner.RequestFault{Effect: hetzner.HoldReply, Method: http.MethodPost, Path: pathOf(hetzner.Servers)})
	w.put(oneServer)
	w.eventually("the order", func() bool { return w.calls(serverOrder) == 1 })
	w.ask("retry")
	w.awaitMessage("Ordering")

	w.project.Clear()
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}

func TestNodesGoWithoutAPlacementGroupWhenTheProjectHasNoneToSpare(t *testing.T) {
	w := start(t)
	w.inject(hetzner.Faults{Limits: map[hetzner.Kind]int{hetzner.PlacementGroups: 1}})
	c := w.create(oneServer + oneWorker)
	assert.Contains(t, strings.Join(c.Status.Notes, "\n"), "no placement group to spare")
	w.deleteLeavesNothing()
}

func TestANodeMovesOnFromAPlacementGroupThatStrangersHaveFilled(t *testing.T) {
	w := start(t)
	w.create(oneServer + workers(1))
	var group *hcloud.PlacementGroup
	for _, g := range must(w.console().PlacementGroup.All(w.ctx))(w) {
		if strings.HasSuffix(g.Name, "-web-1") {
			group = g
		}
	}
	require.NotNil(t, group)
	var strangers []string
	for i := range 9 {
		strangers = append(strangers, w.addStranger(hcloud.ServerCreateOpts{Name: fmt.Sprint("stranger-", i), PlacementGroup: group}).Name)
	}

	assert.Empty(t, w.create(oneServer+workers(2)).Status.Notes)
	assert.Equal(t, 1, w.calls(func(c hetzner.Call) bool { return serverOrder(c) && c.Status != http.StatusCreated }))
	assert.Len(t, w.names(hetzner.PlacementGroups), 3)

	w.delete()
	assert.Equal(t, strangers, w.names(hetzner.Servers))
	assert.Equal(t, []string{group.Name}, w.names(hetzner.PlacementGroups))
}

func TestAServerWhoseCreateActionFailsIsOrderedAgainUnderANewName(t *testing.T) {
	w := start(t)
	w.inject(hetzner.Faults{FailedCreates: 1})
	c := w.create(oneServer)
	ordered := regexp.MustCompile(`Ordering \S+`).FindAllString(w.log(), -1)
	assert.Len(t, slices.Compact(ordered), 2)
	assert.Equal(t, 2, w.calls(serverOrder))
	w.assertBuiltOnce(c)
}

func TestServersThatKeepVanishingAreNotOrderedForEver(t *testing.T) {
	w := start(t)
	w.inject(hetzner.Faults{FailedCreates: 100})
	w.put(oneServer)
	assert.Contains(t, w.awaitPhase("Blocked").Status.Message, "each machine vanished")
	assert.Equal(t, 4, w.calls(serverOrder))

	w.project.Clear()
	w.ask("retry")
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}
