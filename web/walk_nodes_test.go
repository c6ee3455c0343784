package web

import (
	"net/http"
	"slices"
)

// nodeRoutes meet a paused cluster of one server, whose machine is gone. So whoever gets past
// the check of their rights is told why it cannot be done.
func nodeRoutes() []expectation {
	const node, renew = "/clusters/{cluster}/nodes/{node}", "/clusters/{cluster}/certificates/renew"
	routes := slices.Concat(
		all(teamOnly, "GET "+node, "GET /events"+node+"?id={clusterID}", "GET /api/v1"+node),
		all(ownCluster, "GET "+renew),
		[]expectation{{request: "GET /api/v1" + node + "/log?lines=9999", verdicts: ownCluster, reaches: http.StatusUnprocessableEntity}},
	)
	for _, request := range []string{"POST " + renew, "POST /api/v1" + renew, "POST /api/v1" + renew + "?dryRun=true"} {
		routes = append(routes, expectation{request: request, verdicts: ownCluster, reaches: http.StatusConflict})
	}
	for action, reaches := range map[string]struct{ page, api int }{
		"drain":           {http.StatusUnprocessableEntity, http.StatusConflict},
		"reboot":          {http.StatusUnprocessableEntity, http.StatusConflict},
		"replace":         {http.StatusUnprocessableEntity, http.StatusConflict},
		"cordon":          {http.StatusServiceUnavailable, http.StatusServiceUnavailable},
		"uncordon":        {http.StatusServiceUnavailable, http.StatusServiceUnavailable},
		"force":           {http.StatusUnprocessableEntity, http.StatusConflict},
		"confirm-volumes": {http.StatusUnprocessableEntity, http.StatusConflict},
		"forget":          {http.StatusUnprocessableEntity, http.StatusConflict},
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
