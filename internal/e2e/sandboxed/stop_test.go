package sandboxed

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

const cutOff = "calls still unanswered"

func (w *world) stopAsPromised() {
	w.t.Helper()
	began := time.Now()
	require.NoError(w.t, w.k3yard.Stop())
	assert.Less(w.t, time.Since(began), 10*time.Second)
	assert.NotContains(w.t, w.k3yard.Output(), "level=ERROR")
}

// withholdAnswer has the cloud carry out the first matching call, and never answer it.
func (w *world) withholdAnswer(setHooks func(disturb.Hooks), matches func(disturb.Call) bool) (await func()) {
	var first sync.Once
	held := make(chan struct{})
	setHooks(disturb.Hooks{After: func(call disturb.Call) {
		withheld := false
		if matches(call) {
			first.Do(func() { withheld = true })
		}
		if withheld {
			close(held)
			<-w.ctx.Done()
		}
	}})
	return func() {
		select {
		case <-held:
		case <-w.ctx.Done():
			require.FailNow(w.t, "the call never came")
		}
	}
}

func TestSIGTERMEndsStreamsAndWatchesAndAnOrderThatHangsIsFoundAgain(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	person, watch := w.asAdmin(), w.gatewayUser("viewer").watchNodes()
	events, err := person.HTTP.Do(must(http.NewRequestWithContext(w.ctx, http.MethodGet, person.URL+"/events/clusters", nil))(w))
	require.NoError(t, err)
	defer events.Body.Close()
	stalled := must(new(net.Dialer).DialContext(w.ctx, "tcp", strings.TrimPrefix(person.URL, "http://")))(w)
	defer stalled.Close()
	must(io.WriteString(stalled, "POST /sign-in HTTP/1.1\r\nHost: k3yard\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 99\r\n\r\n"))(w)
	awaitOrder := w.withholdAnswer(w.project.SetHooks, serverOrder)
	w.put(oneServer + oneWorker)
	awaitOrder()

	w.stopAsPromised()
	assert.Contains(t, w.k3yard.Output(), cutOff)
	_, err = io.ReadAll(events.Body)
	require.NoError(t, err, "the stream has a proper end")
	require.NoError(t, watch.AwaitEnd(w.ctx))

	require.NoError(t, w.k3yard.Start(w.ctx))
	w.assertBuiltOnce(w.awaitPhase("Ready"))
	assert.Equal(t, 2, w.calls(serverOrder))
	w.stopAsPromised()
	assert.Equal(t, 1, strings.Count(w.k3yard.Output(), cutOff), "at rest, nothing is cut off")
}

func TestOnOtherCloudsSIGTERMLeavesAnOrderThatHangsToTheNextStart(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		awaitOrder := a.withholdAnswer(a.estate.SetHooks, func(call disturb.Call) bool {
			return strings.HasSuffix(call.Path, "/instances") || strings.Contains(call.Path, "/virtualMachines/")
		})
		a.put(sized(1, 0))
		awaitOrder()
		a.stopAsPromised()
		require.NoError(t, a.k3yard.Start(a.ctx))
		a.assertWhole(a.awaitPhase("Ready"))
		assert.Regexp(t, `k3yard_cloud_calls_total\{[^}]*outcome="ok",provider="`+a.account.Provider+`"\} [1-9]`, a.scrape(a.k3yard.Token))
	})
}
