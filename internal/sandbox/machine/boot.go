package machine

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/cloudinit"
	"github.com/k3yard/k3yard/internal/sandbox/machine/curl"
	"github.com/k3yard/k3yard/internal/sandbox/machine/k3s"
	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
	"github.com/k3yard/k3yard/internal/sandbox/machine/packages"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
	"github.com/k3yard/k3yard/internal/sandbox/machine/systemd"
	"github.com/k3yard/k3yard/internal/sandbox/machine/windows"
)

// The assumed times from power to SSH, and from asking for a reboot to the end of SSH.
const (
	bootTime     = 10 * time.Second
	shutdownTime = 2 * time.Second
)

// boot is everything that a loss of power ends.
type boot struct {
	id        string
	instance  *instance
	system    *shell.System
	network   *network.Stack
	services  *systemd.Manager
	cloudInit *cloudinit.Run
	ssh       *sshd.Server
	// windows is nil on Linux.
	windows *windows.System
	// up is closed once a host answers SSH.
	up chan struct{}

	powered  context.Context
	cutPower context.CancelFunc
	// mu keeps a task from starting while end waits for the others.
	mu    sync.Mutex
	tasks sync.WaitGroup
}

func startBoot(i *instance, spec compute.Machine) (*boot, error) {
	id := string(uuid.NewUUID())
	if err := prepareDisk(i.disk, spec.Name, spec.Image, id); err != nil {
		return nil, err
	}
	f := i.fleet
	b := &boot{id: id, instance: i, system: &shell.System{Disk: i.disk, Speed: f.speed}, up: make(chan struct{})}
	b.network = &network.Stack{ID: i.id, PublicIP: spec.PublicIP, Translated: spec.Translated, Cloud: connected{f}, Peer: f.stack, Trouble: i.networkTrouble, Forwarding: b.forwards}
	b.network.SetLinks(spec.Links)
	b.services = systemd.New(b.system, b.spawn, b.reboot)
	b.cloudInit = cloudinit.New(b.system, func() bool { return i.has(DegradedCloudInit) })
	b.ssh = &sshd.Server{System: b.system, Dial: b.network.DialName, Impostor: func() bool { return i.has(WrongHostKey) }, Counts: &i.counts}
	b.ssh.Gate, b.ssh.Name = &f.gate, i.name
	if compute.IsWindows(spec.Image) {
		if err := b.beginWindows(); err != nil {
			return nil, err
		}
	}
	b.addPrograms(spec)
	if err := b.addImageUser(spec.User); err != nil {
		return nil, err
	}
	run, warm := func(ctx context.Context) error { return b.run(ctx, spec) }, i.warm
	if i.host != nil {
		if err := b.becomeHost(i.host); err != nil {
			return nil, err
		}
		run = func(ctx context.Context) error { return b.runHost(ctx, i.host, warm) }
	}
	if err := b.system.Install(); err != nil {
		return nil, err
	}
	b.powered, b.cutPower = context.WithCancel(context.Background())
	b.spawn(func(ctx context.Context) {
		if err := run(ctx); err != nil && ctx.Err() == nil {
			slog.Error("a simulated machine failed to boot", "machine", i.name, "error", err)
			b.cutPower()
		}
	})
	return b, nil
}

func (b *boot) addPrograms(spec compute.Machine) {
	f, arch := b.instance.fleet, architectureOf(spec.Arch)
	web := curl.Client{
		BaseURL: f.config.BaseURL, Web: f.config.Web, Duration: k3s.DownloadTime, Dial: b.network.Dial, Internet: b.internet,
		Forbidden: func() bool { return b.instance.has(FailedDownload) },
	}
	host := k3s.Host{Name: spec.Name, Arch: arch.golang, BootID: b.id, Network: b.network, System: podHost{b}, Internet: b.internet, Trouble: b.instance.k3sTrouble, Spawn: b.spawnIfAlive}
	host.Hardware = kubeapi.Hardware{Cores: spec.Cores, MemoryGiB: spec.MemoryGiB, Image: spec.Image, Location: spec.Location}
	if len(spec.Links) > 0 {
		host.Hardware.MTU = spec.Links[0].MTU
	}
	b.system.Load = func(content []byte) shell.Command {
		if string(content) == packages.Iptables {
			return shell.RootOnly("iptables: Permission denied (you must be root)", b.network.Iptables)
		}
		return f.world.Program(host, content)
	}
	b.system.Commands = map[string]shell.Command{
		"/usr/bin/uname":      fixedAnswers(map[string]string{"": "Linux", "-s": "Linux", "-m": arch.kernel, "-n": spec.Name}),
		"/usr/bin/hostname":   fixedAnswers(map[string]string{"": spec.Name}),
		"/usr/bin/id":         identify,
		"/usr/bin/curl":       web.Run,
		"/usr/bin/cloud-init": b.cloudInit.Status,
		"/usr/bin/systemctl":  b.services.Systemctl,
		"/usr/bin/journalctl": shell.RootOnly("No journal files were opened due to insufficient permissions.", b.services.Journalctl),
		"/usr/bin/ssh-keygen": sshd.Keygen,
		"/usr/sbin/sshd":      shell.RootOnly("sshd: no hostkeys available -- exiting.", b.ssh.Daemon),
		"/usr/bin/ip":         b.network.IP,
		"/usr/sbin/ip":        b.network.IP,
		"/usr/bin/ping":       b.network.Ping,
		"/usr/sbin/dhcpcd":    b.network.Dhcpcd,
		"/usr/bin/networkctl": b.network.Networkctl,
		"/usr/sbin/modprobe":  packages.Modprobe,
		resolvedBinary:        resolved,
	}
	maps.Copy(b.system.Commands, packages.Manager{Internet: b.internet}.Apt())
}

func (b *boot) run(ctx context.Context, spec compute.Machine) error {
	if b.windows != nil {
		return b.runWindows(ctx)
	}
	if err := b.system.Speed.Sleep(ctx, bootTime); err != nil {
		return err
	}
	if err := b.cloudInit.Configure(spec.UserData, spec.User, spec.SSHKeys); err != nil {
		return err
	}
	// With a bad host key this fails, and the port drops every connection.
	b.system.Command("/bin/sh", "-c", "systemctl daemon-reload; systemctl start ssh").Run(ctx)
	if err := b.serveSSH(22); err != nil {
		return err
	}
	b.services.StartEnabled()
	if err := b.cloudInit.Finish(ctx); err != nil {
		return err
	}
	if b.instance.has(Dies) {
		b.cutPower()
	}
	return nil
}

func (b *boot) serveSSH(port uint16) error {
	listener, err := b.network.Ports.Listen(port)
	if err == nil {
		b.spawn(func(ctx context.Context) { b.ssh.Serve(ctx, listener) })
	}
	return err
}

// reboot returns at once. It is no task of the boot, because it waits for those.
func (b *boot) reboot() {
	go func() {
		if b.system.Speed.Sleep(b.powered, shutdownTime) != nil {
			return
		}
		if err := b.instance.update(b.cutPower); err != nil {
			slog.Error("a simulated machine failed to reboot", "machine", b.instance.name, "error", err)
		}
	}()
}

func (b *boot) alive() bool { return b.powered.Err() == nil }

// spawn always runs the task, so that whoever waits for it is released; after
// the end of the boot its context is already done.
func (b *boot) spawn(task func(ctx context.Context)) {
	if !b.spawnIfAlive(task) {
		go task(b.powered)
	}
}

func (b *boot) spawnIfAlive(task func(ctx context.Context)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	alive := b.alive()
	if alive {
		b.tasks.Go(func() { task(b.powered) })
	}
	return alive
}

func (b *boot) end() {
	b.mu.Lock()
	b.cutPower()
	b.mu.Unlock()
	b.tasks.Wait()
}
