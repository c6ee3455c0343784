package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The ports lie below the ephemeral range, so that no outgoing connection takes one during a restart.
const lowestPort, portCount = 12000, 20000

// claims are UDP sockets, held until this process ends. A TCP port that looks free may be that of another test, in any
// process, which is not listening yet or is between a kill and a restart. So whoever has the UDP port owns the number.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// FreeAddress returns a loopback address that nothing listens on, and that no other test is given.
func FreeAddress(ctx context.Context) (string, error) {
	var err error
	for range 100 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(lowestPort+rand.IntN(portCount)))
		if err = claim(ctx, address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func claim(ctx context.Context, address string) error {
	var config net.ListenConfig
	held, err := config.ListenPacket(ctx, "udp", address)
	if err != nil {
		return err
	}
	claims.Lock()
	claims.held = append(claims.held, held)
	claims.Unlock()
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
