package service

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/team"
)

type webhookMessage struct {
	header http.Header
	body   string
	event  notify.Event
}

// webhookReceiver adds a webhook whose receiver accepts everything.
func (y *yard) webhookReceiver(in NewWebhook) (messages <-chan webhookMessage, secret string) {
	received := make(chan webhookMessage, 50)
	_, secret = y.webhookTo(in, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message := webhookMessage{header: r.Header, body: string(body)}
		assert.NoError(y.t, json.Unmarshal(body, &message.event))
		received <- message
	})
	return received, secret
}

func (y *yard) webhookTo(in NewWebhook, handle http.HandlerFunc) (WebhookInfo, string) {
	server := httptest.NewServer(handle)
	y.t.Cleanup(server.Close)
	in.URL = server.URL + "/hush"
	info, secret, err := y.AddWebhook(y.t.Context(), y.admin, in)
	require.NoError(y.t, err)
	return info, secret
}

func TestChosenEventsArriveSignedPastASlowAndAFailingReceiver(t *testing.T) {
	y := newYard(t)
	slow, _ := y.webhookTo(NewWebhook{Name: "a-slow"}, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	failing, _ := y.webhookTo(NewWebhook{Name: "b-failing"}, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	messages, secret := y.webhookReceiver(NewWebhook{Name: "ops", Team: "default", Kinds: []notify.Kind{notify.Overspending}})
	y.notify(itself, notify.Event{Kind: notify.Overspending, Team: "other", Text: "another team"})
	y.notify(itself, notify.Event{Kind: notify.Expiring, Team: "default", Text: "another kind"})
	y.notify(itself, notify.Event{Kind: notify.Overspending, Team: "default", Text: "wanted"})
	y.runChore(y.keepNotifying)

	m := <-messages
	assert.Equal(t, "wanted", m.event.Text)
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	require.NoError(t, err)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(m.header.Get("webhook-id") + "." + m.header.Get("webhook-timestamp") + "." + m.body))
	assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), m.header.Get("webhook-signature"))
	stuck, err := y.store.Webhook(slow.Name)
	require.NoError(t, err)
	assert.Zero(t, stuck.Last)

	require.Eventually(t, func() bool {
		retried, _ := y.store.Outbox(failing.ID)
		hooks, _ := y.Webhooks(t.Context(), y.admin)
		return len(retried) == 3 && retried[2].Failures > 0 && hooks[2].Last.Delivered && hooks[2].Waiting == 0
	}, time.Minute, 10*time.Millisecond)

	outcome, err := y.TestWebhook(t.Context(), y.admin, failing.Name)
	require.NoError(t, err)
	assert.Equal(t, "The receiver answered 502 Bad Gateway.", outcome.Text)
	for _, hidden := range []string{"hush", secret} {
		page, err := y.AuditTrail(t.Context(), y.admin, AuditQuery{Text: hidden}, "", 10)
		require.NoError(t, err)
		assert.Empty(t, page.Entries)
	}
}

func TestEachChangeOfPhaseIsAnnouncedOnce(t *testing.T) {
	y := newYard(t)
	hook, _ := y.webhookTo(NewWebhook{Name: "ops"}, http.NotFound)
	var want []notify.Kind
	for i, step := range []struct {
		phase   cluster.Phase
		paused  bool
		retries int
		news    notify.Kind
	}{
		{phase: cluster.Creating},
		{phase: cluster.Blocked, paused: true},
		{phase: cluster.Blocked, retries: 1, news: notify.Blocked},
		{phase: cluster.Creating, retries: 1}, // a restart
		{phase: cluster.Blocked, retries: 1},
		{phase: cluster.Blocked, retries: 2, news: notify.Blocked},
		{phase: cluster.Ready, retries: 3, news: notify.Ready},
		{phase: cluster.Ready, retries: 4},
		{phase: cluster.Degraded, news: notify.Degraded},
		{phase: cluster.Ready, news: notify.Ready},
	} {
		c := &cluster.Cluster{ID: "id", Generation: 1, Paused: step.paused, Retries: step.retries, Status: cluster.Status{Phase: step.phase}}
		restarted := &Service{store: y.store}
		require.NoError(t, restarted.announcePhases([]*cluster.Cluster{c}))
		if step.news != "" {
			want = append(want, step.news)
		}
		waiting, err := y.store.Outbox(hook.ID)
		require.NoError(t, err)
		var got []notify.Kind
		for _, d := range waiting {
			got = append(got, d.Event.Kind)
		}
		require.Equal(t, want, got, "step %d", i)
	}
}

func TestOnlyAnAdminSetsWebhooks(t *testing.T) {
	y := newYard(t)
	_, _, err := y.AddWebhook(t.Context(), y.admin, NewWebhook{Name: "Ops", URL: "hush", Format: "xml", Team: "nobody", Kinds: []notify.Kind{"ready", "test"}})
	assert.Equal(t, []string{"name", "url", "format", "team", "kinds"}, locations(err))
	assert.NotContains(t, err.Error(), "hush")

	owner := Actor{ID: "o", Roles: team.Memberships{"default": team.Owner}}
	_, _, addErr := y.AddWebhook(t.Context(), owner, NewWebhook{})
	_, listErr := y.Webhooks(t.Context(), owner)
	_, testErr := y.TestWebhook(t.Context(), owner, "ops")
	for _, err := range []error{addErr, listErr, testErr, y.RemoveWebhook(t.Context(), owner, "ops")} {
		assert.Equal(t, Forbidden, kindOf(err))
	}
}
