package browser

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

func TestBackupsFromAStorageToARebuiltCluster(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	var sandbox struct{ Endpoint string }
	require.NoError(t, dashboard.Call(t.Context(), http.MethodGet, "/storages/sandbox", nil, http.StatusOK, &sandbox))
	box := project{t: t, Client: scenario.Client{URL: sandbox.Endpoint, HTTP: scenario.Place{}.HTTPClient()}}

	b.addStorage(sandbox.Endpoint)
	_, err := dashboard.PutCluster(t.Context(), "shop", "{name: shop, account: sandbox, controlPlane: {count: 1}, backups: {storage: offsite}}")
	require.NoError(t, err)
	b.visit("/clusters/shop/backups")
	b.sees("#snapshots", "S3: offsite")
	b.snapshotAndRestore(box)
	b.recoverOntoANewMachine(box, dashboard)
	b.deleteAndRebuild()
}

func (b *tab) addStorage(endpoint string) {
	b.follow("Cluster backups")
	b.follow("Storages")
	b.follow("Add a storage")
	for label, text := range map[string]string{
		"Name": "offsite", "Endpoint": endpoint, "Bucket": s3.Bucket, "Folder": "yard", "Access key": s3.AccessKey, "Secret key": "mistyped",
	} {
		b.fill(label, text)
	}
	b.press("Check and add")
	b.refuses(b.labelled("Secret key"), "refuses the secret key")
	b.audit("storage-new")
	b.fill("Secret key", s3.SecretKey)
	b.press("Check and add")
	b.sees("#storages", "s3://backups/yard/")
	b.audit("storages")
	b.follow("offsite")
	b.sees("h1", "offsite")
	b.audit("storage")
}

func (b *tab) setBucketFault(box project, fault s3.Fault) {
	box.send(http.MethodPut, s3.ControlPath+s3.Bucket+"/fault/"+string(fault), nil)
}

func (b *tab) snapshotAndRestore(box project) {
	const row = "#snapshot-manual-2"
	b.setBucketFault(box, s3.ReadOnly)
	b.press("Take a snapshot")
	b.sees(row, "may not write")
	b.audit("backups")
	b.setBucketFault(box, s3.Healthy)
	b.press("Try again")
	b.sees(row, "S3: offsite")

	b.follow("Restore snapshot manual-2")
	b.sees("#consequences", "does not cover the contents of volumes")
	b.press("Restore cluster")
	b.refuses(b.labelled("Type shop to confirm"), "not the cluster's name")
	b.fill("Type shop to confirm", "shop")
	b.press("Restore cluster")
	b.sees("#snapshots", "before a restore")
	b.counts("#restore", 0)
	b.sees("#phase", "Ready")
}

func (b *tab) recoverOntoANewMachine(box project, dashboard *scenario.Dashboard) {
	c, err := dashboard.Cluster(b.t.Context(), "shop")
	b.must(err)
	server := c.Status.Nodes[0].Name
	b.follow("The recovery guide")
	b.sees("#live", "nothing to recover")
	box.send(http.MethodPost, "/_sandbox/machines/faults", []byte(`{"kind": "dies", "match": "`+server+`"}`))
	b.sees("#servers", "Does not answer")
	b.sees("#ways li:first-child", "Recommended")
	b.audit("recovery")

	b.follow("Restore the newest")
	b.fill("Type shop to confirm", "shop")
	b.press("Restore cluster")
	b.sees("#problems", "No answer comes from "+server)
	b.audit("restore")
	b.must(b.labelled(server).Check())
	b.setBucketFault(box, s3.Down)
	b.press("Restore cluster")
	b.sees("#restore", "Nothing has been stopped yet")
	b.audit("restore-progress")
	b.setBucketFault(box, s3.Healthy)
	b.counts("#restore", 0)
	b.sees("#phase", "Ready")
}

func (b *tab) deleteAndRebuild() {
	b.press("Reveal the token")
	b.sees("#snapshot-token", regexp.MustCompile(`K10\w+::server:`))
	token := b.text("#snapshot-token code")
	b.audit("snapshot-token")
	b.visit("/clusters/shop/delete")
	b.sees("main", "An archive stays")
	b.fill("Type shop to confirm", "shop")
	b.press("Delete cluster")
	b.sees("h1", "Clusters")

	b.follow("Cluster backups")
	b.sees("#archives", "shop")
	b.audit("archives")
	b.follow("shop")
	b.sees("#snapshots", "manual-2")
	b.audit("archive")
	archive := b.URL()
	b.press("Reveal the token")
	b.sees("#snapshot-token", token)

	b.visit(archive)
	b.follow("Rebuild the cluster")
	b.sees("#rebuild-price", "a month")
	b.audit("rebuild")
	spec, err := b.labelled("Spec").InputValue()
	b.must(err)
	b.fill("Spec", strings.Replace(spec, "name: shop", "name: again", 1))
	b.press("Rebuild cluster")
	b.sees("#problems", "confirm again")
	b.press("Rebuild cluster")
	b.sees("h1", "again")
	b.sees("#phase", "Ready")

	b.visit(archive)
	b.fill("Type shop to confirm", "shop")
	b.press("Delete archive")
	b.must(expect.Locator(b.named(*playwright.AriaRoleHeading, "No archives")).ToBeVisible())
	assert.NotContains(b.t, b.text("main"), "shop")
}
