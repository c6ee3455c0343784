package gce

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2/jwt"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestOnlyAProperAssertionGetsAToken(t *testing.T) {
	b := newBench(t)
	other, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	proper := b.Login
	for want, spoil := range map[string]func(*jwt.Config){
		"Invalid JWT Signature": func(c *jwt.Config) {
			c.PrivateKey = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(other)})
		},
		"account not found": func(c *jwt.Config) { c.Email = "k3yard@no-project.iam.gserviceaccount.com" },
		"audience":          func(c *jwt.Config) { c.Audience = "elsewhere" },
		"short-lived":       func(c *jwt.Config) { c.Expires = 2 * time.Hour },
		"invalid_scope":     func(c *jwt.Config) { c.Scopes = []string{"email"} },
	} {
		b.Login = proper
		spoil(&b.Login)
		_, err := b.Token()
		require.ErrorContains(t, err, want)
	}

	cloud := b.cloud.Load()
	signsIn := func(token string) bool {
		return cloud.bearer(&http.Request{Header: http.Header{"Authorization": {"Bearer " + token}}}) != nil
	}
	b.open("blog-test")
	token := cloud.accessToken("shop-test", time.Now().Add(time.Hour).Unix())
	assert.True(t, signsIn(token))
	assert.False(t, signsIn(strings.Replace(token, "shop", "blog", 1)))
	assert.False(t, signsIn(cloud.accessToken("shop-test", time.Now().Unix()-1)))
	b.inject(standin.Faults{Revoked: true})
	assert.False(t, signsIn(token))
}

func TestEachProjectIsItsOwn(t *testing.T) {
	b := newBench(t)
	b.Network("office", "10.0.0.0/24")
	_, blog := b.open("blog-test")
	assert.Equal(t, "notFound", blog.Call(http.MethodGet, "global/networks/office", "").Problem())
	assert.Equal(t, "forbidden", blog.Call(http.MethodGet, b.Get("global/networks/office").SelfLink, "").Problem())
	assert.Empty(t, b.cloud.Load().Project("blog-test").Resources())
}

func TestARepeatedRequestIDGetsTheFirstOperationEvenIfThatFailed(t *testing.T) {
	b := newBench(t)
	const path = instances + "?requestId=0f8fad5b-d9cb-469f-a165-70867728950e"
	order := gcetest.Instance("web", "default")
	b.inject(standin.Faults{SoldOut: []standin.SoldOut{{Location: "europe-west1-b"}}})
	first := b.Call(post, path, order)
	assert.Equal(t, []string{"RUNNING", ""}, []string{first.Status, first.Problem()})
	assert.Equal(t, "ZONE_RESOURCE_POOL_EXHAUSTED", b.Await(first).Problem())
	assert.Equal(t, "notFound", b.Call(http.MethodGet, instances+"/web", "").Problem())

	b.project().Clear()
	again := b.Call(post, path, order)
	assert.Equal(t, []string{first.Name, "ZONE_RESOURCE_POOL_EXHAUSTED"}, []string{again.Name, again.Problem()})
	assert.Equal(t, "invalid", b.outcome(post, instances+"?requestId=1", order))
	assert.Empty(t, b.outcome(post, instances, order))
	assert.Equal(t, "alreadyExists", b.outcome(post, instances, order))

	b.inject(standin.Faults{MostMachines: new(1)})
	assert.Equal(t, "QUOTA_EXCEEDED", b.outcome(post, instances, gcetest.Instance("second", "default")))
	b.inject(standin.Faults{Requests: []disturb.Request{{Effect: disturb.Refuse, Status: http.StatusTooManyRequests}}})
	throttled := b.Call(http.MethodGet, "zones", "")
	assert.Equal(t, http.StatusForbidden, throttled.Code)
	assert.Equal(t, "rateLimitExceeded", throttled.Problem())
}

func TestAListComesInPages(t *testing.T) {
	b := newBench(t)
	first := b.Get("aggregated/subnetworks?maxResults=2")
	assert.Equal(t, 2, strings.Count(first.Body, `"ipCidrRange"`))
	last := b.Get("aggregated/subnetworks?maxResults=2&pageToken=" + first.NextPageToken)
	assert.Contains(t, last.Body, "10.128.0.0/20")
	assert.Empty(t, last.NextPageToken)
	for _, query := range []string{"pageToken=x", "maxResults=501", "filter=id>3", "colour=red"} {
		assert.Equal(t, "invalid", b.Call(http.MethodGet, "zones?"+query, "").Problem(), query)
	}
}

func TestThingsAreMadeAndDeletedInOrderAndOutlastARestart(t *testing.T) {
	b := newBench(t)
	const (
		subnetwork = `{"name":"office","network":"global/networks/office","ipCidrRange":"10.0.0.0/24"}`
		rule       = `{"name":"ssh","network":"global/networks/office","allowed":[{"IPProtocol":"tcp"}]}`
	)
	assert.Equal(t, "notFound", b.outcome(post, "global/firewalls", rule))
	b.stall()
	making := b.Call(post, "global/networks", `{"name":"office","autoCreateSubnetworks":false}`)
	assert.Equal(t, "resourceNotReady", b.outcome(post, "regions/europe-west1/subnetworks", subnetwork))
	assert.Equal(t, "resourceNotReady", b.outcome(post, "global/firewalls", rule))
	b.restart()
	assert.Equal(t, "DONE", b.Await(making).Status)

	b.Change(post, "regions/europe-west1/subnetworks", subnetwork)
	b.Change(post, "global/firewalls", rule)
	b.Change(post, instances, gcetest.Instance("web", "office"))
	before := b.rack.machine("web")
	assert.Equal(t, "10.0.0.2", before.Links[0].IP.String())
	b.restart()
	assert.Equal(t, before, b.rack.machine("web"))
	again, _ := b.open(b.account.Project)
	assert.Equal(t, b.account, again)

	const inUse = "resourceInUseByAnotherResource"
	assert.Equal(t, inUse, b.outcome(remove, "regions/europe-west1/subnetworks/office", ""))
	b.Change(remove, instances+"/"+b.Get(instances+"/web").ID, "")
	assert.Zero(t, b.rack.machine("web"))
	assert.Equal(t, inUse, b.outcome(remove, "global/networks/office", ""))
	b.Change(remove, "regions/europe-west1/subnetworks/office", "")
	assert.Equal(t, inUse, b.outcome(remove, "global/networks/office", ""))
	b.Change(remove, "global/firewalls/ssh", "")
	b.Change(remove, "global/networks/office", "")
	assert.Empty(t, b.project().Resources())
}
