package hosts_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const keptTable = node.KeptVolumesDir + "/shop-a/pvc-1/table"

func (s *site) exists(lent cloud.Resource) bool {
	exists, err := s.Exists(s.Context(), lent)
	require.NoError(s, err)
	return exists
}

func TestAReleasedHostIsAsItWasAndFreeAtOnce(t *testing.T) {
	s := newSite(t)
	s.add(machine.HostOptions{Name: "a", User: "ops", Sudo: machine.SudoPassword})
	before := s.files("a")
	lent := s.install("a")
	assert.Contains(t, finding(t, s.check("a"), "No other Kubernetes").Detail, "that k3yard installed")
	assert.True(t, s.exists(lent))

	require.NoError(t, s.Delete(t.Context(), lent))
	assert.Equal(t, before, s.files("a"))
	assert.Equal(t, inventory.StateFree, s.stored("a").State())
	assert.Contains(t, finding(t, s.stored("a"), "No other Kubernetes").Detail, "no trace")
	assert.Empty(t, s.Listing().Resources)
	assert.False(t, s.exists(lent))

	again := s.install("a")
	require.NoError(t, s.Delete(t.Context(), lent), "a lease that has ended counts as released")
	require.NoError(t, s.Forget(lent.ID))
	assert.True(t, s.exists(again))
	assert.Contains(t, s.files("a"), k3s)
}

func TestAReleaseCanKeepTheVolumes(t *testing.T) {
	s := newSite(t)
	s.free("a")
	lent := s.install("a")
	lent.KeepData = true
	require.NoError(t, s.Delete(t.Context(), lent))
	assert.Contains(t, s.files("a"), keptTable)
	assert.Equal(t, inventory.StateFree, s.stored("a").State())
}

func TestAReleaseLeavesAnotherInstallationAlone(t *testing.T) {
	s := newSite(t)
	s.free("a")
	lent := s.claim(order("a"))
	s.run("a", "echo theirs >"+k3s)
	before := s.files("a")
	require.NoError(t, s.Delete(t.Context(), lent))
	assert.Equal(t, before, s.files("a"))
	assert.Equal(t, inventory.StateFailed, s.stored("a").State())
}

func TestAReleaseThatFailsSaysWhyAndKeepsTheLease(t *testing.T) {
	s := newSite(t)
	m := s.add(machine.HostOptions{Name: "a", User: "ops", SignIn: machine.ByPassword, Sudo: machine.SudoPassword})
	lent := s.install("a")
	release := func(secret remote.Secret) error {
		s.edit("a", &secret, func(*inventory.Host) {})
		err := s.Delete(t.Context(), lent)
		assert.True(t, s.exists(lent))
		return err
	}
	right := remote.Secret{Password: m.Password}
	require.ErrorIs(t, release(remote.Secret{Password: "wrong"}), remote.ErrSignIn)
	require.ErrorIs(t, release(remote.Secret{Password: m.Password, SudoPassword: "wrong"}), remote.ErrSudo)

	s.run("a", `printf '#!/bin/sh\necho the device is busy\nexit 1\n' >/usr/local/bin/k3s-uninstall.sh`)
	err := release(right)
	require.ErrorAs(t, err, new(*cloud.StuckError))
	require.ErrorContains(t, err, "the device is busy")

	require.NoError(t, s.box.Hosts().PowerOff("a"))
	require.ErrorIs(t, release(right), cloud.ErrUnreachable)
	require.NoError(t, s.box.Hosts().PowerOn("a"))
	require.NoError(t, s.box.Hosts().ChangeHostKey("a"))
	err = release(right)
	require.ErrorIs(t, err, remote.ErrHostKey)
	require.NotErrorIs(t, err, cloud.ErrUnreachable)
	assert.Equal(t, inventory.StateKeyChanged, s.stored("a").State(), "the new key waits to be confirmed")
}

func TestAForgottenHostIsUnfitUntilItIsCleaned(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.addCluster("shop")
	lent := s.install("a")
	_, err := s.Clean(t.Context(), "a")
	require.ErrorIs(t, err, hosts.ErrNothingToClean, "a cluster has it")

	require.NoError(t, s.box.Hosts().PowerOff("a"))
	require.NoError(t, s.Forget(lent.ID))
	assert.Empty(t, s.Listing().Resources)
	assert.Contains(t, s.offer("a").Unfit, "a is not cleaned")
	_, err = s.Clean(t.Context(), "a")
	require.ErrorAs(t, err, new(*cloud.StuckError))
	assert.Equal(t, inventory.StateNotCleaned, s.check("a").State())

	require.NoError(t, s.box.Hosts().PowerOn("a"))
	assert.Contains(t, s.refusal(order("a")).Advice, "Clean the host")
	h, err := s.Clean(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, inventory.StateFree, h.State())
	assert.NotContains(t, s.files("a"), k3s)
	assert.NotContains(t, s.files("a"), keptTable)
}

func TestCleaningKeepsTheVolumesThatTheirClusterWasToKeep(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.addCluster("shop", "a")
	lent := s.install("a")
	s.changeCluster("shop", func(c *cluster.Cluster) { c.Deletion = &cluster.Deletion{Volumes: cluster.KeepVolumes} })
	require.NoError(t, s.Forget(lent.ID))
	_, err := s.Clean(t.Context(), "a")
	require.NoError(t, err)
	assert.Contains(t, s.files("a"), keptTable)
}

func TestACheckThatFindsNoKubernetesClearsTheMark(t *testing.T) {
	s := newSite(t)
	s.free("a")
	require.NoError(t, s.Forget(s.install("a").ID))
	require.NoError(t, s.box.Hosts().Reinstall("a"))
	assert.NotNil(t, s.check("a").Unclean, "the key is new, so nothing was seen")
	h := s.trust("a", s.machine("a").Fingerprint)
	assert.Equal(t, inventory.StateFree, h.State())
}
