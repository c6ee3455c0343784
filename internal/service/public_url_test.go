package service

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/notify"
)

const movedTo = "https://yard.example.com"

func TestSingleSignOnFollowsThePublicURL(t *testing.T) {
	y := newSSOYard(t)
	redirect := func() string {
		start, err := y.BeginSSO(t.Context(), "/clusters", here)
		require.NoError(t, err)
		address, err := url.Parse(start.URL)
		require.NoError(t, err)
		return address.Query().Get("redirect_uri")
	}
	proven := func() bool {
		settings, err := y.SSOSettings(t.Context(), y.admin)
		require.NoError(t, err)
		return settings.Proven
	}
	y.arrive("ada", "ops")

	require.NoError(t, y.SetPublicURL(movedTo))
	assert.Equal(t, movedTo+"/sign-in/sso/callback", redirect())
	assert.False(t, proven())
	require.NoError(t, y.SetPublicURL(""))
	assert.Equal(t, "https://k3yard.example.com/sign-in/sso/callback", redirect(), "a start changes nothing stored")
	assert.True(t, proven())

	require.NoError(t, y.SetPublicURL(movedTo))
	y.arrive("ada", "ops")
	assert.True(t, proven())
	require.ErrorContains(t, y.save(), "k3yard runs with the public URL "+movedTo)
	y.request.PublicURL = ""
	require.NoError(t, y.save())
	assert.True(t, proven())
}

func TestNotificationsLinkToThePublicURL(t *testing.T) {
	y := newYard(t)
	messages, _ := y.webhookReceiver(NewWebhook{Name: "json"})
	chat, _ := y.webhookReceiver(NewWebhook{Name: "chat", Format: notify.Slack})
	_, err := y.TestWebhook(t.Context(), y.admin, "json")
	require.NoError(t, err)
	assert.NotContains(t, (<-messages).body, `"url"`)

	require.NoError(t, y.SetPublicURL(movedTo))
	y.runChore(y.keepNotifying)
	for page, event := range map[string]notify.Event{
		"/clusters/shop": {Kind: notify.Ready, Team: "default", Cluster: "shop"},
		"/approvals":     {Kind: notify.ApprovalWanted, Team: "default", Cluster: "shop"},
		"/teams/default": {Kind: notify.Overspending, Team: "default"},
	} {
		event.Text = "News."
		y.notify(itself, event)
		assert.Equal(t, movedTo+page, (<-messages).event.URL)
		assert.Equal(t, "[default] News.\n"+movedTo+page, (<-chat).event.Text)
	}
}
