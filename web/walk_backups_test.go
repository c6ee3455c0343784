package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
)

// addBackups gives the team a storage, a snapshot of its cluster there, and the archive of another cluster.
func (c *company) addBackups(box *sandboxtest.Server) {
	c.things["storage"], c.things["s3"], c.things["accessKey"], c.things["secretKey"] = "zebra-vault", box.URL, s3.AccessKey, s3.SecretKey
	c.things["snapshot"], c.things["archive"] = "first", "formerid"
	c.must(c.db.CreateStorage(&storage.Storage{Name: "zebra-vault", Endpoint: box.URL, Bucket: s3.Bucket, Teams: []string{"zebra-team"}},
		&storage.Keys{AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}))
	former, _, err := c.db.UpdateCluster("zebra-shop", func(stored *cluster.Cluster) error {
		stored.Snapshots = []cluster.Snapshot{{
			ID: "first", Kind: cluster.Manual, TakenAt: time.Now(), Release: stored.Version, Storage: "zebra-vault", Key: "zebra-object",
		}}
		return nil
	})
	c.must(err)
	former.ID, former.Spec.Name = "formerid", "zebra-former"
	secrets, err := pki.NewSecrets(former.Name())
	c.must(err)
	c.must(c.db.CreateClusters(store.NewCluster{Record: former, Secrets: secrets}))
	c.must(c.db.RemoveCluster(&cluster.Farewell{ID: former.ID, Name: former.Name(), Team: former.Spec.Team}))
}

func backupRoutes() []expectation {
	return slices.Concat(storagePages(), backupPages(), storageAPI(), backupAPI())
}

func storagePages() []expectation {
	const keys = "accessKey={accessKey}&secretKey={secretKey}"
	return append(all(admins, "GET /storages", "GET /storages/new", "GET /storages/{storage}", "POST /storages/{storage}/grant"), []expectation{
		{request: "POST /storages/new", verdicts: admins, body: "name=second&endpoint={s3}&bucket=backups&" + keys},
		{request: "POST /storages/{storage}/keys", verdicts: admins, body: keys},
		{request: "POST /storages/{storage}/remove", verdicts: admins, reaches: http.StatusConflict},
	}...)
}

func backupPages() []expectation {
	return slices.Concat(
		all(teamOnly, "GET /clusters/{cluster}/backups", "GET /events/clusters/{cluster}/backups?id={clusterID}",
			"GET /clusters/{cluster}/recover", "GET /events/clusters/{cluster}/recover?id={clusterID}"),
		all(ownCluster, "POST /clusters/{cluster}/snapshots"),
		all(teamOwners, "POST /clusters/{cluster}/snapshots/{snapshot}/delete"),
		all(teamOwners, "POST /clusters/{cluster}/snapshot-token", "GET /clusters/{cluster}/restore?snapshot={snapshot}",
			"GET /archives/{archive}", "GET /archives/{archive}/rebuild", "POST /archives/{archive}/snapshot-token"),
		[]expectation{
			{request: "GET /archives", verdicts: anyOwner},
			{request: "POST /clusters/{cluster}/restore", verdicts: teamOwners, body: "snapshot={snapshot}&abandon={node}&confirm={cluster}"},
			{request: "POST /clusters/{cluster}/restore/withdraw", verdicts: teamOwners, reaches: http.StatusConflict},
			{request: "POST /archives/{archive}/rebuild", verdicts: teamOwners, body: "do=check&" + yaml(newSpec)},
			{request: "POST /archives/{archive}/delete", verdicts: teamOwners, body: "confirm=zebra-former"},
		})
}

func storageAPI() []expectation {
	const keys = `"accessKey": "{accessKey}", "secretKey": "{secretKey}"`
	return inAPI([]expectation{
		{request: "GET /storages", verdicts: signedIn},
		{request: "GET /storages/{storage}", verdicts: teamBuilders},
		{request: "POST /storages", verdicts: admins, body: `{"name": "second", "endpoint": "{s3}", "bucket": "backups", ` + keys + `}`},
		{request: "PUT /storages/{storage}/keys", verdicts: admins, body: `{` + keys + `}`},
		{request: "PUT /storages/{storage}/grant", verdicts: admins, body: "{}"},
		{request: "DELETE /storages/{storage}", verdicts: admins, reaches: http.StatusConflict},
	})
}

func backupAPI() []expectation {
	return inAPI(
		all(teamOnly, "GET /clusters/{cluster}/snapshots", "GET /clusters/{cluster}/recovery"),
		all(ownCluster, "POST /clusters/{cluster}/snapshots"),
		all(teamOwners, "DELETE /clusters/{cluster}/snapshots/{snapshot}"),
		all(teamOwners, "POST /clusters/{cluster}/snapshot-token", "GET /archives/{archive}", "POST /archives/{archive}/snapshot-token",
			"POST /archives/{archive}/rebuild", "DELETE /archives/{archive}?confirm=true"),
		[]expectation{
			{request: "GET /archives", verdicts: anyOwner},
			{request: "POST /archives/{archive}/rebuild?dryRun=true", verdicts: teamOwners, body: `{"spec": ` + newSpec + `}`},
			{request: "POST /clusters/{cluster}/restore?dryRun=true", verdicts: teamOwners, body: `{"snapshot": "{snapshot}"}`},
			{request: "POST /clusters/{cluster}/restore?confirm=true", verdicts: teamOwners, body: `{"snapshot": "{snapshot}", "abandon": ["{node}"]}`},
			{request: "DELETE /clusters/{cluster}/restore", verdicts: teamOwners, reaches: http.StatusConflict},
			{request: "POST /clusters/{cluster}/recover?confirm=true", verdicts: teamOwners, body: `{"survivor": "{node}"}`, reaches: http.StatusConflict},
		})
}
