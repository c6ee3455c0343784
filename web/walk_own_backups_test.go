package web

import (
	"net/http"
	"slices"
)

func ownBackupRoutes() []expectation {
	return slices.Concat(
		all(admins, "GET /settings/backups", "POST /settings/backups/download"),
		[]expectation{
			{request: "POST /settings/backups", verdicts: admins, body: "storage={storage}&every=never&keep=3"},
			{request: "POST /settings/backups/run", verdicts: admins, reaches: http.StatusConflict},
		},
		inAPI(all(admins, "GET /settings/backups", "GET /backups", "GET /backups/download"), []expectation{
			{request: "PUT /settings/backups", verdicts: admins, body: `{"storage": "{storage}"}`},
			{request: "POST /backups", verdicts: admins, reaches: http.StatusConflict},
		}))
}
