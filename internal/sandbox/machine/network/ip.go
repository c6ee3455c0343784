package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// listing is a call of `ip addr show` or `ip link show`.
type listing struct {
	json, oneLine, onlyIPv4, onlyIPv6, addresses bool
	device                                       string
	to                                           netip.Prefix
}

// IP is the ip program, for addresses, links and routes.
func (s *Stack) IP(_ context.Context, p *shell.Process) error {
	var l listing
	args := p.Args[1:]
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		switch args[0] {
		case "-j", "-json":
			l.json = true
		case "-o", "-oneline":
			l.oneLine = true
		case "-4":
			l.onlyIPv4 = true
		case "-6":
			l.onlyIPv6 = true
		default:
			return p.Fail(255, "Option %q is unknown, try \"ip -help\".", args[0])
		}
	}
	if len(args) == 1 {
		args = []string{args[0], "show"}
	}
	l.addresses = len(args) > 0 && slices.Contains([]string{"a", "addr", "address"}, args[0])
	isLink := len(args) > 0 && args[0] == "link"
	switch {
	case slices.Equal(args, []string{"route", "show", "default"}):
		return s.showDefaultRoute(p, l)
	case p.Disk.User() != "" && len(args) > 1 && args[1] != "show" && args[1] != "list":
		return p.Fail(2, "RTNETLINK answers: Operation not permitted")
	case slices.Equal(args, []string{"route", "del", "default"}):
		return s.dropDefaultRoute()
	case isLink && args[1] == "set":
		return s.setLink(args[2:])
	case l.addresses && len(args) == 5 && args[1] == "replace" && args[3] == "dev":
		return s.configure(args[4], func(l *link) { l.addressed = args[2] == netip.PrefixFrom(l.IP, 32).String() })
	case len(args) == 8 && slices.Equal([]string{args[0], args[1], args[3], args[5], args[7]}, []string{"route", "replace", "via", "dev", "onlink"}):
		return s.addRoute(args[2], args[4], args[6])
	case (isLink || l.addresses) && (args[1] == "show" || args[1] == "list"):
		if err := l.readSelectors(args[2:]); err != nil {
			return err
		}
		return s.list(p, l)
	}
	return fmt.Errorf("%q is not simulated", strings.Join(args, " "))
}

// addRoute sets the default route, or completes a configuration by hand, which works only if it says all that a lease would.
func (s *Stack) addRoute(destination, gateway, device string) error {
	if nic, _ := s.Named(device); !nic.Up {
		return fmt.Errorf("device %q for the next hop is not up", device)
	}
	if destination == "default" {
		via, err := netip.ParseAddr(gateway)
		if err != nil {
			return err
		}
		return s.configure(device, func(l *link) { s.defaultLink, s.defaultGateway = l, via })
	}
	return s.configure(device, func(l *link) {
		l.leased = l.leased || l.addressed && destination == l.Range.String() && gateway == l.Range.Addr().Next().String()
	})
}

func (s *Stack) setLink(args []string) error {
	if len(args) > 0 && args[0] == "dev" {
		args = args[1:]
	}
	if len(args) < 2 {
		return fmt.Errorf("not enough information in %q", args)
	}
	raise, mtu := false, 0
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case rest[0] == "up":
			raise = true
		case rest[0] == "mtu" && len(rest) > 1:
			rest = rest[1:]
			if mtu, _ = strconv.Atoi(rest[0]); mtu < 68 {
				return fmt.Errorf("invalid mtu %q", rest[0])
			}
		default:
			return fmt.Errorf("%q is not simulated", rest[0])
		}
	}
	return s.configure(args[0], func(l *link) {
		l.raised = l.raised || raise
		if mtu != 0 {
			l.mtu = mtu
		}
	})
}

func (l *listing) readSelectors(args []string) (err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch {
		case args[0] == "to" && len(args) > 1 && l.addresses:
			args = args[1:]
			if addr, notOne := netip.ParseAddr(args[0]); notOne == nil {
				l.to = netip.PrefixFrom(addr, addr.BitLen())
			} else {
				l.to, err = netip.ParsePrefix(args[0])
			}
		case args[0] == "dev" && len(args) > 1:
			args = args[1:]
			l.device = args[0]
		case l.device == "":
			l.device = args[0]
		default:
			err = fmt.Errorf("%q is a garbage", args[0])
		}
	}
	return err
}

func (s *Stack) lease(names []string) error {
	for _, name := range names {
		if err := s.configure(name, func(l *link) { l.leased = true }); err != nil {
			return err
		}
	}
	return nil
}

// Dhcpcd brings interfaces up and gets their addresses.
func (s *Stack) Dhcpcd(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("4|ipv4only 1|oneshot w|waitip b|background q|quiet p|persistent n|rebind "+
		"G|nogateway L|noipv4ll t|timeout= C|nohook=", 1)
	if err != nil {
		return err
	}
	return s.lease(flags.Operands)
}

// Networkctl does the same through systemd-networkd.
func (s *Stack) Networkctl(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("no-pager", 1)
	if err != nil {
		return err
	}
	verb, names := flags.Operands[0], flags.Operands[1:]
	if verb == "reload" {
		return nil
	}
	if !slices.Contains([]string{"up", "renew", "reconfigure"}, verb) || len(names) == 0 {
		return fmt.Errorf("%q is not simulated", flags.Operands)
	}
	return s.lease(names)
}
