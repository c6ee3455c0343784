package memnet_test

import (
	"io"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
)

func TestBothEndsMayWriteFirstAndCloseByHalves(t *testing.T) {
	client, server := memnet.Pipe(netip.AddrPort{}, netip.AddrPort{})
	for _, end := range []*memnet.Conn{client, server} {
		_, err := end.Write([]byte("hello"))
		require.NoError(t, err)
		require.NoError(t, end.CloseWrite())
	}
	for _, end := range []*memnet.Conn{client, server} {
		data, err := io.ReadAll(end)
		require.NoError(t, err)
		assert.Equal(t, "hello", string(data))
	}
}

func TestDeadlineEndsARead(t *testing.T) {
	client, _ := memnet.Pipe(netip.AddrPort{}, netip.AddrPort{})
	require.NoError(t, client.SetDeadline(time.Now().Add(time.Millisecond)))
	_, err := client.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestPortIsTakenUntilClosed(t *testing.T) {
	var ports memnet.Ports
	listener, err := ports.Listen(22)
	require.NoError(t, err)
	_, err = ports.Listen(22)
	require.ErrorIs(t, err, syscall.EADDRINUSE)
	require.NoError(t, listener.Close())
	_, err = ports.Dial(t.Context(), netip.MustParseAddrPort("10.0.0.2:22"))
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
}
