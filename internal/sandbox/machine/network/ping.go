package network

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// headers is what IP and ICMP add to a ping's payload.
const headers = 28

// Ping probes an address on a private network.
func (s *Stack) Ping(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("c= W= w= M= s= q n 4", 1)
	if err != nil {
		return err
	}
	count, countErr := flags.Int("c", 0)
	size, sizeErr := flags.Int("s", 56)
	patience, waitErr := shell.Interval(flags.Value("W", flags.Value("w", "10")))
	if err := errors.Join(countErr, sizeErr, waitErr); err != nil {
		return err
	}
	if count == 0 || flags.Value("M", "do") != "do" {
		return errors.New("-c is needed, and -M must be do")
	}
	to, err := netip.ParseAddr(flags.Operands[0])
	if err != nil {
		return p.Fail(2, "ping: %s: Name or service not known", flags.Operands[0])
	}
	nic, routed := s.towards(to)
	if local, own := s.Holding(to); own {
		nic, routed = local, true
	}
	if !routed {
		return p.Fail(2, "ping: connect: Network is unreachable")
	}
	// The network silently drops what exceeds its own MTU.
	received, took := count, time.Duration(count-1)*time.Second
	tooLong := flags.Has("M") && size+headers > nic.MTU
	if tooLong {
		p.Warnf("ping: local error: message too long, mtu=%d", nic.MTU)
	}
	if tooLong || !s.answers(to, nic) || (to != nic.Addr && s.LAN == nil && min(size+headers, nic.MTU) > s.carried()) {
		received, took = 0, took+patience
	}
	if err := p.Speed.Sleep(ctx, took); err != nil {
		return err
	}
	err = p.Printf("--- %s ping statistics ---\n%d packets transmitted, %d received, %d%% packet loss\n",
		to, count, received, 100-100*received/count)
	if received == 0 {
		return shell.Exit(1)
	}
	return err
}

func (s *Stack) answers(to netip.Addr, via Interface) bool {
	if gateway := via.Range.Masked().Addr().Next(); to == via.Addr || to == gateway {
		return true
	}
	id, known := s.Cloud.Reach(s.ID, to)
	peer := s.Peer(id)
	if !known || peer == nil {
		return false
	}
	_, held := peer.Holding(to)
	return held
}
