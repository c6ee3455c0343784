package web

import "net/http"

func importRoutes() []expectation {
	const builders = "iynyyyy"
	return append(
		inAPI([]expectation{{request: "POST /imports/hetzner-k3s?account={account}", verdicts: builders, body: `{"cluster_name": "shop"}`}}),
		expectation{request: "POST /clusters/new?import", verdicts: builders, body: "do=import", reaches: http.StatusUnprocessableEntity})
}
