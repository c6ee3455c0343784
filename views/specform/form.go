// Package specform holds the cluster form's text, and turns it into a spec and
// back without losing what was typed, valid or not. Each field is named after
// its path in the spec, which is also where a cluster.Problem points.
package specform

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// maxRows bounds the pools, the other entries and each list of choices that the form draws. It is
// above what a valid spec can have.
const maxRows = 64

// Form is the text of every field.
type Form struct {
	APIVersion, Name, Team, Account, Template string
	Distribution, Version                     string
	ExpiresAfter, ExpiryVolumes               string
	Protect, Dedicated                        bool

	// Provider is the account's. On existing hosts, ParkedCloud names the cloud whose fields the form still has, if any.
	Provider, ParkedCloud cluster.ProviderName

	Control  Group
	External External
	Pools    []Group

	Range, Pods, Services string
	Domain, APIAddress    string
	// AllowSSH, AllowAPI, SSHKeys and Namespaces hold an item a line.
	AllowSSH, AllowAPI, SSHKeys, Namespaces string
	// AllowNodePorts holds a range a line, and Rules a rule.
	AllowNodePorts, Rules       string
	ExistingNetwork, Subnetwork string
	Topology                    Topology

	// Embedded is k3s's own mirror.
	Embedded    bool
	Mirrors     []Mirror
	Preparation Preparation

	// Addons has the catalogue's, and none of the user's own.
	Addons    cluster.Addons
	Charts    []Chart
	Manifests []Manifest
	Rancher   cluster.Rancher

	// Settings and WorkerSettings hold a value a line.
	Settings, WorkerSettings string
	Upkeep                   Upkeep
}

// Group is the control plane or a pool.
type Group struct {
	Name, Count, Image, PlacementGroup string
	DiskGB                             string
	Search                             TypeSearch
	// OS is empty for Linux.
	OS string
	// ServerTypes and Locations are empty while they are left to the catalogue.
	ServerTypes, Locations []string
	// Labels, Annotations, Taints and Settings hold an item a line.
	Labels, Annotations, Taints, Settings string
	Repair                                bool
	// Picking says that Hosts count, and not Count.
	Picking bool
	Hosts   []Host
	// Scaling says that Least and Most count, and not Count.
	Scaling     bool
	Least, Most string
	Preparation Preparation
}

// ControlPath is the control plane's path in the spec.
const ControlPath = "controlPlane"

// PoolPath is a pool's path in the spec.
func PoolPath(index int) string { return fmt.Sprintf("pools[%d]", index) }

// Read takes the form from a request. A newly picked preset is applied.
func Read(values url.Values) Form {
	on := func(name string) bool { return values.Get(name) != "" }
	f := Form{
		APIVersion: values.Get("apiVersion"), Name: values.Get("name"), Team: values.Get("team"),
		Account: values.Get("account"), Template: values.Get("template"), Protect: on("protect"),
		Distribution: values.Get("kubernetes.distribution"), Version: values.Get("kubernetes.version"),
		Provider: cluster.ProviderName(values.Get("provider")), ParkedCloud: cluster.ProviderName(values.Get("parked-cloud")),
		Domain: values.Get("network.domain"), APIAddress: values.Get("network.apiAddress"),
		Control: readGroup(values, ControlPath), Dedicated: on("controlPlane.dedicated"),
		Range: values.Get("network.range"), Pods: values.Get("network.pods"), Services: values.Get("network.services"),
		AllowSSH: values.Get("network.allow.ssh"), AllowAPI: values.Get("network.allow.api"), SSHKeys: values.Get("sshKeys"),
		AllowNodePorts: values.Get("network.allow.nodePorts"), Rules: values.Get("network.rules"), ExistingNetwork: values.Get("network.existing"),
		Subnetwork:   values.Get("network.subnetwork"),
		ExpiresAfter: values.Get("expiresAfter"), ExpiryVolumes: values.Get("expiryVolumes"), Namespaces: values.Get("namespaces"),
		Settings: values.Get("kubernetes.settings"), WorkerSettings: values.Get("kubernetes.workerSettings"), Upkeep: readUpkeep(values),
		Topology: readTopology(values), Embedded: on("registries.embedded"), Mirrors: readMirrors(values), Preparation: readPreparation(values, "setup"),
	}
	f.readAddons(values)
	f.readRancher(values)
	for i := 0; values.Has(PoolPath(i) + ".name"); i++ {
		f.Pools = append(f.Pools, readGroup(values, PoolPath(i)))
	}
	if preset := values.Get("preset"); preset != f.Template {
		f.applyPreset(preset)
	}
	f.readExternal(values)
	return f
}

func readGroup(values url.Values, path string) Group {
	return Group{
		Name: values.Get(path + ".name"), Count: values.Get(path + ".count"), Image: values.Get(path + ".image"),
		DiskGB: values.Get(path + ".diskGB"), Search: readSearch(values, path),
		ServerTypes: values[path+".serverTypes"], Locations: values[path+".locations"], PlacementGroup: values.Get(path + ".placementGroup"),
		Labels: values.Get(path + ".labels"), Annotations: values.Get(path + ".annotations"), Taints: values.Get(path + ".taints"),
		Settings: values.Get(path + ".settings"), Repair: values.Get(path+".repair") != "", OS: values.Get(path + ".os"),
		Picking: values.Get(path+".picking") != "", Hosts: readHosts(values, path), Preparation: readPreparation(values, path+".setup"),
		Scaling: values.Get(path+".scaling") != "", Least: values.Get(path + ".autoscale.min"), Most: values.Get(path + ".autoscale.max"),
	}
}

// FromSpec fills the form from a spec and its defaults.
func FromSpec(given *cluster.Spec) Form {
	spec := given.WithDefaults()
	f := Form{
		APIVersion: spec.APIVersion, Name: spec.Name, Team: spec.Team, Account: spec.Account,
		Domain: spec.Network.Domain, APIAddress: spec.Network.APIAddress,
		Provider: spec.Provider, Template: spec.Template, Protect: spec.Protected(),
		Distribution: string(spec.Kubernetes.Distribution), Version: spec.Kubernetes.Version,
		Control: groupOf("", &spec.ControlPlane.Machines), Dedicated: spec.External() || *spec.ControlPlane.Dedicated, External: externalOf(&spec),
		Range: spec.Network.Range, Pods: spec.Network.Pods, Services: spec.Network.Services,
		AllowSSH: writeItems(spec.Network.Allow.SSH), AllowAPI: writeItems(spec.Network.Allow.API), SSHKeys: writeItems(spec.SSHKeys),
		AllowNodePorts: writeItems(spec.Network.Allow.NodePorts), Rules: writeRules(spec.Network.Rules), ExistingNetwork: spec.Network.Existing,
		Subnetwork:   spec.Network.Subnetwork,
		ExpiresAfter: spec.ExpiresAfter, ExpiryVolumes: string(spec.ExpiryVolumes), Namespaces: writeItems(spec.Namespaces),
		Settings: writeSettings(spec.Kubernetes.Settings), WorkerSettings: writeSettings(spec.Kubernetes.WorkerSettings),
		Upkeep: upkeepOf(&spec), Topology: topologyOf(&spec), Preparation: preparationOf(spec.Preparation),
		Embedded: spec.Registries.Shared(), Mirrors: converted(spec.Registries.Mirrors, mirrorOf),
	}
	f.takeAddons(spec.Addons)
	f.Rancher = spec.Rancher
	for _, pool := range spec.Pools {
		f.Pools = append(f.Pools, groupOf(pool.Name, &pool.Machines))
	}
	return f
}

func groupOf(name string, m *cluster.Machines) Group {
	g := Group{
		Name: name, Preparation: preparationOf(m.Preparation), Image: m.Image, ServerTypes: m.ServerTypes, Locations: m.Locations, PlacementGroup: m.PlacementGroup,
		Labels: writePairs(m.Labels), Annotations: writePairs(m.Annotations), Taints: writeItems(m.Taints),
		Settings: writeSettings(m.Settings), Repair: m.Repaired(), Picking: len(m.Hosts) > 0, Hosts: hostsOf(m.Hosts), OS: string(m.OS),
	}
	g.DiskGB = written(m.DiskGB)
	g.SizeLike(m)
	return g
}

// Drawable reports whether the form is small enough to be shown.
func (f *Form) Drawable() bool {
	tooLong := func(g Group) bool {
		return max(len(g.ServerTypes), len(g.Locations), g.Preparation.rows()) > maxRows || len(g.Hosts) > maxHosts
	}
	rows := max(len(f.Pools), len(f.Upkeep.ManagedFields), len(f.Upkeep.Window.Days), len(f.Mirrors), len(f.Charts), len(f.Manifests), f.Preparation.rows())
	return rows <= maxRows && !slices.ContainsFunc(append([]Group{f.Control, f.Topology.Balancers, f.Topology.NAT, f.Topology.Ingress}, f.Pools...), tooLong)
}

// Document is the spec that the form describes, with the text that no spec can hold as its problems.
func (f *Form) Document() cluster.Document {
	var problems cluster.Problems
	spec := cluster.Spec{
		APIVersion: f.APIVersion, Name: f.Name, Team: f.Team, Account: f.Account, Provider: f.Provider, Template: f.Template, Protect: new(f.Protect),
		ExpiresAfter: f.ExpiresAfter, ExpiryVolumes: cluster.VolumeChoice(f.ExpiryVolumes), Namespaces: Items(f.Namespaces),
		Kubernetes: cluster.Kubernetes{
			Distribution: cluster.Distribution(f.Distribution), Version: f.Version, Settings: readSettings(f.Settings), WorkerSettings: readSettings(f.WorkerSettings),
		},
		ControlPlane: cluster.ControlPlane{Machines: f.Control.machines(ControlPath, f.Can(), &problems), Dedicated: new(f.Dedicated)},
		Pools:        []cluster.Pool{},
		Network: cluster.Network{
			Range: f.Range, Pods: f.Pods, Services: f.Services, Domain: f.Domain, APIAddress: f.APIAddress,
			// An emptied list must not fall back to the default, which lets everyone in.
			Allow: cluster.Allow{SSH: append([]string{}, Items(f.AllowSSH)...), API: append([]string{}, Items(f.AllowAPI)...), NodePorts: Items(f.AllowNodePorts)},
			Rules: readRules(f.Rules), Existing: f.ExistingNetwork, Subnetwork: f.Subnetwork,
		},
		Registries: cluster.Registries{Embedded: ticked(f.Embedded), Mirrors: converted(f.Mirrors, Mirror.mirror)},
		SSHKeys:    Items(f.SSHKeys), Preparation: f.Preparation.Read(), Addons: f.addons(), Rancher: f.Rancher,
	}
	for i, pool := range f.Pools {
		spec.Pools = append(spec.Pools, cluster.Pool{Name: pool.Name, Machines: pool.machines(PoolPath(i), f.Can(), &problems)})
	}
	f.Upkeep.writeTo(&spec, &problems)
	f.Topology.writeTo(&spec, &problems)
	f.External.writeTo(&spec, &problems)
	dropUnfit(&spec)
	if spec.NamesStoredTemplate() {
		spec = spec.Explicit() // What was emptied must not come back from the template.
	}
	return cluster.Document{Spec: spec, Problems: problems}
}

func (g *Group) machines(path string, can cluster.Capabilities, problems *cluster.Problems) cluster.Machines {
	m := cluster.Machines{
		ServerTypes: slices.Clone(g.ServerTypes), Locations: slices.Clone(g.Locations), Image: g.Image, OS: cluster.OS(g.OS), Taints: Items(g.Taints),
		Labels:      readMap(g.Labels, path+".labels", problems),
		Annotations: readMap(g.Annotations, path+".annotations", problems),
		Settings:    readSettings(g.Settings), Repair: new(g.Repair), PlacementGroup: g.PlacementGroup, Preparation: g.Preparation.Read(),
	}
	if can.LeastDiskGB > 0 {
		m.DiskGB = readCount(g.DiskGB, path+".diskGB", problems)
	}
	switch {
	case g.Picking && can.Inventory:
		g.nameHosts(&m, path, problems)
	case g.Scales(can) && path != ControlPath:
		m.Autoscale = g.autoscale(path, problems)
	default:
		m.Count = readCount(g.Count, path+".count", problems)
	}
	return m
}

// readCount is nil for a text that is empty or no number.
func readCount(text, path string, problems *cluster.Problems) *int {
	text = strings.TrimSpace(text)
	switch count, err := strconv.ParseInt(text, 10, 32); {
	case err == nil:
		return new(int(count))
	case text != "":
		problems.Addf(path, "Expected a whole number, not %s.", cluster.Quote(text))
	}
	return nil
}

// written is empty for a value that is left out.
func written[T int | bool](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}
