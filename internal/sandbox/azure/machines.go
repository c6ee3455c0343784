package azure

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const networkMTU = 1500

// The power states. A machine for which there was no room has none.
const (
	starting    = "starting"
	running     = "running"
	stopped     = "stopped"
	deallocated = "deallocated"
)

type machine struct {
	ID int64
	// Ordered is what it was made from, less what Azure never shows again.
	Ordered  machineProperties
	UserData string
	Keys     []string
	// Interface and Disk are keys.
	Interface, Disk string
	Power           string
	Resets          int
	// Doom is why its allocation is going to fail, or has.
	Doom *problem
	// Commands go by their names in lower case.
	Commands map[string]*runCommand
}

type instanceView struct {
	Statuses []status `json:"statuses"`
}

type status struct {
	Code string `json:"code"`
}

func machineKind() kind {
	return kind{
		name: machineType, version: machinesVersion, validName: namePattern(64), put: putMachine, show: showMachine, showListed: showListedMachine,
		more: []call{
			{http.MethodPatch, nil, patchMachine},
			{http.MethodPost, []string{"start"}, powerCall(startUp)},
			{http.MethodPost, []string{"restart"}, powerCall(restart)},
			{http.MethodPost, []string{"powerOff"}, powerCall(stop)},
			{http.MethodPost, []string{"deallocate"}, powerCall(deallocate)},
			{http.MethodGet, []string{"runCommands", "*"}, showRunCommand},
			{http.MethodPut, []string{"runCommands", "*"}, putRunCommand},
		},
	}
}

func showMachine(q *request, r *resource) json.RawMessage {
	properties := r.Machine.Ordered
	if r.Machine.Power == deallocated {
		// Its disk can now be changed apart from it, so it no longer says what that is like.
		properties.Storage.Disk.SizeGB = 0
	}
	if properties.State = r.State; q.url.Query().Get("$expand") == "instanceView" {
		properties.View = viewOf(r)
	}
	return encode(documentOf(r, properties))
}

// showListedMachine gives either a machine's tags and profiles or its power, never both.
func showListedMachine(q *request, r *resource) json.RawMessage {
	if q.url.Query().Get("statusOnly") != "true" {
		return showMachine(q, r)
	}
	shown := documentOf(r, struct {
		View *instanceView `json:"instanceView"`
	}{viewOf(r)})
	shown.Tags, shown.Zones = nil, nil
	return encode(shown)
}

func viewOf(r *resource) *instanceView {
	view := &instanceView{[]status{{"ProvisioningState/" + strings.ToLower(r.State)}}}
	if r.State == failed && r.Machine.Doom != nil {
		view.Statuses[0].Code += "/" + r.Machine.Doom.Code
	}
	if r.Machine.Power != "" {
		view.Statuses = append(view.Statuses, status{"PowerState/" + r.Machine.Power})
	}
	return view
}

// patchMachine replaces all of the tags.
func patchMachine(q *request, r *resource, _ []string) reply {
	var body struct {
		Tags tags `json:"tags"`
	}
	bad := decode(q, &body)
	if bad = cmp.Or(bad, checkTags(body.Tags), r.refuseChange()); bad != nil {
		return bad.reply()
	}
	r.Tags, r.State = body.Tags, updating
	op := q.begin(update, r)
	return q.accepted(respond(http.StatusOK, showMachine(q, r)), op, r)
}

// refuseChange lets a change to a machine queue behind an update, but not behind its making or deleting.
func (r *resource) refuseChange() *problem {
	if r.State == creating || r.State == deleting || r.State == failed && r.Machine.Doom != nil {
		return occupied(r)
	}
	return nil
}

func powerCall(what action) func(*request, *resource, []string) reply {
	return func(q *request, r *resource, _ []string) reply {
		if bad := r.refuseChange(); bad != nil {
			return bad.reply()
		}
		if what == restart && r.Machine.Power != running {
			return fail(http.StatusConflict, "OperationNotAllowed", "The virtual machine %s cannot be restarted, since it is not running.", r.Name).reply()
		}
		if r.State = updating; what == startUp && r.Machine.Power != running {
			r.Machine.Power = starting
		}
		return q.accepted(empty(http.StatusAccepted), q.begin(what, r), r)
	}
}

func setPower(power string, resets int) func(*Cloud, *subscription, *resource) *problem {
	return func(_ *Cloud, _ *subscription, r *resource) *problem {
		r.Machine.Power, r.Machine.Resets = power, r.Machine.Resets+resets
		return nil
	}
}

// removeParts deletes what its deleteOption says goes with a machine. An interface that is reserved stays.
func (sub *subscription) removeParts(m *machine) {
	if m.Ordered.Storage.Disk.DeleteOption == deleteAlong {
		delete(sub.Resources, m.Disk)
	}
	attached := sub.Resources[m.Interface].Interface
	if m.Ordered.Network.Interfaces[0].Properties.DeleteOption != deleteAlong || attached.reserved() {
		return
	}
	if delete(sub.Resources, m.Interface); attached.AddressOnDeletion == deleteAlong {
		delete(sub.Resources, attached.Address)
	}
}

// Machines implements standin.Model.
func (s *state) Machines() []standin.Machine {
	var all []standin.Machine
	for _, sub := range s.Subscriptions {
		for _, r := range sub.Resources {
			if r.Machine != nil && r.Machine.Power != "" {
				all = append(all, sub.hardware(r))
			}
		}
	}
	return all
}

func (sub *subscription) hardware(r *resource) standin.Machine {
	m := r.Machine
	attached := sub.Resources[m.Interface].Interface
	joined, _ := sub.Resources[attached.Network].Network.subnet(attached.Subnet)
	ordered, _ := findSize(m.Ordered.Hardware.Size)
	system, _ := findImage(m.Ordered.Storage.Image)
	hardware := standin.Machine{
		ID: m.ID, Name: m.Ordered.OS.ComputerName, Arch: ordered.arch, Cores: ordered.cores, MemoryGiB: int(math.Ceil(ordered.memoryGB)),
		Image: system.name, Location: r.location(), UserData: m.UserData, User: m.Ordered.OS.User, SSHKeys: m.Keys,
		Network: attached.Network, Subnet: joined.Range, PrivateIP: attached.IP, MAC: strings.ToLower(strings.ReplaceAll(attached.MAC, "-", ":")), MTU: networkMTU,
		On: m.Power == running, Resets: m.Resets,
	}
	if public := sub.Resources[attached.Address]; public != nil {
		hardware.PublicIP = public.Address.IP
	}
	return hardware
}

// location is such as westeurope-1, which is how faults name a zone.
func (r *resource) location() string {
	return strings.Join(append([]string{r.Region}, r.Zones...), "-")
}
