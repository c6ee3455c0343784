package gce

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestEveryTypeAndImageOfTheCatalogueCanBeOrdered(t *testing.T) {
	s := newSite(t)
	order := s.prepare()
	catalogue, err := s.Catalogue(t.Context())
	require.NoError(t, err)
	for i, serverType := range catalogue.ServerTypes {
		order.Name, order.ServerType, order.Image = prefix+"-"+serverType.Name, serverType.Name, catalogue.ImageNames()[i%2]
		assert.Equal(t, serverType.Name, s.create(order).Type)
	}
	instance := s.console.Get(gcetest.Instances + "/" + order.Name).Body
	assert.Contains(t, instance, `{"key":"block-project-ssh-keys","value":"TRUE"},{"key":"enable-oslogin","value":"FALSE"}`)
	assert.NotContains(t, instance, `"key":"ssh-keys"`)
}

func TestAnInstanceIsNotListedUntilItsOperationHasSucceeded(t *testing.T) {
	s := newSite(t)
	order := s.prepare()
	var seen []cloud.Resources
	s.estate.SetHooks(disturb.Hooks{After: func(disturb.Call) {
		if listing, err := s.Recount(t.Context()); assert.NoError(t, err) {
			seen = append(seen, listing.Resources.OfKind(cloud.Machine))
		}
	}})
	machine := s.create(order)
	s.estate.SetHooks(disturb.Hooks{})
	require.GreaterOrEqual(t, len(seen), 2)
	assert.Equal(t, make([]cloud.Resources, len(seen)), seen)
	assert.Equal(t, cloud.Available, machine.State)
	assert.Len(t, s.Listing().Resources.OfKind(cloud.Machine), 1)
}

func TestAnOrderThatWasGivenUpIsFoundInItsZone(t *testing.T) {
	s := newSite(t)
	order := s.prepare()
	ctx, cancel := context.WithCancel(t.Context())
	s.estate.SetHooks(disturb.Hooks{After: func(disturb.Call) { cancel() }})
	_, err := s.CreateMachine(ctx, order)
	require.ErrorIs(t, err, errUnsettled)
	assert.False(t, s.Listing().Known)

	s.reopen()
	order.Location = "europe-west1-c"
	assert.Equal(t, "europe-west1-b", s.create(order).Location)
	assert.Len(t, s.estate.Resources(standin.MachineKind), 1)
}

func TestALostReplyStillTellsOfASoldOutZone(t *testing.T) {
	s := newSite(t)
	order := s.prepare()
	s.inject(standin.Faults{SoldOut: []standin.SoldOut{{}}, Requests: []disturb.Request{{Effect: disturb.LoseReply, Method: http.MethodPost}}})
	// Only the first operation fails, so a second one would make the instance.
	s.estate.SetHooks(disturb.Hooks{After: func(disturb.Call) { s.estate.Clear() }})
	_, err := s.CreateMachine(t.Context(), order)
	require.ErrorIs(t, err, cloud.ErrSoldOut)
	assert.True(t, s.Listing().Known)
	assert.Empty(t, s.estate.Resources(standin.MachineKind))
}

func TestAnOperationThatCannotBeFollowedProvesNothing(t *testing.T) {
	s := newSite(t)
	machine := s.create(s.prepare())
	const operations = "/gce/compute/v1/projects/shop-test/zones/europe-west1-b/operations/"
	s.inject(standin.Faults{Requests: []disturb.Request{{Effect: disturb.Refuse, Status: http.StatusForbidden, Path: operations, Count: -1}}})
	err := s.Delete(t.Context(), machine)
	require.ErrorIs(t, err, errUnsettled)
	require.NotErrorIs(t, err, cloud.ErrCredentials)
	assert.False(t, s.Listing().Known)
}

func TestWhatAPersonDidToAnInstanceIsSeenAndUndone(t *testing.T) {
	s := newSite(t)
	order := s.prepare()
	machine := s.create(order)
	for _, verb := range []string{"stop", "suspend"} {
		s.console.Change(http.MethodPost, webPath+"/"+verb, "")
		assert.Equal(t, cloud.Off, s.afresh(cloud.Machine, web).State)
		require.NoError(t, s.Reset(t.Context(), machine))
		started, _ := s.Listing().Resources.Find(machine.Ref())
		assert.Equal(t, cloud.Available, started.State)
		assert.True(t, started.PublicIP.IsValid())
	}

	s.console.Change(http.MethodPost, webPath+"/setTags", `{"items":["theirs"],"fingerprint":"`+s.console.Get(webPath).Tags.Fingerprint+`"}`)
	assert.NotContains(t, s.afresh(cloud.Machine, web).FirewallIDs, order.Firewall.ID)
	require.NoError(t, s.ApplyFirewall(t.Context(), order.Firewall, machine))
	assert.Equal(t, []string{prefix + ":theirs", order.Firewall.ID}, s.afresh(cloud.Machine, web).FirewallIDs)

	s.console.Change(http.MethodPost, webPath+"/setDeletionProtection", "")
	assert.True(t, s.afresh(cloud.Machine, web).Protected)
	require.ErrorIs(t, s.Delete(t.Context(), machine), cloud.ErrProtected)

	s.console.Change(http.MethodPost, webPath+"/setDeletionProtection?deletionProtection=false", "")
	s.console.Change(http.MethodDelete, webPath, "")
	s.console.Change(http.MethodPost, gcetest.Instances, gcetest.Instance(web, prefix))
	require.ErrorContains(t, s.PowerOn(t.Context(), machine), "is gone")
	require.NoError(t, s.Delete(t.Context(), machine))
	assert.Len(t, s.estate.Resources(standin.MachineKind), 1, "another instance of the name stays")
}

func TestUserDataGainsOneFileAndLosesNothing(t *testing.T) {
	const given = cloudConfigHeader + `ssh_pwauth: false
ssh_authorized_keys: ["ssh-ed25519 AAAA 'Zoë': #1", "yes"]
write_files:
  - {path: /a, permissions: "0600", content: " one\n\ttwo \n\n"}
runcmd: [[sh, /a]]
`
	type config struct {
		Passwords *bool               `yaml:"ssh_pwauth"`
		Keys      []string            `yaml:"ssh_authorized_keys"`
		Files     []map[string]string `yaml:"write_files"`
		Run       [][]string          `yaml:"runcmd"`
	}
	sent, err := keepingHostKey(given)
	require.NoError(t, err)
	var want, got config
	require.NoError(t, yaml.Unmarshal([]byte(given), &want))
	require.NoError(t, yaml.Unmarshal([]byte(sent), &got))
	want.Files = append([]map[string]string{{"path": keepHostKey.Path, "permissions": "0644", "content": keepHostKey.Content}}, want.Files...)
	assert.Equal(t, want, got)
	assert.True(t, strings.HasPrefix(sent, cloudConfigHeader))
	// cloud-init reads YAML 1.1, in which these would be a number and a truth value without their quotes.
	for _, quoted := range []string{`"0600"`, `"0644"`, `"yes"`} {
		assert.Contains(t, sent, quoted)
	}

	_, err = metadataFor("#!/bin/sh\necho hello\n")
	require.ErrorIs(t, err, cloud.ErrRefused)
}
