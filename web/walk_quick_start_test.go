package web

import "net/http"

// quickStartRoutes get as far as the account, which has no Windows.
func quickStartRoutes() []expectation {
	const form, body = "&name=trial&team={team}&account={account}", `{"name": "trial", "team": "{team}", "account": "{account}"}`
	refused := func(request, body string) expectation {
		return expectation{request: request, verdicts: teamOwners, body: body, reaches: http.StatusUnprocessableEntity}
	}
	return append(
		inAPI([]expectation{refused("POST /quick-start", body), refused("POST /quick-start?dryRun=true", body), refused("POST /quick-start/approvals", body)}),
		expectation{request: "GET /quick-start", verdicts: anyOwner}, refused("POST /quick-start", "do=save"+form), refused("POST /quick-start?ask", "do=ask"+form))
}
