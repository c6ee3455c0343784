package web

import (
	"net/http"
	"slices"
)

func addonRoutes() []expectation {
	const addons = "GET /api/v1/clusters/{cluster}/addons"
	return slices.Concat(
		all(teamOnly, addons),
		[]expectation{{request: addons + "/{addon}/log", verdicts: ownCluster, reaches: http.StatusServiceUnavailable}},
	)
}
