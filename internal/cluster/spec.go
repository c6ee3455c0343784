// Package cluster holds the cluster spec with its defaults and checks, and the
// record that k3yard keeps of each cluster. It does no I/O.
package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
)

const (
	// APIVersion names the only format of the spec.
	APIVersion = "k3yard/v1"
	// DefaultTeam owns a cluster whose spec names no team.
	DefaultTeam = "default"
	// ControlPool is the pool name that control-plane nodes carry.
	ControlPool = "control"
	// Never is the lifetime that sets aside the one that a template would fill in.
	Never = "never"
)

// Spec is the one document that the form, the YAML view and the API produce.
type Spec struct {
	APIVersion string `json:"apiVersion,omitempty" yaml:"apiVersion,omitempty"`
	Name       string `json:"name" yaml:"name"`
	Team       string `json:"team,omitempty" yaml:"team,omitempty"`
	Account    string `json:"account" yaml:"account"`
	// Provider is the account's, which the server fills in. It is left out for Hetzner.
	Provider ProviderName `json:"provider,omitempty" yaml:"provider,omitempty"`
	Template string       `json:"template,omitempty" yaml:"template,omitempty"`
	Protect  *bool        `json:"protect,omitempty" yaml:"protect,omitempty"`
	// ExpiresAfter is the cluster's lifetime, and ExpiryVolumes what then becomes of its volumes.
	ExpiresAfter  string       `json:"expiresAfter,omitempty" yaml:"expiresAfter,omitempty"`
	ExpiryVolumes VolumeChoice `json:"expiryVolumes,omitempty" yaml:"expiryVolumes,omitempty"`
	Kubernetes    Kubernetes   `json:"kubernetes,omitzero" yaml:"kubernetes,omitempty"`
	ControlPlane  ControlPlane `json:"controlPlane,omitzero" yaml:"controlPlane,omitempty"`
	// Pools is nil when left out, which takes the template's; an empty list means none.
	Pools      []Pool     `json:"pools,omitzero" yaml:"pools"`
	Network    Network    `json:"network,omitzero" yaml:"network,omitempty"`
	Ingress    Ingress    `json:"ingress,omitzero" yaml:"ingress,omitempty"`
	Registries Registries `json:"registries,omitzero" yaml:"registries,omitempty"`
	// Preparation is for every node.
	Preparation Preparation `json:"setup,omitzero" yaml:"setup,omitempty"`
	SSHKeys     []string    `json:"sshKeys,omitempty" yaml:"sshKeys,omitempty"`
	// Namespaces are where the team's members may work, besides default.
	Namespaces []string `json:"namespaces,omitempty" yaml:"namespaces,omitempty,flow"`
	Addons     Addons   `json:"addons,omitzero" yaml:"addons,omitempty"`
	// Rancher is the one that the cluster is registered in.
	Rancher Rancher `json:"rancher,omitzero" yaml:"rancher,omitempty"`
	// ManagedFields is nil when left out, which means all three kinds; an empty list means none.
	ManagedFields MetadataKinds `json:"managedFields,omitzero" yaml:"managedFields,omitempty,flow"`
	Drain         Drain         `json:"drain,omitzero" yaml:"drain,omitempty"`
	Repair        Repair        `json:"repair,omitzero" yaml:"repair,omitempty"`
	Upgrades      Upgrades      `json:"upgrades,omitzero" yaml:"upgrades,omitempty"`
	Backups       Backups       `json:"backups,omitzero" yaml:"backups,omitempty"`
}

// Kubernetes chooses what runs on the machines.
type Kubernetes struct {
	Distribution Distribution `json:"distribution,omitempty" yaml:"distribution,omitempty"`
	// Version is a release channel or an exact release.
	Version string `json:"version,omitempty" yaml:"version,omitempty"`
	// Components are for kubeadm.
	Components Components `json:"components,omitzero" yaml:"components,omitempty"`
	// Settings are for every node, and WorkerSettings for every worker.
	Settings       Settings `json:"settings,omitempty" yaml:"settings,omitempty"`
	WorkerSettings Settings `json:"workerSettings,omitempty" yaml:"workerSettings,omitempty"`
}

// Machines is what the control plane and a worker pool have in common.
type Machines struct {
	Count *int `json:"count,omitempty" yaml:"count,omitempty"`
	// Autoscale stands in place of a count, in a pool.
	Autoscale Autoscale `json:"autoscale,omitzero" yaml:"autoscale,omitempty,flow"`
	// Hosts names existing machines, in place of a count.
	Hosts []Host `json:"hosts,omitempty" yaml:"hosts,omitempty"`
	// ServerTypes is in order of preference.
	ServerTypes []string `json:"serverTypes,omitempty" yaml:"serverTypes,omitempty,flow"`
	Locations   []string `json:"locations,omitempty" yaml:"locations,omitempty,flow"`
	// OS is left out for Linux.
	OS    OS     `json:"os,omitempty" yaml:"os,omitempty"`
	Image string `json:"image,omitempty" yaml:"image,omitempty"`
	// DiskGB is the size of the system's disk, where the type does not fix that.
	DiskGB *int `json:"diskGB,omitempty" yaml:"diskGB,omitempty"`
	// PlacementGroup is the name or id of an existing one, in place of those that k3yard makes.
	PlacementGroup string            `json:"placementGroup,omitempty" yaml:"placementGroup,omitempty"`
	Labels         map[string]string `json:"labels,omitempty" yaml:"labels,omitempty"`
	Annotations    map[string]string `json:"annotations,omitempty" yaml:"annotations,omitempty"`
	Taints         []string          `json:"taints,omitempty" yaml:"taints,omitempty"`
	Settings       Settings          `json:"settings,omitempty" yaml:"settings,omitempty"`
	Preparation    Preparation       `json:"setup,omitzero" yaml:"setup,omitempty"`
	// Repair can be false, to leave broken machines to a person.
	Repair *bool `json:"repair,omitempty" yaml:"repair,omitempty"`
}

// ControlPlane describes the k3s servers.
type ControlPlane struct {
	Machines `yaml:",inline"`
	// Dedicated keeps ordinary pods off the servers, where a worker can take them.
	Dedicated *bool `json:"dedicated,omitempty" yaml:"dedicated,omitempty"`
	// External stands in place of all the rest, in a cluster that has only workers.
	External *External `json:"external,omitempty" yaml:"external,omitempty"`
}

// Pool is a set of like workers.
type Pool struct {
	Name     string `json:"name" yaml:"name"`
	Machines `yaml:",inline"`
}

// Network holds the address ranges and who may reach the nodes.
type Network struct {
	// Existing is the name or id of a network to use, in place of one that k3yard makes. Range is then that network's.
	Existing string `json:"existing,omitempty" yaml:"existing,omitempty"`
	// Subnetwork is the one of that network in which the machines stand. Range is then the subnetwork's.
	Subnetwork string  `json:"subnetwork,omitempty" yaml:"subnetwork,omitempty"`
	Range      string  `json:"range,omitempty" yaml:"range,omitempty"`
	Subnets    Subnets `json:"subnets,omitzero" yaml:"subnets,omitempty"`
	// Pods and Services each hold one range, or one of each family with a comma between them.
	Pods     string `json:"pods,omitempty" yaml:"pods,omitempty"`
	Services string `json:"services,omitempty" yaml:"services,omitempty"`
	// Domain ends the DNS names of Services.
	Domain string `json:"domain,omitempty" yaml:"domain,omitempty"`
	// APIAddress is the user's own name or load balancer for the API, with or without a port.
	APIAddress   string         `json:"apiAddress,omitempty" yaml:"apiAddress,omitempty"`
	APIBalancers APIBalancers   `json:"apiBalancers,omitzero" yaml:"apiBalancers,omitempty"`
	NAT          NAT            `json:"nat,omitzero" yaml:"nat,omitempty"`
	CNI          CNI            `json:"cni,omitzero" yaml:"cni,omitempty"`
	Allow        Allow          `json:"allow,omitzero" yaml:"allow,omitempty"`
	Rules        []FirewallRule `json:"rules,omitempty" yaml:"rules,omitempty"`
}

// Allow lists the ranges that the firewall lets in. A nil list takes the default.
type Allow struct {
	SSH []string `json:"ssh,omitzero" yaml:"ssh,omitempty,flow"`
	API []string `json:"api,omitzero" yaml:"api,omitempty,flow"`
	// NodePorts is nobody unless it is set.
	NodePorts []string `json:"nodePorts,omitempty" yaml:"nodePorts,omitempty,flow"`
	// Peers are an external control plane and its other nodes.
	Peers []string `json:"peers,omitempty" yaml:"peers,omitempty,flow"`
}

// Protected reports whether the cluster refuses to be deleted.
func (s *Spec) Protected() bool { return isTrue(s.Protect) }

// Size is the number of machines, or zero where the count and the hosts are left out.
func (m *Machines) Size() int {
	if len(m.Hosts) > 0 || m.Count == nil {
		return len(m.Hosts)
	}
	return *m.Count
}

// defaultDiskGB leaves room for images beside the system.
const defaultDiskGB = 40

// DiskOf is the size of a group's disks. It is zero where the type fixes that.
func (s *Spec) DiskOf(g Group) int {
	if s.Can().LeastDiskGB == 0 {
		return 0
	}
	if g.OnWindows() {
		return *cmp.Or(g.DiskGB, new(windowsDiskGB))
	}
	return *cmp.Or(g.DiskGB, new(defaultDiskGB))
}

// Clone returns a copy that shares nothing with s.
func (s *Spec) Clone() Spec {
	var clone Spec
	encoded, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(encoded, &clone)
	}
	if err != nil {
		panic(fmt.Sprintf("a spec holds only plain values: %v", err))
	}
	return clone
}

func isTrue(b *bool) bool { return b != nil && *b }
