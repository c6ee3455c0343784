package browser

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestAnAdminFindsAnOrphanAndDeletesIt(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	p := startSandbox(t)
	require.NoError(t, dashboard.AddAccount(t.Context(), scenario.Account{Name: "main", Provider: "hetzner", Token: p.Token, Endpoint: p.URL + "/v1"}))
	b.visit("/accounts/main")
	b.follow("Look for orphans")
	b.sees("#orphans", "No orphans")
	b.audit("orphans-none")

	for path, body := range map[string]string{
		"/v1/volumes": `"name": "pvc-4f1c", "size": 20, "location": "fsn1"`,
		"/v1/servers": `"name": "old-k7x2-web-a1b2c", "server_type": "cx23", "image": "debian-13", "location": "nbg1"`,
	} {
		reply, err := p.Send(t.Context(), http.MethodPost, path, http.Header{"Content-Type": {"application/json"}},
			[]byte(`{`+body+`, "labels": {"k3yard-cluster": "k7x2m9q4w1e8r5t3"}}`))
		require.NoError(t, err)
		require.Equal(t, http.StatusCreated, reply.Status, "%s", reply.Body)
	}
	p.inject(hetzner.Faults{Revoked: true})
	b.follow("Look again")
	b.sees("#orphans", "cannot be listed")
	b.audit("orphans-unknown")

	p.clearFaults()
	b.follow("Look again")
	b.sees("#orphans", "Another k3yard may own")
	b.sees("#orphans", "pvc-4f1c")
	b.audit("orphans")

	b.follow("Delete the server old-k7x2-web-a1b2c")
	b.fill("Type old-k7x2-web-a1b2c to confirm", "old")
	b.press("Delete server")
	b.refuses(b.labelled("Type old-k7x2-web-a1b2c to confirm"), "not the server's name")
	b.audit("orphan-delete")
	b.fill("Type old-k7x2-web-a1b2c to confirm", "old-k7x2-web-a1b2c")
	b.press("Delete server")
	b.sees("main", "accepted the deletion")
	b.counts("#orphans tbody tr", 1)
	left := p.resources()
	require.Len(t, left, 1)
	assert.Equal(t, hetzner.Volumes, left[0].Kind)
}
