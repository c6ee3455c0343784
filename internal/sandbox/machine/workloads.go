package machine

import (
	"net"

	"github.com/k3yard/k3yard/internal/sandbox/machine/packages"
)

// podHost is what pods find on a running machine.
type podHost struct{ boot *boot }

func (h podHost) HasPackage(name string) bool { return packages.Installed(h.boot.system.Disk, name) }

func (h podHost) ModuleLoaded(name string) bool { return packages.Loaded(h.boot.system.Disk, name) }

func (h podHost) UnitActive(name string) bool { return h.boot.services.Active(name) }

func (h podHost) Listen(port uint16) (net.Listener, error) { return h.boot.network.Ports.Listen(port) }
