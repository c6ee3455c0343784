package sandbox

import (
	"fmt"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	// StandingLAN is the network of the standing hosts.
	StandingLAN = "standing"
	// StandingBastion is the one of them through which the hidden one is reached.
	StandingBastion = "gate"
)

var standingHosts = []machine.HostOptions{
	{Name: StandingBastion, User: "jump", Cores: 1, MemoryMiB: 512},
	{Name: "rack-1"},
	{Name: "rack-2", User: "ops", SignIn: machine.ByPassword, Sudo: machine.SudoPassword},
	{Name: "rack-3", SignIn: machine.ByCertificate},
	{Name: "shelf-1", Hidden: true},
	{Name: "shelf-2", Arch: "aarch64", MemoryMiB: 4096, Port: 2222, User: "pi", Sudo: machine.SudoNoPassword},
	{Name: "veteran", Installed: machine.InstalledKubeadm},
}

func (s *Sandbox) addStandingHosts() error {
	for _, options := range standingHosts {
		if _, err := s.Hosts().Get(options.Name); err == nil {
			continue
		}
		options.LAN, options.Family = StandingLAN, machine.DualStack
		if _, err := s.Hosts().Add(options); err != nil {
			return fmt.Errorf("add the host %s: %w", options.Name, err)
		}
	}
	return nil
}
