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
// process, which is not listening yet or is between a kill and a restart. So whoever has the UDP port that lies
// portCount higher owns the number. That leaves UDP at the number itself to the test.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// FreeAddress returns a loopback address that nothing listens on, and that no other test is given.
func FreeAddress(ctx context.Context) (string, error) {
	var err error
	for range 100 {
		port := lowestPort + rand.IntN(portCount)
		if err = claim(ctx, port); err == nil {
			return loopback(port), nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func claim(ctx context.Context, port int) error {
	var config net.ListenConfig
	held, err := config.ListenPacket(ctx, "udp", loopback(port+portCount))
	if err != nil {
		return err
	}
	claims.Lock()
	claims.held = append(claims.held, held)
	claims.Unlock()
	listener, err := config.Listen(ctx, "tcp", loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
