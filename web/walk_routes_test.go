package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Who gets in: anonymous, outsider, viewer, member, creator, owner, admin.
const (
	open         = "yyyyyyy"
	signedIn     = "iyyyyyy"
	anyOwner     = "iynnnyy"
	admins       = "innnnny"
	nobody       = "innnnnn"
	teamOnly     = "i-yyyyy"
	teamBuilders = "i--yyyy"
	teamOwners   = "i-nnnyy"
	teamsAdmins  = "i-nnnny"
	ownCluster   = "i-nnyyy"
)

func expectations() []expectation {
	return slices.Concat(openRoutes(), factRoutes(), backupRoutes(), ownBackupRoutes(), hostRoutes(), clusterPages(), nodeRoutes(), addonRoutes(), secretRoutes(), passwordRoutes(), wayOutRoutes(), quickStartRoutes(), reviewRoutes(), importRoutes(), teamPages(), adminPages(), clusterAPI(), teamAPI(), adminAPI())
}

func all(verdicts string, requests ...string) []expectation {
	return each(requests, func(request string) expectation { return expectation{request: request, verdicts: verdicts} })
}

// yaml is the form field of an editor, with its holes left open.
func yaml(text string) string {
	return "yaml=" + strings.NewReplacer("%7B", "{", "%7D", "}").Replace(url.QueryEscape(text))
}

const (
	newSpec    = `{"name": "fresh", "team": "{team}", "account": "{account}"}`
	editedSpec = `{"name": "{cluster}", "account": "{account}", "expiresAfter": "7d", "controlPlane": {"labels": {"a": "b"}}}`
	aTemplate  = `{"name": "{template}", "spec": {}}`
)

func openRoutes() []expectation {
	return append(all(open, "GET /", "HEAD /", "GET /healthz", "HEAD /healthz", "GET /readyz", "HEAD /readyz", "GET /sign-in", "GET /setup"), []expectation{
		{request: "GET /metrics", verdicts: admins},
		{request: "GET /static/{file}", verdicts: open, reaches: http.StatusNotFound},
		{request: "HEAD /static/{file}", verdicts: open, reaches: http.StatusNotFound},
		{request: "POST /sign-in", verdicts: open, body: "email=a@example.com&password=wrong", reaches: http.StatusUnauthorized},
		{request: "POST /setup", verdicts: "nnnnnnn", body: "token=guess"},
		{request: "GET /invitation?token=guess", verdicts: "-------"},
		{request: "POST /invitation", verdicts: "-------", body: "token=guess"},
		{request: "GET /reset?token=guess", verdicts: "-------"},
		{request: "POST /reset", verdicts: "-------", body: "token=guess"},
		{request: "GET /sign-in/sso", verdicts: "-------"},
		{request: "GET /sign-in/sso/callback?state=guess&code=guess", verdicts: open, reaches: http.StatusUnauthorized},
	}...)
}

func clusterPages() []expectation {
	routes := slices.Concat(
		all(signedIn, "GET /clusters", "GET /events/clusters", "GET /profile/kubeconfigs", "GET /events/profile/kubeconfigs"),
		all(ownCluster, "GET /clusters/{cluster}/edit", "GET /clusters/{cluster}/delete",
			"POST /clusters/{cluster}/pause", "POST /clusters/{cluster}/retry", "POST /clusters/{cluster}/extend"),
		[]expectation{
			{request: "GET /clusters/new", verdicts: "iynyyyy"},
			{request: "GET /clusters/new?team={team}&account={account}&template={template}", verdicts: "iynyyyy"},
			{request: "POST /clusters/new", verdicts: "iunyyyy", body: "do=save&" + yaml(newSpec)},
			{request: "POST /clusters/{cluster}/edit", verdicts: ownCluster, body: "do=save&generation=1&" + yaml(editedSpec)},
			{request: "GET /clusters/{cluster}/edit?from=1", verdicts: ownCluster},
			{request: "GET /clusters/{cluster}/upgrade", verdicts: ownCluster},
			{request: "POST /clusters/{cluster}/upgrade", verdicts: ownCluster, body: "generation=1&version=latest"},
			{request: "POST /clusters/{cluster}/delete", verdicts: ownCluster, body: "id={clusterID}&confirm={cluster}&volumes=keep"},
			{request: "POST /clusters/{cluster}/forget", verdicts: teamsAdmins, reaches: http.StatusConflict},
			{request: "GET /clusters/{cluster}/outputs/download?format=ansible", verdicts: teamOnly},
			{request: "POST /clusters/{cluster}/kubeconfig", verdicts: teamOnly, body: "type=personal"},
			{request: "POST /clusters/{cluster}/kubeconfig?direct", verdicts: teamOwners, body: "type=direct&ttl=99h", reaches: http.StatusUnprocessableEntity},
			{request: "POST /clusters/{cluster}/kubeconfigs/{kubeconfig}/revoke", verdicts: ownCluster},
			{request: "POST /profile/kubeconfigs", verdicts: "iuyyyyy"},
		})
	for _, tab := range []string{"", "/nodes", "/addons", "/access", "/outputs", "/spec", "/history"} {
		routes = append(routes, all(teamOnly, "GET /clusters/{cluster}"+tab, "GET /events/clusters/{cluster}"+tab+"?id={clusterID}")...)
	}
	return routes
}

func teamPages() []expectation {
	return slices.Concat(
		all(signedIn, "GET /teams", "GET /templates", "GET /costs", "GET /costs/export", "GET /approvals",
			"GET /profile", "GET /profile/tokens", "GET /profile/sso"),
		all(teamOnly, "GET /teams/{team}", "GET /templates/{template}", "GET /costs?team={team}", "GET /costs/export?team={team}"),
		all(teamOwners, "GET /teams/{team}/tokens", "POST /teams/{team}/tokens/{teamToken}/revoke", "POST /teams/{team}/members/{person}/remove"),
		all(anyOwner, "GET /audit", "GET /audit.csv"),
		[]expectation{
			{request: "POST /sign-out", verdicts: "yyyyyyy"},
			{request: "POST /profile/password", verdicts: signedIn, body: "current=wrong", reaches: http.StatusUnprocessableEntity},
			{request: "POST /profile/sign-ins/{creatorSession}/end", verdicts: "i---y--"},
			{request: "POST /profile/tokens", verdicts: signedIn, body: "name=another"},
			{request: "POST /profile/tokens/{creatorToken}/revoke", verdicts: "i---y-y"},
			{request: "POST /profile/sso", verdicts: signedIn, reaches: http.StatusNotFound},
			{request: "POST /teams/{team}/tokens", verdicts: teamOwners, body: "name=deploy&role=member"},
			{request: "POST /teams/{team}/members", verdicts: teamOwners, body: "email=newcomer@example.com&role=viewer"},
			{request: "POST /teams/{team}/members/{person}", verdicts: teamOwners, body: "role=member"},
			{request: "GET /departures/{departure}", verdicts: teamOwners},
			{request: "GET /approvals/{approval}", verdicts: teamOnly},
			{request: "POST /approvals/{approval}/withdraw", verdicts: ownCluster},
			{request: "POST /approvals/{approval}/approve", verdicts: teamsAdmins},
			{request: "POST /approvals/{approval}/reject", verdicts: teamsAdmins, body: "reason=no"},
		})
}

func adminPages() []expectation {
	return slices.Concat(
		all(admins, "GET /accounts", "GET /accounts/new", "GET /accounts/{account}", "POST /accounts/{account}/grant",
			"GET /teams/new", "GET /templates/new", "GET /templates/{template}/edit", "POST /templates/{template}/delete",
			"GET /people", "GET /people/invite", "GET /people/{person}", "POST /people/{person}/admin", "POST /people/{person}/disabled",
			"POST /people/{person}/reset", "POST /people/{person}/remove", "POST /invitations/{invitation}/revoke",
			"GET /settings/sign-in", "GET /settings/tokens",
			"GET /settings/notifications", "POST /settings/notifications/{webhook}/test", "POST /settings/notifications/{webhook}/remove"),
		all(teamsAdmins, "GET /teams/{team}/limits", "POST /teams/{team}/limits"),
		[]expectation{
			{request: "POST /accounts/new", verdicts: admins, body: "name=second&token={cloudToken}&endpoint={endpoint}"},
			{request: "POST /accounts/{account}/token", verdicts: admins, body: "token=short", reaches: http.StatusUnprocessableEntity},
			{request: "POST /accounts/{account}/remove", verdicts: admins, reaches: http.StatusConflict},
			{request: "GET /accounts/{account}/orphans", verdicts: admins},
			{request: "GET /events/accounts/{account}/orphans", verdicts: admins},
			{request: "GET /accounts/{account}/orphans/{file}/{file}", verdicts: admins, reaches: http.StatusNotFound},
			{request: "POST /accounts/{account}/orphans/{file}/{file}", verdicts: admins, reaches: http.StatusNotFound},
			{request: "POST /teams/new", verdicts: admins, body: "name=third"},
			{request: "POST /teams/{team}/delete", verdicts: teamsAdmins, reaches: http.StatusConflict},
			{request: "POST /templates/new", verdicts: admins, body: yaml(`{"name": "another", "spec": {}}`)},
			{request: "POST /templates/{template}/edit", verdicts: admins, body: yaml(aTemplate)},
			{request: "POST /people/invite", verdicts: admins, body: "email=invited@example.com"},
			{request: "POST /settings/sign-in/remove", verdicts: admins, reaches: http.StatusNotFound},
			{request: "POST /settings/tokens/{teamToken}/revoke", verdicts: "i-----y"},
			{request: "POST /settings/sign-in", verdicts: admins, reaches: http.StatusUnprocessableEntity},
			{request: "POST /settings/notifications", verdicts: admins, body: "name=chat&url={receiver}&format=json&kinds=ready"},
		})
}

func inAPI(routes ...[]expectation) []expectation {
	return each(slices.Concat(routes...), func(e expectation) expectation {
		e.request = strings.Replace(e.request, " ", " /api/v1", 1)
		return e
	})
}

func clusterAPI() []expectation {
	return inAPI(
		all(signedIn, "GET /clusters", "GET /kubeconfigs"),
		all(teamOnly, "GET /clusters/{cluster}", "GET /clusters/{cluster}/log", "GET /clusters/{cluster}/kubeconfigs"),
		all(ownCluster, "DELETE /clusters/{cluster}?volumes=keep", "POST /clusters/{cluster}/pause", "POST /clusters/{cluster}/retry"),
		[]expectation{
			{request: "PUT /clusters/{cluster}", verdicts: ownCluster, body: editedSpec},
			{request: "PUT /clusters/{cluster}?dryRun=true", verdicts: ownCluster, body: editedSpec},
			{request: "GET /clusters/{cluster}/outputs", verdicts: teamOnly},
			{request: "GET /clusters/{cluster}/outputs?format=ansible", verdicts: teamOnly},
			{request: "GET /clusters/{cluster}/specs", verdicts: teamOnly},
			{request: "GET /clusters/{cluster}/specs/{generation}", verdicts: teamOnly},
			{request: "GET /clusters/{cluster}/upgrades", verdicts: teamOnly},
			{request: "POST /clusters/{cluster}/upgrade", verdicts: ownCluster, body: `{"version": "latest"}`},
			{request: "POST /clusters/{cluster}/upgrade?dryRun=true", verdicts: ownCluster, body: `{"version": "latest"}`},
			{request: "PUT /clusters/{fresh}", verdicts: "iunyyyy", body: newSpec},
			{request: "POST /clusters/{fresh}/approvals", verdicts: "iunyyyy", body: `{"team": "{team}", "account": "{account}", "template": "production"}`},
			{request: "POST /clusters/{cluster}/extend", verdicts: ownCluster, body: "{}"},
			{request: "POST /clusters/{cluster}/forget", verdicts: teamsAdmins, reaches: http.StatusConflict},
			{request: "POST /clusters/{cluster}/kubeconfigs", verdicts: teamOnly, body: "{}"},
			{request: "POST /clusters/{cluster}/kubeconfigs?direct", verdicts: teamOwners, body: `{"type": "direct", "ttl": "99h"}`, reaches: http.StatusUnprocessableEntity},
			{request: "DELETE /clusters/{cluster}/kubeconfigs/{kubeconfig}", verdicts: ownCluster},
			{request: "POST /kubeconfigs", verdicts: "iuyyyyy", body: "{}"},
		})
}

func teamAPI() []expectation {
	return inAPI(
		all(signedIn, "GET /accounts", "GET /teams", "GET /templates", "GET /costs", "GET /costs/export", "GET /approvals",
			"GET /profile", "GET /profile/sign-ins", "GET /tokens"),
		all(teamOnly, "GET /teams/{team}", "GET /teams/{team}/usage", "GET /teams/{team}/members", "GET /templates/{template}", "GET /approvals/{approval}"),
		all(teamOwners, "GET /teams/{team}/tokens", "DELETE /teams/{team}/tokens/{teamToken}", "DELETE /teams/{team}/members/{person}"),
		all(anyOwner, "GET /audit", "GET /audit.csv", "GET /departures"),
		[]expectation{
			{request: "GET /accounts/{account}", verdicts: teamBuilders},
			{request: "PUT /profile/password", verdicts: signedIn, body: `{"current": "wrong"}`, reaches: http.StatusUnprocessableEntity},
			{request: "DELETE /profile/sign-ins/{creatorSession}", verdicts: "i---y--"},
			{request: "POST /tokens", verdicts: signedIn, body: `{"name": "another", "expiresAfter": "1d"}`},
			{request: "DELETE /tokens/{creatorToken}", verdicts: "i---y-y"},
			{request: "POST /teams/{team}/tokens", verdicts: teamOwners, body: `{"name": "deploy", "role": "member", "expiresAfter": "1d"}`},
			{request: "POST /teams/{team}/members", verdicts: teamOwners, body: `{"email": "newcomer@example.com", "role": "viewer"}`},
			{request: "PUT /teams/{team}/members/{person}", verdicts: teamOwners, body: `{"role": "member"}`},
			{request: "GET /departures/{departure}", verdicts: teamOwners},
			{request: "POST /approvals/{approval}/withdraw", verdicts: ownCluster},
			{request: "POST /approvals/{approval}/approve", verdicts: teamsAdmins},
			{request: "POST /approvals/{approval}/reject", verdicts: teamsAdmins, body: `{"reason": "no"}`},
		})
}

func adminAPI() []expectation {
	return inAPI(
		all(admins, "GET /people", "GET /people/{person}", "DELETE /people/{person}", "GET /tokens?all=true",
			"GET /invitations", "DELETE /invitations/{invitation}", "DELETE /templates/{template}",
			"GET /settings/sign-in", "GET /webhooks", "POST /webhooks/{webhook}/test", "DELETE /webhooks/{webhook}"),
		[]expectation{
			{request: "POST /accounts", verdicts: admins, body: `{"name": "second", "provider": "hetzner", "token": "{cloudToken}", "endpoint": "{endpoint}"}`},
			{request: "PUT /accounts/{account}/token", verdicts: admins, body: `{"token": "short"}`, reaches: http.StatusUnprocessableEntity},
			{request: "PUT /accounts/{account}/grant", verdicts: admins, body: "{}"},
			{request: "DELETE /accounts/{account}", verdicts: admins, reaches: http.StatusConflict},
			{request: "GET /accounts/{account}/orphans", verdicts: admins},
			{request: "DELETE /accounts/{account}/orphans/{file}/{file}", verdicts: admins, reaches: http.StatusNotFound},
			{request: "POST /teams", verdicts: admins, body: `{"name": "third", "monthlyBudget": 400}`},
			{request: "PUT /teams/{team}/limits", verdicts: teamsAdmins, body: `{"monthlyBudget": "400"}`},
			{request: "DELETE /teams/{team}", verdicts: teamsAdmins, reaches: http.StatusConflict},
			{request: "PUT /templates/{template}", verdicts: admins, body: aTemplate},
			{request: "DELETE /settings/sign-in", verdicts: admins, reaches: http.StatusNotFound},
			// A password would outlive a person's token, so these two take the bootstrap token.
			{request: "POST /people/{person}/reset", verdicts: nobody},
			{request: "POST /invitations", verdicts: nobody, body: `{"email": "invited@example.com"}`},
			{request: "PUT /people/{person}/admin", verdicts: admins, body: `{"admin": false}`},
			{request: "PUT /people/{person}/disabled", verdicts: admins, body: `{"disabled": true}`},
			{request: "PUT /settings/sign-in", verdicts: admins, body: "{}", reaches: http.StatusUnprocessableEntity},
			{request: "POST /webhooks", verdicts: admins, body: `{"name": "chat", "url": "{receiver}"}`},
		})
}
