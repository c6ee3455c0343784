package k3s

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

const (
	imagesDir   = agentDir + "/images"
	kubeletPort = 10250
	vxlanPort   = 8472
)

func (d *daemon) nodeIPs() ([]netip.Addr, error) {
	stack := d.host.Network
	flannel, exists := stack.Named(d.config.FlannelIface)
	if name := d.config.FlannelIface; name != "" && !exists {
		return nil, fmt.Errorf("unable to find interface %s: route ip+net: no such network interface", name)
	} else if exists && len(flannel.Addresses()) == 0 {
		return nil, fmt.Errorf("can't find ip for interface %s", name)
	}
	for _, ip := range d.config.NodeIPs {
		if _, held := stack.Holding(ip); !held {
			return nil, fmt.Errorf("failed to validate nodeIP: node IP: %q not found in the host's network interfaces", ip)
		}
	}
	for _, ips := range [][]netip.Addr{d.config.NodeIPs, flannel.Addresses(), stack.DefaultAddresses()} {
		if len(ips) > 0 {
			return ips, nil
		}
	}
	return nil, errors.New("no default routes found in \"/proc/net/route\"")
}

// checkNetwork holds the node to the ranges of the cluster that it has found.
func (d *daemon) checkNetwork(c *cluster) error {
	if plugin := c.Critical.CNI; d.host.Hardware.OS() == "windows" && plugin != "flannel" && plugin != "calico" {
		return fmt.Errorf("unsupported CNI %s", plugin)
	}
	if err := c.Critical.AdmitNode(d.ips); err != nil {
		return err
	}
	flannel, chosen := d.host.Network.Named(d.config.FlannelIface)
	if chosen && c.Critical.AdmitNode(flannel.Addresses()) != nil {
		return fmt.Errorf("flannel exited: failed to find an address of each IP version for interface %s", flannel.Name)
	}
	if c.Critical.FlannelBackend == "vxlan" && slices.Contains(d.host.Network.BusyUDP, vxlanPort) {
		return errors.New("flannel exited: failed to set interface flannel.1 to UP state: address already in use")
	}
	return nil
}

// checkCgroups judges by what the kernel's files say, where the machine has them.
func (d *daemon) checkCgroups() error {
	controllers, err := d.process.Disk.Read("/sys/fs/cgroup/cgroup.controllers")
	switch {
	case err == nil && !slices.Contains(strings.Fields(string(controllers)), "memory"):
		return errors.New("failed to find memory cgroup (v2)")
	case d.process.Disk.Exists("/sys/fs/cgroup/memory") && release(d.version).Minor() >= 35:
		return errors.New("kubelet exited: kubelet is configured to not run on a host using cgroup v1")
	}
	return nil
}

// checkImages wants this very release's images on a machine that cannot pull any.
func (d *daemon) checkImages(c *cluster) error {
	pause := d.contentFile("docker.io/rancher/mirrored-pause:" + d.version)
	if d.process.Disk.Exists(pause) {
		return nil
	}
	if _, err := d.download("docker.io"); err == nil {
		return d.process.Disk.Put(map[string]disk.File{pause: {Mode: 0o600}})
	} else if d.host.Internet() == nil {
		return nil // A mirror that refuses keeps pods from starting, and not the node from registering.
	}
	switch plugin := c.Critical.CNI; {
	case !d.hasArchive(Images(d.version, d.host.Arch)):
		return errors.New("failed to pull image \"rancher/mirrored-pause\": dial tcp: lookup registry-1.docker.io: no such host")
	case plugin != "" && plugin != "none" && !d.hasArchive(RKE2Images(plugin, d.version, d.host.Arch)):
		return fmt.Errorf("failed to pull the images of %s: dial tcp: lookup registry-1.docker.io: no such host", plugin)
	}
	return nil
}

func (d *daemon) hasArchive(content []byte) bool {
	entries, _ := d.process.Disk.ReadDir(d.at(imagesDir)) // missing unless someone brought images
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		data, _ := d.process.Disk.Read(path.Join(d.at(imagesDir), entry.Name()))
		return strings.HasSuffix(entry.Name(), ".tar.zst") && bytes.Equal(data, content)
	})
}

// holdPorts takes the ports of the components that are not simulated.
func (d *daemon) holdPorts(ports ...uint16) (release func(), err error) {
	var held []io.Closer
	release = func() {
		for _, port := range held {
			_ = port.Close()
		}
	}
	for _, port := range ports {
		closer, err := d.host.Network.Ports.Hold(port)
		if err != nil {
			release()
			return nil, fmt.Errorf("listen tcp :%d: bind: %w", port, err)
		}
		held = append(held, closer)
	}
	return release, nil
}

// folders keeps a node's local volumes on its disk.
type folders struct{ disk *disk.Disk }

func (f folders) Make(name string) error {
	return f.disk.Put(map[string]disk.File{name: {Mode: fs.ModeDir | 0o777}})
}

func (f folders) Remove(name string) error { return f.disk.RemoveAll(name) }
