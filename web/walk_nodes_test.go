package web

import (
	"net/http"
	"slices"
)

// nodeRoutes meet a paused cluster of one server, whose machine and API do not answer.
func nodeRoutes() []expectation {
	const node, renew = "/clusters/{cluster}/nodes/{node}", "/clusters/{cluster}/certificates/renew"
	routes := slices.Concat(
		all(teamOnly, "GET "+node, "GET /events"+node+"?id={clusterID}", "GET /api/v1"+node),
		all(ownCluster, "GET "+renew, "POST "+renew, "POST /api/v1"+renew, "POST /api/v1"+renew+"?dryRun=true"),
		[]expectation{{request: "GET /api/v1" + node + "/log?lines=9999", verdicts: ownCluster, reaches: http.StatusUnprocessableEntity}},
	)
	for action, reaches := range map[string]struct{ page, api int }{
		"drain": {}, "reboot": {}, "replace": {},
		"cordon":          {http.StatusServiceUnavailable, http.StatusServiceUnavailable},
		"uncordon":        {http.StatusServiceUnavailable, http.StatusServiceUnavailable},
		"force":           {http.StatusUnprocessableEntity, http.StatusConflict},
		"confirm-volumes": {http.StatusUnprocessableEntity, http.StatusConflict},
		"withdraw":        {http.StatusUnprocessableEntity, http.StatusConflict},
	} {
		path := node + "/" + action
		routes = append(routes,
			expectation{request: "GET " + path, verdicts: ownCluster},
			expectation{request: "POST " + path, verdicts: ownCluster, reaches: reaches.page},
			expectation{request: "POST /api/v1" + path, verdicts: ownCluster, reaches: reaches.api})
	}
	return routes
}
