package service

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const rackAccount = "rack"

// rack is a yard with an empty account of hosts.
type rack struct{ *yard }

func newRack(t *testing.T) rack {
	t.Helper()
	t.Parallel()
	r := rack{newYard(t)}
	_, err := r.AddAccount(t.Context(), r.admin, NewAccount{Name: rackAccount, Provider: " Hosts ", Proxy: r.box.URL, Mirror: r.box.Mirror()})
	require.NoError(t, err)
	return r
}

// boot starts a simulated host, and says how to get into it.
func (r rack) boot(options machine.HostOptions) inventory.Entry {
	r.t.Helper()
	options.LAN = rackAccount
	host, err := r.box.Hosts().Add(options)
	require.NoError(r.t, err)
	return inventory.Entry{
		Name: host.Name, Address: host.Address.String(), Port: strconv.Itoa(int(host.Port)), User: host.User,
		Credentials: inventory.Credentials{PrivateKey: host.PrivateKey, Passphrase: host.Passphrase, Password: host.Password},
	}
}

func (r rack) simulated(name string) machine.HostStatus {
	r.t.Helper()
	host, err := r.box.Hosts().Get(name)
	require.NoError(r.t, err)
	return host
}

func (r rack) add(entry inventory.Entry) HostInfo {
	r.t.Helper()
	host, err := r.AddHost(r.t.Context(), r.admin, rackAccount, entry)
	require.NoError(r.t, err)
	return host
}

func (r rack) addTrusted(options machine.HostOptions) inventory.Entry {
	r.t.Helper()
	entry := r.boot(options)
	entry.HostKey = r.simulated(options.Name).Fingerprint
	require.Equal(r.t, inventory.StateFree, r.add(entry).State())
	return entry
}

func (r rack) alter(name string, change func(*inventory.Host)) {
	r.t.Helper()
	_, err := r.store.UpdateHost(rackAccount, name, nil, func(h *inventory.Host) error {
		change(h)
		return nil
	})
	require.NoError(r.t, err)
}

// awaitStates waits until no check is left, and the hosts are in these states, by name.
func (r rack) awaitStates(account string, want ...inventory.State) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		hosts, err := r.Hosts(r.t.Context(), r.admin, account)
		require.NoError(t, err)
		var states []inventory.State
		for _, h := range hosts {
			states = append(states, h.State())
		}
		assert.Equal(t, want, states)
		assert.False(t, slices.ContainsFunc(hosts, func(h HostInfo) bool { return h.Checking }))
	}, time.Minute, 20*time.Millisecond)
}
