package web

import (
	"net/http"
	"slices"
)

// Nothing has been restored here, which only those who could decide are told.
func reviewRoutes() []expectation {
	const cluster = "POST /review/clusters/{cluster}"
	decision := func(request, body string) expectation {
		return expectation{request: request, verdicts: admins, body: body, reaches: http.StatusConflict}
	}
	both := append(all(admins, "GET /review", "POST /review/resume"), decision(cluster+"/resume", ""), decision(cluster+"/forget", ""))
	return slices.Concat(both, inAPI(slices.Clone(both)), inAPI([]expectation{
		decision(cluster+"/host-keys", `{"machine": "a", "fingerprint": "b"}`), decision("POST /review/access", "{}"),
	}), []expectation{
		decision(cluster+"/host-keys", ""), decision("POST /review/access", ""),
		{request: "GET /review/enter?token=guess", verdicts: "nnnnnnn"},
		{request: "POST /review/enter", verdicts: "nnnnnnn", body: "token=guess"},
	})
}
