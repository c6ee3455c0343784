package notify

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlackTextMentionsNobody(t *testing.T) {
	body, err := encode(Slack, Event{Team: "web", Text: "<!channel> & <http://example.com|here>"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"text": "[web] &lt;!channel&gt; &amp; &lt;http://example.com|here&gt;", "mrkdwn": false, "unfurl_links": false}`, string(body))
}

func TestFailuresAreWordedWithoutTheAddress(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/hush", r.URL.Path)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	send := func(ctx context.Context) string {
		outcome := Send(ctx, JSON, NewTarget(receiver.URL+"/hush"), NewDelivery(Event{}))
		assert.False(t, outcome.Delivered)
		return outcome.Text
	}
	assert.Equal(t, "The receiver answered 307 Temporary Redirect. Redirects are not followed.", send(t.Context()))
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	assert.Equal(t, "The receiver did not answer in time.", send(late))
	receiver.Close()
	assert.Equal(t, "The receiver refused the connection.", send(t.Context()))
}

func TestRetriesSlowDownAndEnd(t *testing.T) {
	var d Delivery
	var start, last time.Time
	for d.Postpone(start) {
		require.True(t, d.Due.After(last))
		last = d.Due
	}
	assert.Equal(t, 7, d.Failures)
}
