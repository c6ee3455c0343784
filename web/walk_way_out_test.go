package web

import (
	"net/http"
	"slices"
)

// The team's cluster has never been Ready, which only those who could detach it are told.
func wayOutRoutes() []expectation {
	alike := all(teamOwners, "POST /clusters/{cluster}/export", "GET /clusters/{cluster}/detach")
	return slices.Concat(alike, inAPI(slices.Clone(alike)), all(admins, "GET /events/accounts/{account}/rotation"),
		[]expectation{{request: "POST /clusters/{cluster}/detach", verdicts: teamOwners, body: "id={clusterID}&confirm={cluster}", reaches: http.StatusUnprocessableEntity}},
		inAPI([]expectation{
			{request: "POST /clusters/{cluster}/detach", verdicts: teamOwners, body: `{"confirm": "{cluster}"}`, reaches: http.StatusConflict},
			{request: "GET /accounts/{account}/rotation", verdicts: admins},
			{request: "GET /accounts/{account}/detached", verdicts: admins},
		}))
}
