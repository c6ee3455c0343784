package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/template"
	"github.com/k3yard/k3yard/views/specform"
)

// The values of the editor's "do" field, besides those of a specform.Edit.
const (
	DoCheck    = "check"
	DoSave     = "save"
	DoAsk      = "ask"
	DoMerge    = "merge"
	DoShowYAML = "show-yaml"
	DoShowForm = "show-form"
)

// Editor is the state of the page that creates or edits a cluster.
type Editor struct {
	// Existing names the cluster that is edited, at Generation. It is empty for a new one.
	Existing   string
	Generation int64
	ClusterID  string
	// Checked is set once the person has asked for a verdict; until then, no summary is shown.
	Checked bool
	InYAML  bool
	// Stuck says that the form was asked for, and cannot hold the YAML.
	Stuck bool
	// YAML is the YAML view's text. The form carries it along, to keep its comments.
	YAML string
	Form specform.Form
	// Fresh is the path of a pool or another entry that was just added.
	Fresh string
	// Notice says where the spec has come from, if the person did not type it.
	Notice  string
	Import  Import
	Consent Consent
	// Overtaken is nil while Generation is the present one.
	Overtaken *Overtaken

	// Teams are those that the person can build for. Accounts, Storages and Templates are the chosen one's.
	Teams        []string
	Accounts     []Account
	Storages     []string
	Templates    []*template.Template
	Catalogue    *cluster.Catalogue
	Channels     []cluster.Channel
	PresetPrices map[string]cluster.Bill
	Quote        Quote
	// Secrets are the team's, if the person is among the owners, who keep them.
	Secrets     []cluster.SecretName
	OwnsSecrets bool
	// Unsealed says why values that were pasted could not be kept as secrets.
	Unsealed cluster.Problems
}

// Quote is what saving the spec would do and cost.
type Quote struct {
	// Spec has every default filled in.
	Spec       cluster.Spec
	Problems   cluster.Problems
	Version    cluster.Version
	Priced     bool
	Bill       cluster.Bill
	MonthlyMax decimal.Decimal
	MaxUnknown bool
	Warnings   []string
	// Hosts are the nodes that saving would install on existing hosts.
	Hosts     []Change
	Effect    Effect
	Rules     template.Rules
	Allowance Allowance
}

func (e *Editor) url() string {
	return either(e.Existing == "", "/clusters/new", ClusterURL(e.Existing, "edit"))
}

func (e *Editor) title() string { return either(e.Existing == "", "New cluster", "Edit "+e.Existing) }

// problems leaves out a name that nobody has had the chance to type.
func (e *Editor) problems() cluster.Problems {
	return slices.DeleteFunc(slices.Clone(e.Quote.Problems), func(p cluster.Problem) bool {
		return !e.Checked && p.Location == "name" && e.Quote.Spec.Name == ""
	})
}

func (e *Editor) problemsIn(paths ...string) int { return len(messagesAt(e.problems(), paths...)) }

func (e *Editor) simulated() bool {
	return slices.ContainsFunc(e.Accounts, func(a Account) bool { return a.Simulated && a.Name == e.Quote.Spec.Account })
}

func (e *Editor) field(name, label, value, hint string) field {
	return field{name: name, label: label, value: value, hint: e.ruledHint(name, hint), problems: messagesAt(e.problems(), name)}
}

// specFields are the form's fields outside the groups and the add-ons.
type specFields struct {
	template, name, account, version, dedicated    field
	nodeRange, pods, services, ssh, api, sshKeys   field
	protect, team, distribution, apiVersion        field
	lifetime, expiryVolumes, namespaces            field
	domain, apiAddress, nodePorts, rules, existing field
	subnetwork                                     field
	preparation                                    preparationFields
}

func (e *Editor) fields() specFields {
	f := &e.Form
	rangeHint := either(f.Can().IPv6, "One range, or one of each family with a comma.", "")
	fields := specFields{
		template:      e.field("template", "Start from", f.Template, either(f.External.On, "Only its workers are built.", "")),
		name:          e.field("name", "Name", f.Name, either(e.Existing == "", "Such as shop-staging.", "A name cannot be changed.")),
		account:       e.field("account", "Cloud account", f.Account, ""),
		version:       e.field("kubernetes.version", "Kubernetes version", f.Version, "A channel, or an exact "+e.distribution().Title()+" release."),
		dedicated:     e.field("controlPlane.dedicated", "Keep ordinary pods off the servers", "", "Takes effect while some worker without a taint can run them."),
		existing:      e.field("network.existing", "Existing network", f.ExistingNetwork, either(f.Can().Subnetworks, "Its name.", "Its name or id.")+" Left empty, k3yard makes one."),
		subnetwork:    e.field("network.subnetwork", "Existing subnetwork", f.Subnetwork, "One of that network, in the nodes' region. Its range is the node range."),
		nodeRange:     e.field("network.range", "Node range", f.Range, ""),
		pods:          e.field("network.pods", "Pod range", f.Pods, rangeHint),
		services:      e.field("network.services", "Service range", f.Services, rangeHint),
		domain:        e.field("network.domain", "Cluster domain", f.Domain, "It ends the names of Services, and cannot be changed later."),
		apiAddress:    e.field("network.apiAddress", "API address", f.APIAddress, "Your own name or load balancer. Without a port, it takes the API's. You point it at the servers."),
		ssh:           e.field("network.allow.ssh", "Allow SSH from", f.AllowSSH, "A range a line. k3yard's own address must be among them."),
		api:           e.field("network.allow.api", "Allow the Kubernetes API from", f.AllowAPI, "A range a line. Personal kubeconfigs go through k3yard, and work either way."),
		nodePorts:     e.field("network.allow.nodePorts", "Allow node ports from", f.AllowNodePorts, "A range a line. Left empty, they are closed."+either(f.Can().Balancer, " Load balancers reach them either way.", "")),
		rules:         e.field("network.rules", "Further firewall rules", f.Rules, "A rule a line, such as: tcp 443 from 0.0.0.0/0 ::/0 # web"),
		sshKeys:       e.field("sshKeys", "Public SSH keys", f.SSHKeys, "A key a line. Each may sign in as "+f.Can().User+either(f.Can().User == cluster.RootUser, "", ", with sudo,")+" on every node."),
		protect:       e.field("protect", "Protect from deletion", "", "Nobody can delete the cluster until this is switched off."),
		team:          e.field("team", "Team", f.Team, ""),
		distribution:  e.field("kubernetes.distribution", "Distribution", f.Distribution, "It cannot be changed later."),
		apiVersion:    e.field("apiVersion", "Spec format", f.APIVersion, ""),
		lifetime:      e.field("expiresAfter", "Expires after", f.ExpiresAfter, "Such as 8h or 7d. The cluster is then deleted."),
		expiryVolumes: e.field("expiryVolumes", "Volumes at expiry", f.ExpiryVolumes, keptVolumesHint(f.Can())),
		namespaces:    e.field("namespaces", "Members' namespaces", f.Namespaces, "A name a line. The team's members may work in these, and in default."),
		preparation:   e.preparationFields("setup", f.Preparation),
	}
	fields.lifetime.placeholder = cmp.Or(e.Quote.Spec.ExpiresAfter, "Never")
	fields.domain.placeholder, fields.apiAddress.placeholder = "cluster.local", "None of your own"
	fields.version.placeholder = "Recommended"
	if e.Quote.Version != "" {
		fields.version.hint = e.ruledHint(fields.version.name, "Runs "+e.Quote.Version.Titled()+".")
	}
	if f.External.On {
		fields.version.placeholder, fields.version.hint = "Such as v1.36"+either(f.Kubeadm(), ".5", ""), e.ruledHint(fields.version.name, e.externalVersionHint())
	}
	fields.sshKeys.placeholder = "ssh-ed25519 AAAA… name"
	fields.sshKeys.problems = e.keyProblems()
	return fields
}

func keptVolumesHint(can cluster.Capabilities) string {
	if can.Inventory {
		return "Kept local volumes stay on their hosts."
	}
	return either(can.Controllers, "Kept volumes go on billing.", "Local volumes go with their machines either way.")
}

// keyProblems numbers the keys, since a message never quotes one.
func (e *Editor) keyProblems() []string {
	var messages []string
	for _, problem := range e.Quote.Problems {
		var index int
		if _, err := fmt.Sscanf(problem.Location, "sshKeys[%d]", &index); err == nil {
			messages = append(messages, fmt.Sprintf("Key %d: %s", index+1, problem.Message))
		} else if within(problem.Location, "sshKeys") {
			messages = append(messages, problem.Message)
		}
	}
	return messages
}

// messagesBeside are those of the problems at a path that lie in none of the fields.
func (e *Editor) messagesBeside(path string, fields ...field) []string {
	return messagesAt(slices.DeleteFunc(e.problems(), func(p cluster.Problem) bool {
		return slices.ContainsFunc(fields, func(f field) bool { return within(p.Location, f.name) })
	}), path)
}

// prefixed tells the fields of one pool or entry from those of another.
func prefixed(title string, fields ...field) []field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].label = title + ", " + strings.ToLower(fields[i].label)
	}
	return fields
}

func (e *Editor) findings() []finding {
	if !e.Checked {
		return nil
	}
	f := e.fields()
	all := []field{f.template, f.name, f.team, f.account, f.version, f.lifetime, f.expiryVolumes, f.dedicated}
	all = append(all, e.externalFields().all()...)
	for _, group := range e.groups() {
		all = append(all, prefixed(group.title, group.fields()...)...)
	}
	topology := e.topologyFields()
	all = append(all, f.existing, f.subnetwork, f.nodeRange, f.pods, f.services, f.domain, f.apiAddress, f.ssh, f.api, f.nodePorts, f.rules)
	all = append(append(all, topology.ofNetwork()...), topology.controller, topology.ingress.locations, f.sshKeys, f.namespaces)
	all = append(append(all, e.everyAddonField()...), e.embeddedField())
	all = append(all, e.registrationFields().all()...)
	for _, mirror := range e.mirrorFields() {
		all = append(all, mirror.summarised()...)
	}
	all = append(all, f.preparation.all()...)
	all = append(all, e.upkeepFields().all()...)
	return findings(append(e.problems(), e.Unsealed...), append(all, f.protect, f.distribution, f.apiVersion)...)
}

func (e *Editor) yamlField() field {
	return textField("Spec", e.YAML, "Only name and account are required. What is left out takes its default.", e.problems())
}

// textField is a whole YAML document, whose problems each name their line.
func textField(label, text, hint string, problems cluster.Problems) field {
	f := field{name: "yaml", label: label, value: text, hint: hint}
	for _, problem := range problems {
		f.problems = append(f.problems, problem.String())
	}
	return f
}

// lineCount is how many lines of a text get a number beside them.
func lineCount(text string) int { return min(strings.Count(text, "\n")+1, 2000) }

func wrongOnLine(problems cluster.Problems, line int) bool {
	return slices.ContainsFunc(problems, func(p cluster.Problem) bool { return p.Line == line })
}

func (e *Editor) teamOptions() []option {
	var options []option
	for _, name := range e.Teams {
		options = append(options, option{name, name})
	}
	return options
}

func (e *Editor) volumeOptions() []option {
	return []option{{"", "Default" + either(e.Form.ExpiryVolumes == "" && e.Quote.Spec.ExpiryVolumes != "", " ("+string(e.Quote.Spec.ExpiryVolumes)+")", "")}, {"keep", "Keep them"}, {"delete", "Delete them"}}
}

func (e *Editor) namespaceSummary() string {
	return strings.Join(append([]string{"default"}, specform.Items(e.Form.Namespaces)...), ", ")
}

func (e *Editor) accountOptions() []option {
	var options []option
	for _, a := range e.Accounts {
		options = append(options, option{a.Name, a.Name + either(a.Simulated, " (simulated)", "")})
	}
	return options
}

func (e *Editor) keySummary() string {
	count := len(specform.Items(e.Form.SSHKeys))
	return either(count == 0, "None of your own", cluster.Count(count, "key"))
}

func (e *Editor) generation() string { return strconv.FormatInt(e.Generation, 10) }
