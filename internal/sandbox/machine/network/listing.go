package network

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// description has the fields of `ip -j`.
type description struct {
	Index     int       `json:"ifindex"`
	Name      string    `json:"ifname"`
	Flags     []string  `json:"flags"`
	MTU       int       `json:"mtu"`
	State     string    `json:"operstate"`
	Type      string    `json:"link_type"`
	MAC       string    `json:"address"`
	Addresses []address `json:"addr_info,omitzero"`
}

type address struct {
	Family string     `json:"family"`
	Local  netip.Addr `json:"local"`
	Bits   int        `json:"prefixlen"`
	Scope  string     `json:"scope"`
}

func (s *Stack) describe(index int, nic Interface) description {
	d := description{
		Index: index, Name: nic.Name, Flags: []string{"BROADCAST", "MULTICAST"}, MTU: nic.MTU,
		State: "DOWN", Type: "ether", MAC: nic.MAC,
	}
	v4, v6 := address{"inet", nic.Addr, 32, "global"}, address{"inet6", nic.Addr6, nic.Range6.Bits(), "global"}
	linkLocal := address{Family: "inet6", Bits: 64, Scope: "link"}
	if nic.Up {
		d.Flags, d.State = append(d.Flags, "UP", "LOWER_UP"), "UP"
	}
	if nic.Addr == Loopback {
		d.Flags, d.State, d.Type = []string{"LOOPBACK", "UP", "LOWER_UP"}, "UNKNOWN", "loopback"
		v4.Bits, v4.Scope, v6.Bits, v6.Scope = 8, "host", 128, "host"
	} else if s.LAN != nil {
		v4.Bits, linkLocal.Local = nic.Range.Bits(), netip.AddrFrom16([16]byte{0: 0xfe, 1: 0x80, 14: byte(index), 15: byte(s.ID)})
	}
	d.Addresses = slices.DeleteFunc([]address{v4, v6, linkLocal}, func(a address) bool { return !a.Local.IsValid() })
	return d
}

func (l listing) hides(a address) bool {
	return l.onlyIPv4 && a.Local.Is6() || l.onlyIPv6 && a.Local.Is4() || l.to.IsValid() && !l.to.Contains(a.Local)
}

func (s *Stack) list(p *shell.Process, l listing) error {
	if _, exists := s.Named(l.device); l.device != "" && !exists {
		return p.Fail(1, "Device %q does not exist.", l.device)
	}
	filtered := l.addresses && (l.onlyIPv4 || l.onlyIPv6 || l.to.IsValid())
	shown := []description{}
	for i, nic := range s.Interfaces() {
		d := s.describe(i+1, nic)
		if d.Addresses = slices.DeleteFunc(d.Addresses, l.hides); !l.addresses {
			d.Addresses = nil
		}
		if (l.device == "" || l.device == nic.Name) && (!filtered || len(d.Addresses) > 0) {
			shown = append(shown, d)
		}
	}
	if l.json {
		return json.NewEncoder(p.Stdout).Encode(shown)
	}
	var out strings.Builder
	for _, d := range shown {
		out.WriteString(l.text(d))
	}
	return p.Printf("%s", out.String())
}

func (l listing) text(d description) string {
	newline := "\n"
	if l.oneLine {
		newline = `\`
	}
	var out strings.Builder
	if !l.oneLine || !l.addresses {
		fmt.Fprintf(&out, "%d: %s: <%s> mtu %d qdisc fq_codel state %s group default qlen 1000%s    link/%s %s brd ff:ff:ff:ff:ff:ff\n",
			d.Index, d.Name, strings.Join(d.Flags, ","), d.MTU, d.State, newline, d.Type, d.MAC)
	}
	for _, a := range d.Addresses {
		if l.oneLine {
			fmt.Fprintf(&out, "%d: %s", d.Index, d.Name)
		}
		label := d.Name
		if a.Local.Is6() {
			label = ""
		}
		fmt.Fprintf(&out, "    %s %s/%d scope %s %s%s       valid_lft forever preferred_lft forever\n", a.Family, a.Local, a.Bits, a.Scope, label, newline)
	}
	return out.String()
}
