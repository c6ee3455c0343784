package web

import (
	"net/http"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/storage"
)

func (c *company) addBackups(box *sandboxtest.Server) {
	c.things["storage"], c.things["s3"], c.things["accessKey"], c.things["secretKey"] = "zebra-vault", box.URL, s3.AccessKey, s3.SecretKey
	c.must(c.db.CreateStorage(&storage.Storage{Name: "zebra-vault", Endpoint: box.URL, Bucket: s3.Bucket, Teams: []string{"zebra-team"}},
		&storage.Keys{AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}))
}

func backupRoutes() []expectation {
	return slices.Concat(storageAPI())
}

func storageAPI() []expectation {
	const keys = `"accessKey": "{accessKey}", "secretKey": "{secretKey}"`
	return inAPI([]expectation{
		{request: "GET /storages", verdicts: signedIn},
		{request: "GET /storages/{storage}", verdicts: teamBuilders},
		{request: "POST /storages", verdicts: admins, body: `{"name": "second", "endpoint": "{s3}", "bucket": "backups", ` + keys + `}`},
		{request: "PUT /storages/{storage}/keys", verdicts: admins, body: `{` + keys + `}`},
		{request: "PUT /storages/{storage}/grant", verdicts: admins, body: "{}"},
		{request: "DELETE /storages/{storage}", verdicts: admins, reaches: http.StatusNoContent},
	})
}
