package outputs

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

type ansibleGroup struct {
	Hosts map[string]*ansibleHost `json:"hosts"`
	Vars  *ansibleVars            `json:"vars,omitempty"`
}

type ansibleVars struct {
	Cluster Summary `json:"k3yard_cluster"`
}

type ansibleHost struct {
	Address      string      `json:"ansible_host"`
	Port         int         `json:"ansible_port"`
	User         string      `json:"ansible_user"`
	Become       bool        `json:"ansible_become,omitempty"`
	SSHArguments string      `json:"ansible_ssh_common_args,omitempty"`
	Node         *NodeOutput `json:"k3yard_node,omitempty"`
}

var (
	notInGroupName = regexp.MustCompile(`[^a-z0-9_]`)
	// jinja matches the start of an expression, a statement, a comment or a header of options.
	jinja = regexp.MustCompile(`[{#]`)
)

// groupName has an underscore, which no node's name has. Ansible warns of a host and a group that share a name.
func groupName(kind, name string) string {
	return kind + "_" + notInGroupName.ReplaceAllString(name, "_")
}

// hostName steps aside for Ansible's own two groups.
func hostName(node string) string {
	if node == "all" || node == "ungrouped" {
		return "node_" + node
	}
	return node
}

func (o Outputs) ansibleGroups() map[string]ansibleGroup {
	groups := map[string]ansibleGroup{}
	hostsOf := func(kind, name string) map[string]*ansibleHost {
		name = groupName(kind, name)
		if groups[name].Hosts == nil {
			groups[name] = ansibleGroup{Hosts: map[string]*ansibleHost{}}
		}
		return groups[name].Hosts
	}
	// A play may name a role that has no node.
	hostsOf("role", string(cluster.RoleControlPlane))
	hostsOf("role", string(cluster.RoleWorker))
	all := map[string]*ansibleHost{}
	groups[groupName("cluster", o.Name)] = ansibleGroup{Hosts: all, Vars: &ansibleVars{Cluster: o.Summary}}
	for _, n := range o.Nodes {
		role, pool := hostsOf("role", string(n.Role)), hostsOf("pool", n.Pool)
		if n.SSH == nil {
			continue
		}
		host := reachedBy(n.SSH)
		host.Node = &n
		name := hostName(n.Name)
		all[name], role[name], pool[name] = host, nil, nil
	}
	// The NAT machine runs no k3s, so it is in no group that plays take for nodes.
	if o.NAT != nil && o.NAT.SSH != nil {
		hostsOf("role", string(cluster.RoleNAT))[o.NAT.Name] = reachedBy(o.NAT.SSH)
	}
	return groups
}

func reachedBy(ssh *SSHOutput) *ansibleHost {
	host := &ansibleHost{Address: ssh.Address, Port: ssh.Port, User: ssh.User, Become: ssh.Become}
	if ssh.Bastion != nil {
		host.SSHArguments = jumpArguments(*ssh.Bastion)
	}
	return host
}

// inventory goes by way of JSON, so that its variables have the names and types of the other format.
func (o Outputs) inventory() ([]byte, error) {
	encoded, err := json.Marshal(o.ansibleGroups())
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(encoded, &document); err != nil {
		return nil, err
	}
	restyle(&document, false)
	var file bytes.Buffer
	encoder := yaml.NewEncoder(&file)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&document), encoder.Close())
	return file.Bytes(), err
}

// restyle turns JSON into block YAML. Values and hosts' names keep their quotes, since Ansible reads
// YAML 1.1, where no is false and 1:2:3:4:5:6:7:8 a number. Text that Jinja could evaluate is marked as data.
func restyle(n *yaml.Node, keysAreHosts bool) {
	if n.Kind == yaml.ScalarNode {
		if jinja.MatchString(n.Value) {
			n.Tag = "!unsafe"
		}
		return
	}
	n.Style = 0
	for i, child := range n.Content {
		switch {
		case n.Kind != yaml.MappingNode:
			restyle(child, false)
		case i%2 == 1:
			restyle(child, !keysAreHosts && n.Content[i-1].Value == "hosts")
		case !keysAreHosts:
			child.Style = 0
		}
	}
}
