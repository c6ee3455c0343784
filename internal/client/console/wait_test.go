package console

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/client"
)

var fourth = client.Cluster{ID: "one", Spec: client.Identity{Name: "shop"}, Generation: 4}

func TestAWaitGoesByTheObservedGenerationAndSitsOutARestart(t *testing.T) {
	updating := ok(getShop, shopAt(4, 4, "Updating"))
	s := scripted(t, "", ok(getShop, shopAt(4, 3, "Ready")), ok(getShop, shopAt(4, 3, "Blocked")), updating, updating,
		exchange{call: getShop}, exchange{getShop, http.StatusBadGateway, "<html>"}, ok(getShop, shopAt(4, 4, "Degraded")),
		ok(getShop, shopAt(5, 4, "Ready")), ok(getShop, shopAt(5, 5, "Ready")))
	require.NoError(t, s.untilReady(t.Context(), fourth))
	assert.Regexp(t, `^\[0:\d\d\] shop Updating 0%: Busy
k3yard does not answer.*
\[0:\d\d\] shop Degraded 0%: Busy
k3yard answers again.
Someone has changed shop meanwhile. Waiting for generation 5.
\[0:\d\d\] shop Ready 0%: Busy
$`, s.stderr.String())
}

func TestEachBadEndOfAWaitHasItsStatus(t *testing.T) {
	blocked := `{"id":"one","spec":{"name":"shop"},"status":{"observedGeneration":4,"phase":"Blocked","blocks":[
		{"step":"Drain web-1","node":"web-1","message":"A budget holds it.","advice":"Make room.","offer":"force","log":["last words"]}]}}`
	for want, c := range map[string]struct {
		answer exchange
		exit   Exit
	}{
		"  Drain web-1: A budget holds it. Make room.\n    | last words\n    Or: k3yard node force shop web-1\n": {ok(getShop, blocked), Stuck},

		"shop is Degraded.\n  Busy": {ok(getShop, shopAt(4, 4, "Degraded")), Stuck},
		"is being deleted":          {ok(getShop, shopAt(4, 4, "Deleting")), Conflict},
		"has been deleted":          {madeAnew, NotFound},
		"Refused.":                  {refusal(getShop, http.StatusUnauthorized, ""), NotAllowed},
		"no answer from":            {exchange{call: getShop}, Unreachable},
		"answered 404":              {exchange{getShop, http.StatusNotFound, "<html>"}, Failed},
	} {
		s := scripted(t, "", c.answer)
		s.patience = patience{}
		requireExit(t, c.exit, want, s.untilReady(t.Context(), fourth))
	}
	requireExit(t, TimedOut, "goes on with the work", scripted(t, "").Wait(t.Context(), "shop", time.Nanosecond))
}

func TestLiveProgressFitsTheScreenAndIsErased(t *testing.T) {
	s := scripted(t, "")
	s.rows = 6
	now := fourth
	now.Status = client.Status{Phase: "Creating", Percent: 50, Message: "two\nlines", Nodes: []client.Node{
		{Name: "a", Phase: "Ready"}, {Name: "b", Phase: "Ready"}, {Name: "c", Phase: "Ready"}, {Name: "d", Phase: "Booting"},
	}}
	p := s.newProgress()
	p.update(now)
	p.erase()
	frame, rest, _ := strings.Cut(strings.TrimPrefix(s.stderr.String(), wrapOff), wrapOn)
	assert.Regexp(t, `^shop Creating \[#{10}-{10}\] 50% 0:\d\d\ntwo lines\n  d  Booting\n  a  Ready\n  and 2 more\n$`, frame)
	assert.Equal(t, "\r\x1b[5A\x1b[J", rest)
}
