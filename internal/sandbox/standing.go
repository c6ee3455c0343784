package sandbox

import (
	"fmt"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// StandingBastion is the standing host through which the hidden one is reached.
const StandingBastion = "gate"

const standingLAN = "standing"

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
		options.LAN, options.Family = standingLAN, machine.DualStack
		if _, err := s.Hosts().Add(options); err != nil {
			return fmt.Errorf("add the host %s: %w", options.Name, err)
		}
	}
	return nil
}

// StandingHosts describes those that Config.StandingHosts has added, and no other on their LAN.
func (s *Sandbox) StandingHosts() []machine.HostStatus {
	hosts := s.Hosts().List(standingLAN)
	return hosts[:min(len(hosts), len(standingHosts))]
}
