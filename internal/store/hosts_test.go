package store

import (
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

func newHost(name, bastion string) NewHost {
	return NewHost{Host: &inventory.Host{Name: name, Bastion: bastion}, Secret: remote.Secret{Password: "the-password-of-" + name}}
}

func hostNames(t *testing.T, s *Store, account string) (names []string) {
	all, err := s.Hosts(account)
	require.NoError(t, err)
	for _, h := range all {
		assert.Equal(t, account, h.Account)
		names = append(names, h.Name)
	}
	return names
}

func editHost(s *Store, name string, secret *remote.Secret, change func(*inventory.Host)) error {
	_, err := s.UpdateHost("main", name, secret, func(h *inventory.Host) error {
		change(h)
		return nil
	})
	return err
}

func TestHostsAreAddedAllOrNone(t *testing.T) {
	s, dir := populated(t)
	require.NoError(t, s.CreateHosts("main", newHost("b", "gate"), newHost("gate", "")))
	require.ErrorIs(t, s.CreateHosts("gone", newHost("a", "")), ErrNotFound)
	require.ErrorIs(t, s.CreateHosts("main", newHost("a", ""), newHost("b", "")), ErrExists)
	require.ErrorIs(t, s.CreateHosts("main", newHost("a", ""), newHost("a", "")), ErrExists)
	for _, bastion := range []string{"a", "b", "nobody"} {
		require.ErrorIs(t, s.CreateHosts("main", newHost("a", bastion)), ErrBastion)
	}
	var many []NewHost
	for i := range inventory.MaxHosts - 1 {
		many = append(many, newHost(strconv.Itoa(i), ""))
	}
	require.ErrorIs(t, s.CreateHosts("main", many...), ErrTooManyHosts)
	assert.Equal(t, []string{"b", "gate"}, hostNames(t, s, "main"))
	require.NoError(t, s.CreateHosts("main", many[1:]...))

	secret, err := s.HostSecret("main", "b")
	require.NoError(t, err)
	assert.Equal(t, "the-password-of-b", secret.Password)
	assert.NotContains(t, read(t, dir, databaseFile), "the-password-of")
}

func TestAHostAndItsSecretChangeTogetherOrNotAtAll(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.CreateHosts("main", newHost("a", "gate"), newHost("gate", ""), newHost("other", "")))
	refused, fresh := errors.New("refused"), &remote.Secret{Password: "fresh"}
	_, err := s.UpdateHost("main", "gate", fresh, func(*inventory.Host) error { return refused })
	require.ErrorIs(t, err, refused)
	require.ErrorIs(t, editHost(s, "gate", fresh, func(h *inventory.Host) { h.Bastion = "other" }), ErrBastion)
	require.ErrorIs(t, editHost(s, "nobody", fresh, func(*inventory.Host) {}), ErrNotFound)
	secret, err := s.HostSecret("main", "gate")
	require.NoError(t, err)
	assert.Equal(t, "the-password-of-gate", secret.Password)

	require.NoError(t, editHost(s, "gate", fresh, func(h *inventory.Host) { h.Name = "renamed" }))
	secret, err = s.HostSecret("main", "gate")
	require.NoError(t, err)
	assert.Equal(t, fresh, secret)
	assert.Equal(t, []string{"a", "gate", "other"}, hostNames(t, s, "main"))
}

func TestTheRevisionCountsChangesToTheWayIn(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.CreateHosts("main", newHost("a", "gate"), newHost("gate", ""), newHost("other", "")))
	revisions := func(name string, secret *remote.Secret, change func(*inventory.Host)) (numbers []int) {
		require.NoError(t, editHost(s, name, secret, change))
		all, err := s.Hosts("main")
		require.NoError(t, err)
		for _, h := range all {
			numbers = append(numbers, h.Revision)
		}
		return numbers
	}
	assert.Equal(t, []int{0, 0, 0}, revisions("gate", nil, func(h *inventory.Host) { h.Presented, h.Lease = "key", &inventory.Lease{} }))
	assert.Equal(t, []int{1, 0, 0}, revisions("a", &remote.Secret{}, func(*inventory.Host) {}))
	assert.Equal(t, []int{2, 1, 0}, revisions("gate", nil, func(h *inventory.Host) { h.Port = 2222 }))
}

func TestAHostThatIsNeededCannotBeRemoved(t *testing.T) {
	s, _ := populated(t)
	needed := []string{"gate", "leased", "named", "picked"}
	require.NoError(t, s.CreateAccount(&cloud.Account{Name: "main-2"}, token))
	for _, name := range needed {
		require.NoError(t, errors.Join(s.CreateHosts("main", newHost(name, "")), s.CreateHosts("main-2", newHost(name, ""))))
	}
	require.NoError(t, s.CreateHosts("main", newHost("behind", "gate")))
	require.NoError(t, editHost(s, "leased", nil, func(h *inventory.Host) { h.Lease = &inventory.Lease{} }))
	_, _, err := s.UpdateCluster("shop", func(c *cluster.Cluster) error {
		c.Spec.ControlPlane.Hosts, c.Nodes = []cluster.Host{{Name: "named"}}, []cluster.Node{{Host: "picked"}}
		return nil
	})
	require.NoError(t, err)
	for _, name := range needed {
		require.ErrorIs(t, s.DeleteHost("main", name), ErrInUse, name)
		require.NoError(t, s.DeleteHost("main-2", name), "its namesake in another account is not needed")
	}
	require.NoError(t, errors.Join(s.DeleteHost("main", "behind"), s.DeleteHost("main", "gate")))
	require.ErrorIs(t, s.DeleteHost("main", "gate"), ErrNotFound)
	_, err = s.HostSecret("main", "gate")
	require.ErrorIs(t, err, ErrNotFound)
}

func TestAnAccountTakesOnlyItsOwnHostsAlong(t *testing.T) {
	s, _ := populated(t)
	for _, account := range []string{"rack", "rack-2"} {
		require.NoError(t, errors.Join(s.CreateAccount(&cloud.Account{Name: account}, token), s.CreateHosts(account, newHost("a", ""))))
	}
	require.NoError(t, s.DeleteAccount("rack"))
	assert.Empty(t, hostNames(t, s, "rack"))
	assert.Equal(t, []string{"a"}, hostNames(t, s, "rack-2"))
	_, err := s.HostSecret("rack", "a")
	require.ErrorIs(t, err, ErrNotFound)
}

func TestFormatTwoKeepsItsHistoryAndGainsHosts(t *testing.T) {
	s := openFixture(t, "format-2")
	c, err := s.Cluster("shop")
	require.NoError(t, err)
	assert.Empty(t, c.Spec.Validate())
	assert.False(t, c.Spec.Can().Inventory)
	history, err := s.Specs(c.ID)
	require.NoError(t, err)
	assert.Len(t, history, 2)
	_, err = s.ClusterSecrets(c.ID)
	require.NoError(t, err)

	assert.Empty(t, hostNames(t, s, "main"))
	require.NoError(t, errors.Join(s.CreateAccount(&cloud.Account{Name: "rack"}, token), s.CreateHosts("rack", newHost("a", ""))))
	secret, err := s.HostSecret("rack", "a")
	require.NoError(t, err)
	assert.Equal(t, "the-password-of-a", secret.Password)
}
