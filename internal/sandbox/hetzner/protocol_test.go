package hetzner_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachTokenIsItsOwnProject(t *testing.T) {
	f := fresh(t)
	n := f.network("mine")
	other := f.clientFor(strings.Repeat("b", 64))
	assert.Empty(t, must(other.Network.All(f.ctx)))
	assert.Empty(t, must(other.FloatingIP.All(f.ctx)))
	assert.Equal(t, "not_found", errCode(other.Network.Delete(f.ctx, n)))
	assert.Equal(t, "unauthorized", code(f.clientFor("short").Network.List(f.ctx, hcloud.NetworkListOpts{})))
}

func TestCatalogueVariesByLocationAndArchitecture(t *testing.T) {
	f := fresh(t)
	assert.Len(t, must(f.Location.All(f.ctx)), 6)
	assert.Equal(t, 25, must(f.LoadBalancerType.All(f.ctx))[0].MaxTargets)

	arm := ok(f.ServerType.GetByName(f.ctx, "cax11"))
	assert.Equal(t, hcloud.ArchitectureARM, arm.Architecture)
	assert.Len(t, arm.Locations, 3)
	assert.Equal(t, "5.9900000000", arm.Pricings[0].Monthly.Net)
	for _, l := range ok(f.ServerType.GetByName(f.ctx, "cpx11")).Locations {
		inUS := l.Location.Name == "ash" || l.Location.Name == "hil"
		assert.Equal(t, inUS, l.Available, l.Location.Name)
		assert.Equal(t, !inUS, l.IsDeprecated(), l.Location.Name)
	}
	assert.NotEqual(t,
		ok(f.Image.GetForArchitecture(f.ctx, "debian-13", hcloud.ArchitectureARM)).ID,
		ok(f.Image.GetForArchitecture(f.ctx, "debian-13", hcloud.ArchitectureX86)).ID)

	pricing := ok(f.Pricing.Get(f.ctx))
	assert.Equal(t, "0.5000000000", pricing.PrimaryIPs[0].Pricings[0].Monthly.Net)
	assert.Len(t, pricing.ServerTypes, len(must(f.ServerType.All(f.ctx))))
}

func TestListsArePagedAndSorted(t *testing.T) {
	f := fresh(t)
	for i := range 60 {
		f.network(fmt.Sprintf("n%02d", i))
	}
	page, resp, err := f.Network.List(f.ctx, hcloud.NetworkListOpts{})
	require.NoError(t, err)
	assert.Len(t, page, 25)
	assert.Equal(t, &hcloud.Pagination{Page: 1, PerPage: 25, NextPage: 2, LastPage: 3, TotalEntries: 60}, resp.Meta.Pagination)

	page = ok(f.Network.List(f.ctx, hcloud.NetworkListOpts{ListOpts: hcloud.ListOpts{PerPage: 500}, Sort: []string{"name:desc"}}))
	assert.Len(t, page, 50)
	assert.Equal(t, "n59", page[0].Name)
	assert.Empty(t, ok(f.Network.List(f.ctx, hcloud.NetworkListOpts{ListOpts: hcloud.ListOpts{Page: 9}})))
	assert.Len(t, must(f.Network.All(f.ctx)), 60)
	assert.Equal(t, "n07", ok(f.Network.GetByName(f.ctx, "n07")).Name)
}

func TestLabelSelectors(t *testing.T) {
	f := fresh(t)
	for name, labels := range map[string]map[string]string{"a": {"env": "prod", "x.io/tier": ""}, "b": {"env": "test"}, "c": nil} {
		ok(f.Network.Update(f.ctx, f.network(name), hcloud.NetworkUpdateOpts{Labels: labels}))
	}
	list := func(selector string) ([]*hcloud.Network, *hcloud.Response, error) {
		return f.Network.List(f.ctx, hcloud.NetworkListOpts{ListOpts: hcloud.ListOpts{LabelSelector: selector}, Sort: []string{"name"}})
	}
	for selector, want := range map[string]string{
		"env=prod": "a", "env==test": "b", "env!=prod": "bc", "env": "ab", "!env": "c", "x.io/tier=": "a",
		"env in (prod, test)": "ab", "env notin (prod,test)": "c", "env in (prod,test),!x.io/tier": "b",
	} {
		var got strings.Builder
		for _, n := range ok(list(selector)) {
			got.WriteString(n.Name)
		}
		assert.Equal(t, want, got.String(), selector)
	}
	for _, selector := range []string{"env=a b", "=x", "env,", "env in (a"} {
		assert.Equal(t, "invalid_input", code(list(selector)), selector)
	}
}

func TestBadRequestsGetTheirErrorCode(t *testing.T) {
	const (
		server = `{"name":"s","server_type":"cx23","image":"debian-13",`
		rule   = `{"name":"f","rules":[{"direction":"in","protocol":`
	)
	f := fresh(t)
	for _, tc := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"GET /datacenters", "", 410, "deprecated_api_endpoint"},
		{"GET /actions", "", 410, "deprecated_api_endpoint"},
		{"GET /servers/7", "", 404, "not_found"},
		{"GET /servers/7/actions", "", 404, "not_found"},
		{"GET /servers?page=0", "", 422, "page"},
		{"GET /servers?sort=size", "", 422, "sort"},
		{"PUT /servers", "{}", 405, "method_not_allowed"},
		{"POST /servers", "{", 400, "json_error"},
		{"POST /servers", server + `"datacenter":"fsn1-dc14"}`, 422, "datacenter"},
		{"POST /servers", server + `"name":"under_score"}`, 422, "name"},
		{"POST /servers", server + `"name":"` + strings.Repeat("n", 64) + `"}`, 422, "name"},
		{"POST /servers", server + `"user_data":"` + strings.Repeat("u", 32769) + `"}`, 422, "user_data"},
		{"POST /servers", server + `"labels":{"k":"a b"}}`, 422, "labels"},
		{"POST /servers", server + `"labels":{"hetzner.cloud/k":"v"}}`, 422, "labels"},
		{"POST /servers", server + `"location":"ash"}`, 422, "location"},
		{"POST /servers", server + `"server_type":"cx22"}`, 422, "location"},
		{"POST /servers", server + `"server_type":"CX23"}`, 422, "server_type"},
		{"POST /servers", server + `"server_type":"cax11","image":1001}`, 422, "image"},
		{"POST /servers", server + `"public_net":{"enable_ipv4":false,"enable_ipv6":false}}`, 422, "public_net"},
		{"POST /servers", server + `"ssh_keys":["none"]}`, 404, "not_found"},
		{"POST /servers", server + `"networks":[7]}`, 404, "not_found"},
		{"POST /ssh_keys", `{"name":"k","public_key":"ssh-rsa nonsense"}`, 422, "public_key"},
		{"POST /networks", `{"name":"n","ip_range":"8.8.0.0/16"}`, 422, "ip_range"},
		{"POST /networks", `{"name":"n","ip_range":"10.0.0.0/25"}`, 422, "ip_range"},
		{"POST /networks", `{"name":"n","ip_range":"10.0.0.0/16","subnets":[{"type":"cloud","network_zone":"us-east","ip_range":"10.1.0.0/24"}]}`, 422, "ip_range"},
		{"POST /firewalls", rule + `"tcp","source_ips":["10.0.0.0/8"]}]}`, 422, "rules.port"},
		{"POST /firewalls", rule + `"icmp","port":"1","source_ips":["10.0.0.0/8"]}]}`, 422, "rules.port"},
		{"POST /firewalls", rule + `"tcp","port":"22","source_ips":["10.0.0.1/8"]}]}`, 422, "rules.source_ips"},
		{"POST /firewalls", rule + `"gre","source_ips":["::/0"]},{"direction":"in","protocol":"gre","source_ips":["::/0"]}]}`, 422, "rules"},
		{"POST /volumes", `{"name":"v","size":9,"location":"fsn1"}`, 422, "size"},
		{"POST /load_balancers", `{"name":"b","load_balancer_type":"lb11"}`, 422, "location"},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		status, reply := f.send(method, "/v1"+path, tc.body)
		assert.Equal(t, tc.status, status, "%s %.120s", tc.request, tc.body)
		field := `"name":"`
		if status != http.StatusUnprocessableEntity {
			field = `"code":"`
		}
		assert.Contains(t, reply, field+tc.want+`"`)
	}
	assert.Empty(t, f.project.Resources(), "a refused request leaves nothing behind")
}

func TestNamesAndKeyFingerprintsAreUnique(t *testing.T) {
	f := fresh(t)
	key := publicKey()
	made := ok(f.SSHKey.Create(f.ctx, hcloud.SSHKeyCreateOpts{Name: "one", PublicKey: key}))
	assert.Equal(t, "uniqueness_error", code(f.SSHKey.Create(f.ctx, hcloud.SSHKeyCreateOpts{Name: "one", PublicKey: publicKey()})))
	assert.Equal(t, "uniqueness_error", code(f.SSHKey.Create(f.ctx, hcloud.SSHKeyCreateOpts{Name: "two", PublicKey: key + " comment"})))
	assert.Equal(t, made.ID, ok(f.SSHKey.GetByFingerprint(f.ctx, made.Fingerprint)).ID)

	f.server("a")
	assert.Equal(t, "uniqueness_error", code(f.Server.Create(f.ctx, serverOpts("a"))))
	assert.Equal(t, "uniqueness_error", code(f.Server.Update(f.ctx, f.server("b"), hcloud.ServerUpdateOpts{Name: "a"})))
}
