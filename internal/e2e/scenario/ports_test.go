package scenario

import (
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnAddressThatNobodyListensOnYetIsNotGivenOutAgain(t *testing.T) {
	address, err := FreeAddress(t.Context())
	require.NoError(t, err)
	require.ErrorIs(t, claim(t.Context(), int(netip.MustParseAddrPort(address).Port())), syscall.EADDRINUSE)
}
