package browser

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

const smallTemplate = `name: small
title: Small
summary: Gone within a week
spec:
  expiresAfter: 2d
  expiryVolumes: delete
  namespaces: [apps]
  pools:
    - {name: workers, count: 1, serverTypes: [cx23, cpx22], labels: {tier: small}}
allow:
  expiresAfter: {max: 7d}
  pools.count: {min: 1, max: 9}
  pools.labels: {}
`

func TestAMemberStaysWithinATemplateThatAnAdminWrote(t *testing.T) {
	t.Parallel()
	admin, dashboard := signedIn(t)
	call := func(method, path, body string, want int, out any) {
		t.Helper()
		admin.must(dashboard.Call(t.Context(), method, path, json.RawMessage(body), want, out))
	}
	admin.follow("Templates")
	admin.follow("New template")
	admin.press("Save template")
	admin.sees("h1", "Preview")
	admin.follow("Copy")
	admin.sees("h1", "New template")
	admin.fill("Template", smallTemplate+"  sshKeys: {}\n")
	admin.press("Save template")
	admin.refuses(admin.labelled("Template"), "line 14: allow.sshKeys")
	admin.audit("template-form")
	admin.fill("Template", smallTemplate)
	admin.press("Save template")
	admin.sees("#allowed", "1 to 9")
	admin.audit("template")
	admin.follow("Templates")
	admin.counts("tbody tr", 5)
	admin.audit("templates")

	var invitation struct{ Path string }
	call(http.MethodPut, "/templates/other", `{"teams": ["default"], "allow": {"pools": {"max": 2}}}`, http.StatusCreated, nil)
	call(http.MethodPost, "/teams", `{"name": "web", "monthlyBudget": "50"}`, http.StatusCreated, nil)
	for _, account := range []string{"sandbox", "sandbox-azure", "sandbox-gce", "sandbox-hosts"} {
		call(http.MethodPut, "/accounts/"+account+"/grant", `{"teams": ["default"]}`, http.StatusNoContent, nil)
	}
	call(http.MethodPost, "/invitations", `{"email": "member@example.com", "team": "web", "role": "member"}`, http.StatusCreated, &invitation)
	b := openTab(t, dashboard.URL)
	b.visit(invitation.Path)
	b.must(b.Locator("input[type=password]").Fill(password))
	b.press("Create account")
	b.sees("h1", "Clusters")
	b.visit("/clusters/new")
	b.sees(".empty", "Ask "+email)
	b.audit("editor-no-account")

	call(http.MethodPut, "/accounts/sandbox/grant", `{"teams": ["web"]}`, http.StatusNoContent, nil)
	b.visit("/clusters/new")
	b.counts(".preset .price", 5)
	b.fill("Name", "shop")
	b.click("#preset-small")
	b.must(expect.Locator(b.labelled("Expires after")).ToHaveValue("2d"))
	b.must(expect.Locator(b.labelled("Kubernetes version")).ToBeDisabled())
	b.click("#section-pools-0 > summary")
	b.must(b.Locator("#field-pools-0-labels").Fill(""))
	b.fill("Nodes", "10")
	b.refuses(b.labelled("Nodes"), "allows 1 to 9")
	b.fill("Nodes", "1")
	b.counts("#outstanding", 0)

	b.press("Edit as YAML")
	b.sees("#filled", "- name: workers")
	b.press("Edit as form")
	b.sees("#section-namespaces > summary", "default, apps")
	b.press("Create cluster")
	b.sees("h1", "shop")
	var made struct{ Spec json.RawMessage }
	b.must(dashboard.Call(t.Context(), http.MethodGet, "/clusters/shop", nil, http.StatusOK, &made))
	assert.Contains(t, string(made.Spec), `"expiresAfter":"2d","expiryVolumes":"delete"`)
	assert.NotContains(t, string(made.Spec), "tier", "an emptied field stays empty")

	b.visit("/clusters/shop/edit")
	b.fill("Nodes", "9")
	b.must(expect.Locator(b.Locator("#overruns")).ToBeVisible())
	b.counts("#outstanding", 0)
	b.audit("editor-over-budget")
	b.press("Ask for approval")
	b.must(b.WaitForURL("**/approvals/*"))
}
