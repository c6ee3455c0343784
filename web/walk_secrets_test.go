package web

import (
	"net/http"
	"slices"

	"github.com/k3yard/k3yard/internal/service"
)

func (c *company) addSecret() {
	c.things["secret"] = "zebra-password"
	_, _, err := c.service.SaveSecret(c.t.Context(), c.actors[owner], "zebra-team", service.NewSecret{Name: "zebra-password", Value: hostSecret})
	c.must(err)
}

func secretRoutes() []expectation {
	const secrets, one, value = " /teams/{team}/secrets", " /teams/{team}/secrets/{secret}", hostSecret + "-again"
	return slices.Concat(
		all(teamOwners, "GET"+secrets, "GET"+one, "POST"+one+"/delete"),
		[]expectation{
			{request: "POST" + secrets, verdicts: teamOwners, body: "name=second&value=" + value},
			{request: "POST" + secrets + "?taken", verdicts: teamOwners, body: "name={secret}&value=" + value, reaches: http.StatusUnprocessableEntity},
			{request: "POST" + one, verdicts: teamOwners, body: "value=" + value},
		},
		inAPI(all(teamOwners, "GET"+secrets, "DELETE"+one), []expectation{{request: "PUT" + one, verdicts: teamOwners, body: `{"value": "` + value + `"}`}}),
	)
}
