package web

// factRoutes tell through the API what the editor, the deletion's page and the list of clusters show.
func factRoutes() []expectation {
	return inAPI(
		all(open, "GET /schemas/cluster.json"),
		all(signedIn, "GET /deleted-clusters"),
		all("iynyyyy", "GET /sites"),
		all(teamBuilders, "GET /accounts/{account}/catalogue", "GET /accounts/{account}/channels", "GET /accounts/{account}/channels?distribution=rke2"),
		all(ownCluster, "GET /clusters/{cluster}/deletion", "DELETE /clusters/{cluster}?dryRun=true"))
}
