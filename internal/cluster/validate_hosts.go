package cluster

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func (s *Spec) validateHosts(ps *Problems) {
	usedIn, nodeNames := map[string]Group{}, map[string]string{}
	for _, group := range s.Groups() {
		if len(group.Hosts) > maxHosts {
			continue // validateSizes reports it.
		}
		if len(group.Hosts) > 0 && group.Count != nil {
			ps.Addf(group.Path+".count", "The count is %d, and %s named. Leave the count out, or the hosts.", *group.Count, hostsAre(len(group.Hosts)))
		}
		for i, host := range group.Hosts {
			path := item(group.Path+".hosts", i)
			switch earlier, used := usedIn[host.Name]; {
			case host.Name == "":
				ps.Addf(path, "Name a host of the account.")
			case used:
				ps.Addf(path, "%s is already in %s. A host can be only one node.", Quote(host.Name), earlier.Title())
			}
			switch other, taken := nodeNames[host.NodeName]; {
			case host.NodeName == "":
			case nodeNameFault(host.NodeName) != "":
				ps.Addf(path+".nodeName", "%s", nodeNameFault(host.NodeName))
			case taken:
				ps.Addf(path+".nodeName", "The node of %s already has this name.", Quote(other))
			}
			usedIn[host.Name], nodeNames[host.NodeName] = group, host.Name
			own := &Machines{Labels: host.Labels, Annotations: host.Annotations, Taints: host.Taints}
			Group{Machines: own, Role: group.Role, Path: path}.validate(ps, s)
		}
	}
}

func hostsAre(count int) string {
	if count == 1 {
		return "1 host is"
	}
	return fmt.Sprintf("%d hosts are", count)
}

// nodeNameFault holds a name to a label's length too, since the kubelet puts it into one.
func nodeNameFault(name string) string {
	if len(name) > maxHostname || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Sprintf("%s is no node name, which has up to %d letters, digits, hyphens and dots, and ends in a letter or digit.", Quote(strings.TrimSpace(name)), maxHostname)
	}
	return ""
}
