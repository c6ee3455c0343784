package node

import (
	_ "embed"
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// resolvers are Hetzner's. A private network's DHCP names none.
	resolvers = "185.12.64.1 185.12.64.2"
	routeUnit = "k3yard-route"
	natUnit   = "k3yard-nat"
	natPath   = stateDir + "/nat.sh"

	whenOnline = "Wants=network-online.target\nAfter=network-online.target"
)

var (
	//go:embed scripts/private-address.sh
	privateAddressScript string
	//go:embed scripts/private-route.sh
	privateRouteScript string
	//go:embed scripts/nat.sh
	natScript string
)

// bootUnit is a service that starts at each boot, and again after each failure.
// A daemon that it has started, such as a DHCP client, outlasts that failure.
func bootUnit(name, description, order, service string, retry time.Duration) File {
	return textFile(unitDir+"/"+name+".service", `[Unit]
Description=`+description+`
`+order+`
StartLimitIntervalSec=0

[Service]
`+service+`
RemainAfterExit=yes
TimeoutStartSec=0
Restart=on-failure
RestartSec=`+retry.String()+`
KillMode=process

[Install]
WantedBy=multi-user.target
`)
}

// addressFiles let a machine find its own private address.
func addressFiles(spec *cluster.Spec) []File {
	return []File{
		textFile(stateDir+"/private-network", fmt.Sprintln(spec.Network.Range, spec.Network.Gateway(), spec.Can().MTU)),
		textFile(stateDir+"/private-address.sh", privateAddressScript),
	}
}

// routeThroughNAT needs addressFiles.
func (b *firstBoot) routeThroughNAT(d Distribution) {
	const script = stateDir + "/private-route.sh"
	b.add(
		textFile(stateDir+"/resolvers", resolvers+"\n"),
		textFile(script, privateRouteScript),
		bootUnit(routeUnit, "Route to the internet through the cluster's NAT machine", "After=network.target\nBefore="+d.ServerUnit+".service "+d.AgentUnit+".service",
			"ExecStartPre=/bin/sh "+script+"\nExecStart=/bin/sh "+script+" watch", 2*time.Second),
	)
	b.run("systemctl", "enable", "--now", routeUnit)
}

func (b *firstBoot) becomeNAT(spec *cluster.Spec) {
	b.add(addressFiles(spec)...)
	b.add(
		textFile(providePath, provideScript),
		textFile(natPath, natScript),
		bootUnit(natUnit, "Masquerade the cluster's private network", whenOnline, "Type=oneshot\nExecStart=/bin/sh "+natPath, 10*time.Second),
	)
	// A failure is for PrepareNAT to report, which can also mend it.
	b.run("systemctl", "enable", "--now", "--no-block", natUnit)
}

// PrepareNAT succeeds once the NAT machine forwards and masquerades, now and after a reboot. Otherwise its last line says why not.
func PrepareNAT() Command {
	return Command{Script: `set -eu
systemctl enable --quiet ` + natUnit + `
sync
# This waits for a run that is under way. The run after it has a voice.
systemctl start ` + natUnit + ` >/dev/null 2>&1 || true
sh ` + natPath + ` 2>&1`}
}
