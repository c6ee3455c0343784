package gce

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestAWrongOrderIsRefusedAtOnce(t *testing.T) {
	b := newBench(t)
	changed := func(pairs ...string) string {
		return strings.NewReplacer(pairs...).Replace(gcetest.Instance("web", "default"))
	}
	with := func(field string) string { return changed(`{"name"`, "{"+field+`,"name"`) }
	for _, c := range []struct{ path, body, want string }{
		{instances, changed(`"web"`, `"1web"`), "resource.name"},
		{instances, changed(`"web"`, `"`+strings.Repeat("w", 64)+`"`), "resource.name"},
		{instances, with(`"labels":{"k3yard.io/pool":"web"}`), "resource.labels"},
		{instances, with(`"labels":{"pool":"Web"}`), "resource.labels"},
		{instances, with(`"tags":{"items":["a_b"]}`), "resource.tags"},
		{instances, with(`"serviceAccounts":[{}]`), "serviceAccounts"},
		{instances, with(`"metadata":{"items":[{"key":"user-data","value":"` + strings.Repeat("x", maxValueBytes+1) + `"}]}`), "too large"},
		{instances, changed("e2-small", "e9-small"), "resource.machineType"},
		{instances, changed("amd64", "arm64"), "architecture"},
		{instances, changed("2404-lts-amd64", "2404-lts"), "was not found"},
		{instances, changed(`"sourceImage"`, `"diskSizeGb":"9","sourceImage"`), "diskSizeGb"},
		{instances, changed("e2-small", "n4-standard-2", `"sourceImage"`, `"diskType":"zones/europe-west1-b/diskTypes/pd-balanced","sourceImage"`), "diskType"},
		{instances, changed("regions/europe-west1", "regions/us-central1"), "subnetwork"},
		{"global/networks", `{"name":"old"}`, "legacy"},
		{"global/networks", `{"name":"n","autoCreateSubnetworks":false,"labels":{}}`, "labels"},
		{"regions/europe-west1/subnetworks", `{"name":"s","network":"global/networks/default","ipCidrRange":"10.128.0.0/16"}`, "conflicts"},
		{"global/firewalls", `{"name":"f","sourceRanges":["0.0.0.0/0","::/0"],"allowed":[{"IPProtocol":"tcp"}]}`, "Mixture"},
		{"global/firewalls", `{"name":"f","sourceRanges":["::/0"],"allowed":[{"IPProtocol":"icmp"}]}`, "IPProtocol"},
		{"global/firewalls", `{"name":"f","allowed":[{"IPProtocol":"gre"}]}`, "IPProtocol"},
		{"global/firewalls", `{"name":"f","allowed":[{"IPProtocol":"esp","ports":["1"]}]}`, "Ports"},
	} {
		reply := b.Call(post, c.path, c.body)
		assert.NotEmpty(t, reply.Problem(), c.want)
		assert.Contains(t, reply.Body, c.want)
	}
	assert.Empty(t, b.project().Resources())
}

func TestOnlyWhatARuleAllowsGetsIn(t *testing.T) {
	b := newBench(t)
	b.Network("office", "10.0.0.0/24")
	for _, name := range []string{"web", "plain"} {
		b.Change(post, instances, gcetest.Instance(name, "office"))
	}
	assert.Equal(t, "conditionNotMet", b.outcome(post, instances+"/web/setTags", `{"items":["web"]}`))
	b.Change(post, instances+"/web/setTags", `{"items":["web"],"fingerprint":"`+b.Get(instances+"/web").Tags.Fingerprint+`"}`)
	cloud, web, plain := b.cloud.Load(), b.rack.machine("web"), b.rack.machine("plain")
	passes := func(_ int64, _ netip.AddrPort, err error) bool { return err == nil }
	// From the internet to each, and from each to the other.
	open := func() [4]bool {
		outside := netip.MustParseAddr("192.0.2.1")
		return [4]bool{
			passes(cloud.Arrive(outside, netip.AddrPortFrom(web.PublicIP, 80))), passes(cloud.Arrive(outside, netip.AddrPortFrom(plain.PublicIP, 80))),
			passes(cloud.Route(plain.ID, netip.AddrPortFrom(web.Links[0].IP, 80))), passes(cloud.Route(web.ID, netip.AddrPortFrom(plain.Links[0].IP, 80))),
		}
	}
	assert.Equal(t, [4]bool{}, open())
	rule := func(name, fields string) string {
		return `{"name":"` + name + `","network":"global/networks/office",` + fields + `}`
	}
	const port80 = `"allowed":[{"IPProtocol":"tcp","ports":["79-81"]}]`
	b.Change(post, "global/firewalls", rule("rule", port80))
	assert.Equal(t, [4]bool{true, true, true, true}, open(), "no source and no target stand for all")
	for fields, want := range map[string][4]bool{
		port80 + `,"targetTags":["web"]`:                {true, false, true, false},
		port80 + `,"sourceTags":["web"]`:                {false, false, false, true},
		port80 + `,"sourceRanges":["192.0.2.1"]`:        {true, true, false, false},
		port80 + `,"disabled":true`:                     {},
		`"allowed":[{"IPProtocol":"6","ports":["22"]}]`: {},
		`"allowed":[{"IPProtocol":"udp"}]`:              {},
	} {
		b.Change(http.MethodPut, "global/firewalls/rule", rule("rule", fields))
		assert.Equal(t, want, open(), fields)
	}
	b.Change(http.MethodPut, "global/firewalls/rule", rule("rule", port80))
	b.Change(post, "global/firewalls", rule("deny", `"denied":[{"IPProtocol":"all"}],"targetTags":["web"]`))
	assert.Equal(t, [4]bool{false, true, false, true}, open())
}

func TestAnInstanceLosesItsAddressWhenStoppedAndCanLeaveItsDisk(t *testing.T) {
	b := newBench(t)
	b.Change(post, instances, strings.Replace(gcetest.Instance("web", "default"), `"autoDelete":true,`, "", 1))
	first := b.rack.machine("web").PublicIP
	b.Change(post, instances+"/web/stop", "")
	assert.Equal(t, terminated, b.Get(instances+"/web").Status)
	assert.NotContains(t, b.Get(instances+"/web").Body, "natIP")
	assert.Equal(t, "resourceNotReady", b.outcome(post, instances+"/web/reset", ""))
	b.Change(post, instances+"/web/start", "")
	assert.Equal(t, first.Next(), b.rack.machine("web").PublicIP)
	b.Change(remove, instances+"/web", "")
	assert.Equal(t, []standin.Resource{{Kind: "disks", Name: "web"}}, b.project().Resources())
}

func TestTheGuestAgentReplacesTheHostKeyUnlessToldNotTo(t *testing.T) {
	const pinned = "#cloud-config\nssh_keys: {ed25519_public: pinned}\n"
	told := pinned + `write_files: [{path: /etc/default/instance_configs.cfg, content: "[InstanceSetup]\nset_host_keys = false\n"}]`
	booted := func(userData string) string { return metadata{[]item{{"user-data", userData}}}.effectiveUserData() }
	assert.NotContains(t, booted(pinned), "pinned")
	assert.NotContains(t, booted(strings.Replace(told, "InstanceSetup", "Daemons", 1)), "pinned")
	assert.Equal(t, told, booted(told))
}
