package network

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// masquerade is a rule of the nat table's POSTROUTING chain. What it leaves out matches everything.
type masquerade struct {
	source, notTo netip.Prefix
	out           string
}

func (m masquerade) covers(source netip.Addr) bool {
	everywhere := m.notTo.IsValid() && m.notTo.Bits() == 0
	return (!m.source.IsValid() || m.source.Contains(source)) && !everywhere && (m.out == "" || m.out == publicName)
}

// defaultRoute is the private interface that has been given the default route, and the route's gateway.
func (s *Stack) defaultRoute() (Interface, netip.Addr, bool) {
	s.mu.Lock()
	via, gateway := s.defaultLink, s.defaultGateway
	attached := slices.Contains(s.links, via)
	s.mu.Unlock()
	if !attached {
		return Interface{}, gateway, false
	}
	nic, _ := s.Named(via.name)
	return nic, gateway, nic.Addr.IsValid()
}

func (s *Stack) dropDefaultRoute() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.defaultLink == nil {
		return errors.New("only a default route that a command has set can be deleted")
	}
	s.defaultLink = nil
	return nil
}

// exit is the machine whose public address this one's connections have on the internet.
func (s *Stack) exit() (*Stack, error) {
	if s.LAN != nil || s.PublicIP.IsValid() {
		return s, nil
	}
	nic, gateway, routed := s.defaultRoute()
	if !routed {
		return nil, syscall.ENETUNREACH
	}
	id, found := s.Cloud.DefaultGateway(s.ID, nic.Addr)
	// The network silently drops what exceeds its own MTU.
	if !found || gateway != nic.Range.Addr().Next() || nic.MTU > privateMTU {
		return nil, syscall.ETIMEDOUT
	}
	if router := s.Peer(id); router != nil && router.translates(nic.Addr) {
		return router, nil
	}
	return nil, syscall.ETIMEDOUT
}

// Internet says why a connection to the internet fails, if it does.
func (s *Stack) Internet() error {
	_, err := s.exit()
	return err
}

func (s *Stack) translates(source netip.Addr) bool {
	if _, wayBack := s.towards(source); !wayBack || !s.PublicIP.IsValid() || !s.Forwarding() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.masquerades, func(m masquerade) bool { return m.covers(source) })
}

// Iptables checks, appends and deletes MASQUERADE rules, which last until the next boot.
func (s *Stack) Iptables(_ context.Context, p *shell.Process) error {
	args := slices.DeleteFunc(slices.Clone(p.Args[1:]), func(arg string) bool { return arg == "-w" })
	if len(args) < 4 || args[0] != "-t" || args[1] != "nat" || args[3] != "POSTROUTING" {
		return p.Fail(2, "iptables: only the nat table's POSTROUTING is simulated")
	}
	rule, err := parseMasquerade(args[4:])
	if err != nil {
		return p.Fail(2, "iptables: %v", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch verb, i := args[2], slices.Index(s.masquerades, rule); {
	case verb == "-A":
		s.masquerades = append(s.masquerades, rule)
	case verb != "-C" && verb != "-D":
		return p.Fail(2, "iptables: %s is not simulated", verb)
	case i < 0:
		return p.Fail(1, "iptables: Bad rule (does a matching rule exist in that chain?).")
	case verb == "-D":
		s.masquerades = slices.Delete(s.masquerades, i, i+1)
	}
	return nil
}

func parseMasquerade(args []string) (rule masquerade, err error) {
	words := strings.Fields(strings.ReplaceAll(strings.Join(args, " "), "! -d", "!-d"))
	if len(words)%2 != 0 || !slices.Equal(words[max(0, len(words)-2):], []string{"-j", "MASQUERADE"}) {
		return rule, errors.New("only rules that end in -j MASQUERADE are simulated")
	}
	for ; len(words) > 2 && err == nil; words = words[2:] {
		switch words[0] {
		case "-s":
			rule.source, err = netip.ParsePrefix(words[1])
		case "!-d":
			rule.notTo, err = netip.ParsePrefix(words[1])
		case "-o":
			rule.out = words[1]
		default:
			err = fmt.Errorf("%s is not simulated", words[0])
		}
	}
	return rule, err
}
