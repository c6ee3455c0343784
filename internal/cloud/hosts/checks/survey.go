package checks

import (
	"strings"

	"github.com/k3yard/k3yard/internal/node"
)

// mark begins each part of the survey's output, which keeps out whatever a shell prints as it starts or ends.
const mark = "k3yard-survey:"

// neededTools are what installing and starting k3s takes, beyond a shell and coreutils' basics.
var neededTools = []string{"curl", "flock", "ip", "sha256sum"}

// survey is what the script has printed, part by part.
type survey struct {
	machine, hostname, uid, clock, cores   string
	meminfo, osRelease, disk               string
	cgroupsV1, cgroupsV2, systemd          string
	tools, readOnly, sockets               string
	addresses, routes4, routes6            string
	traces, owner, witness, kept, firewall string
	end                                    string
}

type part struct {
	name, command string
	text          *string
}

// parts reads the owner after the traces, because an installation that is under way writes it before them.
func (s *survey) parts() []part {
	return []part{
		{"machine", "uname -m", &s.machine},
		{"hostname", "uname -n", &s.hostname},
		{"uid", "id -u", &s.uid},
		{"clock", "date +%s", &s.clock},
		{"cores", "nproc", &s.cores},
		{"meminfo", "cat /proc/meminfo", &s.meminfo},
		{"os-release", "cat /etc/os-release", &s.osRelease},
		{"disk", `for dir in /var/lib/rancher/k3s /var/lib/rancher /var/lib /; do if [ -d "$dir" ]; then df -Pk "$dir"; break; fi; done`, &s.disk},
		{"cgroups-v1", "cat /proc/cgroups", &s.cgroupsV1},
		{"cgroups-v2", "cat /sys/fs/cgroup/cgroup.controllers && echo unified", &s.cgroupsV2},
		{"systemd", "[ -d /run/systemd/system ] && echo running", &s.systemd},
		{"tools", "for tool in " + strings.Join(neededTools, " ") + `; do command -v "$tool" >/dev/null && echo "$tool"; done`, &s.tools},
		{"read-only", `[ ! -d /usr/local/bin ] || [ -w /usr/local/bin ] || echo /usr/local/bin`, &s.readOnly},
		{"sockets", "ss -Hlntu && echo listed", &s.sockets},
		{"addresses", "ip -j addr show", &s.addresses},
		{"routes-4", "ip -j route show default", &s.routes4},
		{"routes-6", "ip -6 -j route show default", &s.routes6},
		{"traces", traceCommands(), &s.traces},
		{"owner", "cat " + node.OwnerFile, &s.owner},
		{"witness", "[ -e " + node.K3s.WitnessFile() + " ] || [ -e " + node.RKE2.WitnessFile() + " ] || [ -e " + node.Kubeadm.WitnessFile() + " ] || echo missing", &s.witness},
		{"kept", "for folder in " + node.KeptVolumesDir + `/*; do [ ! -e "$folder" ] || echo "$folder"; done`, &s.kept},
		{"firewall", `systemctl is-active firewalld >/dev/null && echo firewalld; grep -q '^ENABLED=yes' /etc/ufw/ufw.conf && echo ufw`, &s.firewall},
		{"end", "echo complete", &s.end},
	}
}

func traceCommands() string {
	var commands []string
	for _, trace := range node.Traces() {
		commands = append(commands, "for trace in "+strings.Join(trace.Paths, " ")+`; do if [ -e "$trace" ]; then echo "`+trace.Product+` $trace"; break; fi; done`)
	}
	return strings.Join(commands, "; ")
}

// Script prints all that Examine judges. It only reads, and goes on where a command fails.
func Script() string {
	var script strings.Builder
	for _, p := range new(survey).parts() {
		script.WriteString("echo; echo " + mark + p.name + "\n{ " + p.command + "; } 2>/dev/null\n")
	}
	return script.String()
}

func parseSurvey(output string) *survey {
	s := &survey{}
	texts := map[string]string{}
	chunks := strings.Split(strings.ReplaceAll(output, "\r\n", "\n"), "\n"+mark)
	for _, chunk := range chunks[1:] {
		name, text, _ := strings.Cut(chunk, "\n")
		texts[name] = strings.TrimSpace(text)
	}
	for _, p := range s.parts() {
		*p.text = texts[p.name]
	}
	return s
}

// rows splits text into lines, and those into words. It leaves out empty lines.
func rows(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}
