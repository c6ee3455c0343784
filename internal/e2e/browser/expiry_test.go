package browser

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExpiryWebhooksAndTheAuditLog(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	call := func(method, path, body string, status int) string {
		reply, err := dashboard.Send(t.Context(), method, "/api/v1"+path, http.Header{"Content-Type": {"application/json"}}, []byte(body))
		require.NoError(t, err)
		require.Equal(t, status, reply.Status, "%s", reply.Body)
		return string(reply.Body)
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()

	b.visit("/settings/notifications")
	b.fill("Address", receiver.URL+"/hush")
	b.press("Add webhook")
	b.refuses(b.labelled("Name"), "required")
	b.fill("Name", "ops")
	b.fill("Address", receiver.URL+"/hush")
	b.press("Add webhook")
	b.sees("#added", "whsec_")
	b.audit("webhook-added")
	b.press("Send a test to ops")
	b.sees("#webhooks", "Delivered")
	assert.NotRegexp(t, "hush|whsec_", b.text("main")+call(http.MethodGet, "/webhooks", "", http.StatusOK))

	call(http.MethodPut, "/clusters/shop", `{"name": "shop", "account": "sandbox", "expiresAfter": "3d"}`, http.StatusAccepted)
	b.visit("/clusters/shop")
	b.sees("#expiry", "Expires in 3 days")
	b.press("Extend")
	b.sees("#expiry", "Expires in 6 days")
	assert.Contains(t, call(http.MethodPost, "/clusters/shop/extend", "", http.StatusOK), `"expires"`)
	call(http.MethodPost, "/clusters/shop/extend", `{"by": "1d"}`, http.StatusOK)
	b.sees("#expiry", "Expires in 10 days")
	b.audit("expiry")

	b.follow("Audit log")
	b.fill("Action", "cluster")
	b.press("Filter")
	b.counts("#entries > li", 4)
	b.click("#entries summary")
	b.sees("#entries", "+expiresAfter: 3d")
	b.audit("audit-log")
	download, err := b.ExpectDownload(func() error { return b.named("link", "Export CSV").Click() })
	b.must(err)
	b.must(download.Failure())
	assert.Equal(t, "k3yard-audit.csv", download.SuggestedFilename())
	assert.Contains(t, call(http.MethodGet, "/audit.csv?action=webhook.test", "", http.StatusOK), "webhook.test,false,,ops,")
	assert.Contains(t, call(http.MethodGet, "/audit?action=cluster.extend&limit=1", "", http.StatusOK), `"next"`)
}
