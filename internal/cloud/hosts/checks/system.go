package checks

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

const (
	systemd      check = "systemd"
	architecture check = "Architecture"
	cgroups      check = "Cgroups"
	memory       check = "Memory"
	disk         check = "Disk"
	clock        check = "Clock"
	ports        check = "Ports"
	tools        check = "Tools"
)

const (
	agentMemoryGB = 0.5
	// leastDiskGB holds k3s and its own images, and ampleDiskGB leaves room for workloads.
	leastDiskGB = 2
	ampleDiskGB = 10

	// mostSkew is the leeway that Kubernetes gives the times in a token.
	mostSkew     = time.Minute
	harmlessSkew = 5 * time.Second
)

func judgeSystemd(s *survey) inventory.Finding {
	if s.systemd != "running" {
		return systemd.failed("Install a system that boots with systemd, such as Debian, Ubuntu or RHEL.", "It does not run systemd, which k3yard needs to start k3s.")
	}
	return systemd.passed("It runs systemd.")
}

func judgeArchitecture(s *survey, facts *inventory.Facts) inventory.Finding {
	switch s.machine {
	case "x86_64", "amd64":
		facts.Arch = cluster.ArchX86
		return architecture.passed("It is x86-64.")
	case "aarch64", "arm64":
		facts.Arch = cluster.ArchArm
		return architecture.passed("It is arm64.")
	}
	return architecture.failed("Install a 64-bit system if the processor can run one, as a Raspberry Pi 3 or later can. Otherwise use another machine.",
		"It is %q, and k3yard installs only on x86-64 and arm64.", Printable(s.machine))
}

func judgeCgroups(s *survey, facts *inventory.Facts) inventory.Finding {
	enabled := strings.Fields(s.cgroupsV2)
	unified := slices.Contains(enabled, "unified")
	for _, row := range rows(s.cgroupsV1) {
		if !unified && len(row) == 4 && row[3] == "1" {
			enabled = append(enabled, row[0])
		}
	}
	facts.CgroupV1 = !unified && len(enabled) > 0
	switch {
	case !slices.Contains(enabled, "memory"):
		return cgroups.failed("Add \"cgroup_memory=1 cgroup_enable=memory\" to the kernel's command line, and reboot. "+
			"On a Raspberry Pi, that is the one line of /boot/firmware/cmdline.txt, or of /boot/cmdline.txt on older systems.",
			"The memory controller is off, and k3s does not start without it.")
	case !unified:
		return cgroups.warned("Add \"systemd.unified_cgroup_hierarchy=1\" to the kernel's command line, and reboot.", "It has cgroup v1, which k3s refuses from v1.35 on.")
	}
	return cgroups.passed("It has cgroup v2, with the memory controller.")
}

// gigabytes reads a number of kibibytes.
func gigabytes(text string) (gb float64, ok bool) {
	kib, err := strconv.ParseUint(text, 10, 64)
	return math.Round(float64(kib)/(1<<20)*100) / 100, err == nil
}

func judgeMemory(s *survey, facts *inventory.Facts) inventory.Finding {
	known := false
	for _, row := range rows(s.meminfo) {
		if len(row) > 1 && row[0] == "MemTotal:" {
			facts.MemoryGB, known = gigabytes(row[1])
		}
	}
	switch {
	case !known:
		return memory.failed("See that /proc is mounted.", "/proc/meminfo does not say how much memory it has.")
	case facts.MemoryGB < cluster.ShownMemoryShare*agentMemoryGB:
		return memory.failed("Give it more memory, or use another machine.", "It has %.0f MB, and k3s needs 512 MB.", facts.MemoryGB*1024)
	case facts.MemoryGB < cluster.ShownMemoryShare*cluster.MinServerMemoryGB:
		return memory.warned("Use it only in a pool, or give it more memory.",
			"It has %.1f GB. That does for a worker, but a server needs %d GB.", facts.MemoryGB, cluster.MinServerMemoryGB)
	}
	return memory.passed("It has %.1f GB.", facts.MemoryGB)
}

// judgeDisk finds the free space just before the percentage, since a device's or a folder's name may have spaces.
func judgeDisk(s *survey, facts *inventory.Facts) inventory.Finding {
	const fix = "Free some space, or mount a larger disk at /var/lib/rancher."
	known := false
	for _, row := range rows(s.disk) {
		if i := slices.IndexFunc(row, func(word string) bool { return strings.HasSuffix(word, "%") }); i > 0 {
			facts.FreeDiskGB, known = gigabytes(row[i-1])
		}
	}
	switch {
	case !known:
		return disk.warned("See that \"df -Pk /var/lib\" works there.", "df does not say how much space is free.")
	case facts.FreeDiskGB < leastDiskGB:
		return disk.failed(fix, "%.1f GB are free for /var/lib/rancher, and k3s with its own images needs %d GB.", facts.FreeDiskGB, leastDiskGB)
	case facts.FreeDiskGB < ampleDiskGB:
		return disk.warned(fix, "%.1f GB are free for /var/lib/rancher, which leaves little for images and volumes.", facts.FreeDiskGB)
	}
	return disk.passed("%.0f GB are free for /var/lib/rancher.", facts.FreeDiskGB)
}

// judgeClock counts only the skew that the time which the script took cannot explain.
func judgeClock(s *survey, seen Observation) inventory.Finding {
	const fix = "Run \"timedatectl set-ntp true\" there, or set its time by hand. If its time is right, correct that of k3yard's own machine."
	seconds, err := strconv.ParseInt(s.clock, 10, 40)
	if err != nil {
		return clock.failed("See that \"date +%s\" works there.", "It does not say what time it is.")
	}
	shown := time.Unix(seconds, 0)
	skew, direction := shown.Sub(seen.Answered), "ahead of"
	if skew < 0 {
		skew, direction = seen.Asked.Truncate(time.Second).Sub(shown), "behind"
	}
	switch {
	case skew > mostSkew:
		return clock.failed(fix, "Its clock is %s %s k3yard's, so new certificates and tokens may not count as valid there.", skew.Round(time.Second), direction)
	case skew > harmlessSkew:
		return clock.warned(fix, "Its clock is %s %s k3yard's.", skew.Round(time.Second), direction)
	}
	return clock.passed("Its clock agrees with k3yard's.")
}

// k3sPorts are those at which a server listens, as "protocol port". A worker uses some of them.
var k3sPorts = []string{"TCP 2379", "TCP 2380", "TCP 6443", "TCP 6444", "TCP 10248", "TCP 10249", "TCP 10250", "TCP 10256", "TCP 10257", "TCP 10259", "UDP 8472"}

// rke2Ports are those that RKE2 takes besides. They only warn, since a free host may go to a cluster of either kind.
var rke2Ports = []string{"TCP 2381", "TCP 5473", "TCP 9099", "TCP 9345", "UDP 4789"}

func judgePorts(s *survey, h *inventory.Host) inventory.Finding {
	if h.Lease != nil {
		return ports.passed("The ports of %s belong to its node, %s.", h.Lease.Distribution.Title(), h.Lease.Node)
	}
	if !strings.HasSuffix(s.sockets, "listed") {
		return ports.warned("Install iproute2, which RHEL calls iproute.", "ss does not list its ports, so they were not checked.")
	}
	listening := map[string]bool{}
	for _, row := range rows(s.sockets) {
		if len(row) > 4 {
			listening[strings.ToUpper(row[0])+" "+row[4][strings.LastIndex(row[4], ":")+1:]] = true
		}
	}
	taken := func(wanted ...string) string {
		return cluster.All(slices.DeleteFunc(slices.Clone(wanted), func(port string) bool { return !listening[port] }))
	}
	if needed := taken(k3sPorts...); needed != "" {
		return ports.failed("Find the program with \"ss -lntup\", and stop it or move it to another port.", "Something listens on %s, which k3s needs.", needed)
	}
	if web := taken("TCP 80", "TCP 443"); web != "" {
		return ports.warned("Move that program to another port, or run no ingress controller in this host's cluster.",
			"Something listens on %s. An ingress controller behind k3s's load balancer would take that traffic over.", web)
	}
	if needed := taken(rke2Ports...); needed != "" {
		return ports.warned("Move that program to another port, or use this host for k3s only.", "Something listens on %s, which RKE2 needs.", needed)
	}
	return ports.passed("The ports that k3s needs are free.")
}

func judgeTools(s *survey) inventory.Finding {
	if strings.TrimSpace(s.readOnly) != "" {
		return tools.failed("Mount it writable, or use a system that is not immutable.", "/usr/local/bin, where k3s goes, is read-only.")
	}
	found := strings.Fields(s.tools)
	missing := slices.DeleteFunc(slices.Clone(neededTools), func(tool string) bool { return slices.Contains(found, tool) })
	if len(missing) == 0 {
		return tools.passed("It has %s.", cluster.All(neededTools))
	}
	packageOf := map[string]string{"curl": "curl", "flock": "util-linux", "ip": "iproute2 (iproute on RHEL)", "sha256sum": "coreutils"}
	var packages []string
	for _, tool := range missing {
		packages = append(packages, packageOf[tool])
	}
	return tools.failed("Install "+cluster.All(packages)+" with the system's package manager.", "It lacks %s.", cluster.All(missing))
}
