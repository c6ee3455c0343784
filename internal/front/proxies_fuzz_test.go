package front

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzForwardedFor(f *testing.F) {
	for _, seed := range []string{"", "192.0.2.1", "192.0.2.1:80, 10.0.0.2", "[2001:db8::1%eth0]:443,::ffff:10.0.0.3", "unknown,,10.0.0.2"} {
		f.Add(seed)
	}
	trusted, err := parseProxies([]string{"10.0.0.0/24"})
	require.NoError(f, err)
	proxy, stranger := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("198.51.100.7")
	f.Fuzz(func(t *testing.T, claimed string) {
		require.Equal(t, stranger, trusted.client(stranger, []string{claimed}), "a stranger's word counts")
		require.Equal(t, stranger, trusted.client(proxy, []string{claimed + ", " + stranger.String()}), "a proxy appended the address")
		require.Equal(t, stranger, trusted.client(proxy, []string{claimed, stranger.String(), "10.0.0.2"}), "two proxies added lines")
		client := trusted.client(proxy, []string{claimed})
		require.True(t, client.IsValid() && !client.Is4In6() && client.Zone() == "", client)
	})
}
