package web

import (
	"net/http"
	"slices"
)

// The team's cluster has no password, which only those who would get it are told.
func passwordRoutes() []expectation {
	reveal := func(path string) []expectation {
		return []expectation{{request: "POST /clusters/{cluster}/" + path, verdicts: teamOwners, reaches: http.StatusConflict}}
	}
	return slices.Concat(all(teamOnly, "GET /clusters/{cluster}/passwords"), reveal("passwords"), inAPI(reveal("passwords/reveal")))
}
