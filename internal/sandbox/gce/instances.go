package gce

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// The statuses of an instance.
const (
	staging    = "STAGING"
	running    = "RUNNING"
	stopping   = "STOPPING"
	terminated = "TERMINATED"
	suspended  = "SUSPENDED"
)

type instance struct {
	meta
	Zone               string            `json:"zone,omitempty"`
	Status             string            `json:"status,omitempty"`
	MachineType        string            `json:"machineType"`
	Labels             map[string]string `json:"labels,omitempty"`
	Tags               tags              `json:"tags"`
	Disks              []disk            `json:"disks"`
	NetworkInterfaces  []nic             `json:"networkInterfaces"`
	Metadata           metadata          `json:"metadata"`
	CanIPForward       bool              `json:"canIpForward"`
	DeletionProtection bool              `json:"deletionProtection"`
}

type tags struct {
	Items       []string `json:"items,omitempty"`
	Fingerprint string   `json:"fingerprint,omitempty"`
}

func tagsOf(items []string) tags {
	sum := sha256.Sum256(fmt.Append(nil, items))
	return tags{items, base64.StdEncoding.EncodeToString(sum[:8])}
}

type disk struct {
	Boot       bool  `json:"boot"`
	AutoDelete bool  `json:"autoDelete"`
	SizeGB     int64 `json:"diskSizeGb,omitempty,string"`
	// Wanted is in an order only.
	Wanted *diskOrder `json:"initializeParams,omitempty"`
}

type diskOrder struct {
	Image  string            `json:"sourceImage"`
	SizeGB int64             `json:"diskSizeGb,omitempty,string"`
	Type   string            `json:"diskType,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

type nic struct {
	Name          string         `json:"name,omitempty"`
	Network       string         `json:"network"`
	Subnetwork    string         `json:"subnetwork"`
	IP            netip.Addr     `json:"networkIP,omitzero"`
	AccessConfigs []accessConfig `json:"accessConfigs,omitempty"`
}

type accessConfig struct {
	Type string     `json:"type"`
	Name string     `json:"name,omitempty"`
	IP   netip.Addr `json:"natIP,omitzero"`
}

// machine is an instance with what the API does not show of it.
type machine struct {
	instance
	Hardware standin.Machine
}

func (m *machine) nic() *nic { return &m.NetworkInterfaces[0] }

func (m *machine) tagged(anyOf []string) bool {
	return slices.ContainsFunc(m.Tags.Items, func(tag string) bool { return slices.Contains(anyOf, tag) })
}

// Machines implements standin.Model.
func (s *state) Machines() []standin.Machine {
	var all []standin.Machine
	for _, p := range s.Projects {
		for _, m := range p.Instances {
			all = append(all, m.Hardware)
		}
	}
	return all
}

func (s *state) machine(id int64) (*project, *machine) {
	for _, p := range s.Projects {
		for _, m := range p.Instances {
			if m.Hardware.ID == id {
				return p, m
			}
		}
	}
	return nil, nil
}

func (r *request) listInstances() (reply, *refusal) {
	var scopes []string
	for _, zone := range zoneNames() {
		scopes = append(scopes, "zones/"+zone)
	}
	var rows []*instance
	for _, m := range r.p.Instances {
		rows = append(rows, &m.instance)
	}
	return aggregate(r, "instances", scopes, rows)
}

func (r *request) getInstance() (reply, *refusal) {
	m, refused := lookUp(r.p.Instances, r.link())
	if refused != nil {
		return nil, refused
	}
	return respond(m.instance)
}

func (r *request) deleteInstance() (*operation, *refusal) {
	m, refused := idle(r, r.p.Instances, r.link())
	if refused != nil {
		return nil, refused
	}
	if m.DeletionProtection {
		return nil, refuse(http.StatusBadRequest, "invalidResourceUsage", "Invalid resource usage: 'Resource cannot be deleted if it's protected against deletion.'.")
	}
	m.Status = stopping
	return &r.begin(verbDelete, &m.meta, r.delays.instance).operation, nil
}

func (r *request) switchInstance(verb string) (*operation, *refusal) {
	m, refused := idle(r, r.p.Instances, r.link())
	if refused != nil {
		return nil, refused
	}
	from := map[string][]string{
		verbStart: {terminated, running}, verbStop: {running, suspended, terminated}, verbReset: {running}, verbSuspend: {running}, verbResume: {suspended},
	}
	if !slices.Contains(from[verb], m.Status) {
		return nil, notReady(m.SelfLink)
	}
	op := r.begin(verb, &m.meta, r.delays.other)
	if verb == verbStop || verb == verbSuspend {
		m.Status = stopping
	} else if m.Status != running {
		m.Status = staging
		r.checkStock(op, m)
	}
	return &op.operation, nil
}

func (r *request) checkStock(op *pending, m *machine) {
	if r.Project(r.p.Name).Faults().IsSoldOut(path.Base(m.MachineType), path.Base(m.Zone)) {
		op.doom(http.StatusServiceUnavailable, "ZONE_RESOURCE_POOL_EXHAUSTED",
			"The zone '%s' does not have enough resources available to fulfill the request.", shown(m.Zone))
	}
}

func (r *request) setTags() (*operation, *refusal) {
	m, missing := idle(r, r.p.Instances, r.link())
	wanted, refused := decode[tags](r)
	if refused := cmp.Or(missing, refused); refused != nil {
		return nil, refused
	}
	if wanted.Fingerprint != m.Tags.Fingerprint {
		return nil, refuse(http.StatusPreconditionFailed, "conditionNotMet", "Supplied fingerprint does not match current tags fingerprint.")
	}
	if refused := checkTags("resource.items", wanted.Items); refused != nil {
		return nil, refused
	}
	m.Tags = tagsOf(wanted.Items)
	return &r.begin("setTags", &m.meta, r.delays.other).operation, nil
}

func (r *request) setDeletionProtection() (*operation, *refusal) {
	m, refused := idle(r, r.p.Instances, r.link())
	if refused != nil {
		return nil, refused
	}
	m.DeletionProtection = r.query("deletionProtection") != "false"
	return &r.begin("setDeletionProtection", &m.meta, r.delays.other).operation, nil
}

func (c *Cloud) completeInstance(p *project, m *machine, op *pending) {
	starts := op.Type == verbInsert || op.Type == verbStart || op.Type == verbResume
	if starts && op.Fate == nil && m.Status != running {
		c.powerOn(m, op)
	}
	switch {
	case op.Type == verbInsert && op.Fate != nil:
		delete(p.Instances, m.SelfLink)
	case op.Type == verbDelete:
		delete(p.Instances, m.SelfLink)
		if !m.Disks[0].AutoDelete {
			p.LeftDisks = append(p.LeftDisks, standin.Resource{Kind: "disks", Name: m.Name})
		}
	case op.Type == verbStop, op.Type == verbStart && op.Fate != nil:
		m.powerOff(terminated)
	case op.Type == verbSuspend, op.Type == verbResume && op.Fate != nil:
		m.powerOff(suspended)
	case op.Type == verbReset:
		m.Hardware.Resets++
	}
}

// powerOn never gives an instance the public address that it had before, since nothing promises that.
func (c *Cloud) powerOn(m *machine, op *pending) {
	if len(m.nic().AccessConfigs) > 0 {
		all := c.state.Machines()
		address, found := c.Site.FreePublic(func(addr netip.Addr) bool {
			return slices.ContainsFunc(all, func(other standin.Machine) bool { return other.PublicIP == addr })
		})
		if !found {
			op.doom(http.StatusForbidden, "QUOTA_EXCEEDED", "Quota 'IN_USE_ADDRESSES' exceeded.")
			return
		}
		m.nic().AccessConfigs[0].IP, m.Hardware.PublicIP = address, address
	}
	m.Status, m.Hardware.On = running, true
}

func (m *machine) powerOff(status string) {
	m.Status, m.Hardware.On = status, false
	for i := range m.nic().AccessConfigs {
		m.nic().AccessConfigs[i].IP = netip.Addr{}
	}
}
