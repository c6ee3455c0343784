package hetzner

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

const (
	minVolumeGB         = 10
	maxVolumeGB         = 10240
	maxVolumesPerServer = 16
)

var volumeName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9._-]{0,62}[a-zA-Z0-9])?$`)

type volume struct {
	meta
	Status     string
	Size       int
	Format     string
	Location   string
	Server     int64
	Protection protection
}

type volumeView struct {
	meta
	Status      string     `json:"status"`
	Size        int        `json:"size"`
	Format      *string    `json:"format"`
	Location    *location  `json:"location"`
	Server      *int64     `json:"server"`
	LinuxDevice string     `json:"linux_device"`
	Protection  protection `json:"protection"`
}

var volumes = collection[*volume, volumeView]{
	kind:  Volumes,
	table: func(p *project) table[*volume] { return p.Volumes },
	view:  viewVolume,
	checkName: func(name string) error {
		if !volumeName.MatchString(name) {
			return invalid("name", "must be at most 64 letters, digits and inner dashes, dots or underscores")
		}
		return nil
	},
	filter: func(r *request, v *volume) bool { return r.wants("status", v.Status) },
}

func addVolumeRoutes(t routeTable) {
	volumes.addRoutes(t)
	t.add("POST /volumes", createVolume)
	t.add("DELETE /volumes/{id}", volumes.idle(deleteVolume))
	t.add("POST /volumes/{id}/actions/attach", volumes.idle(attachVolume))
	t.add("POST /volumes/{id}/actions/detach", volumes.idle(detachVolume))
	t.add("POST /volumes/{id}/actions/change_protection",
		volumes.changeProtection(func(v *volume) *protection { return &v.Protection }))
}

func viewVolume(r *request, v *volume) volumeView {
	return volumeView{
		meta: v.meta, Status: v.Status, Size: v.Size, Format: orNull(v.Format), Server: orNull(v.Server),
		Location: r.catalogue.location(idOrName(v.Location)), Protection: v.Protection,
		LinuxDevice: fmt.Sprintf("/dev/disk/by-id/scsi-0HC_Volume_%d", v.ID),
	}
}

func (p *project) volumesOf(serverID int64) []int64 {
	return p.Volumes.ids(func(v *volume) bool { return v.Server == serverID })
}

type createVolumeRequest struct {
	naming
	Size      int      `json:"size"`
	Format    string   `json:"format"`
	Location  idOrName `json:"location"`
	Server    int64    `json:"server"`
	Automount bool     `json:"automount"`
}

func (r *request) draftVolume(in createVolumeRequest) (*volume, error) {
	if s := r.p.Servers[in.Server]; s != nil {
		in.Location = cmp.Or(in.Location, idOrName(s.Location))
	}
	loc := r.catalogue.location(in.Location)
	switch {
	case in.Size < minVolumeGB || in.Size > maxVolumeGB:
		return nil, invalid("size", "must be between %d and %d", minVolumeGB, maxVolumeGB)
	case !slices.Contains([]string{"", "ext4", "xfs"}, in.Format):
		return nil, invalid("format", "must be ext4 or xfs")
	case loc == nil:
		return nil, invalid("location", "an existing location or server is required")
	case in.Automount && in.Server == 0:
		return nil, invalid("automount", "needs a server")
	}
	v := &volume{Status: "creating", Size: in.Size, Format: in.Format, Location: loc.Name}
	if in.Server == 0 {
		return v, nil
	}
	return v, r.p.attachVolume(v, in.Server)
}

func createVolume(r *request) (reply, error) {
	var in createVolumeRequest
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	v, err := r.draftVolume(in)
	if err = cmp.Or(volumes.checkNew(r, in.naming), err); err != nil {
		return reply{}, err
	}
	v.meta = r.newMeta(in.naming)
	r.p.Volumes[v.ID] = v
	create, j := r.begin("create_volume", stepReadyVolume, r.delays.Action, ref(Volumes, v.ID))
	next := []*action{}
	if v.Server != 0 {
		j.Locks = append(j.Locks, v.Server)
		next = append(next, r.follow(j, "attach_volume", stepNothing, r.delays.Action, ref(Volumes, v.ID), ref(Servers, v.Server)))
	}
	return respond(http.StatusCreated, envelope{"volume": viewVolume(r, v), "action": create, "next_actions": next}), nil
}

func (v *volume) checkFree(locationName string) error {
	if v.Server != 0 {
		return fail(unprocessable("volume_already_attached"), "volume %d is attached to a server", v.ID)
	}
	if v.Location != locationName {
		return invalid("server", "must be in the volume's location, %s", v.Location)
	}
	return nil
}

func (p *project) attachVolume(v *volume, serverID int64) error {
	s, err := p.Servers.find(Servers, serverID)
	if err != nil {
		return err
	}
	if err := cmp.Or(v.checkFree(s.Location), p.checkIdle(Servers, s.ID)); err != nil {
		return err
	}
	if len(p.volumesOf(s.ID)) >= maxVolumesPerServer {
		return limitExceeded("volumes_per_server_limit")
	}
	v.Server = s.ID
	return nil
}

// volumeAction locks the volume's server too.
func (r *request) volumeAction(v *volume, command string, what step) (reply, error) {
	a, j := r.begin(command, what, r.delays.Action, ref(Volumes, v.ID), ref(Servers, v.Server))
	j.Locks = append(j.Locks, v.Server)
	return started(a)
}

func attachVolume(r *request, v *volume) (reply, error) {
	var in struct {
		Server    int64 `json:"server"`
		Automount bool  `json:"automount"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := r.p.attachVolume(v, in.Server); err != nil {
		return reply{}, err
	}
	return r.volumeAction(v, "attach_volume", stepNothing)
}

func detachVolume(r *request, v *volume) (reply, error) {
	if v.Server == 0 {
		return reply{}, fail(codeServiceError, "volume %d is not attached", v.ID)
	}
	if err := r.p.checkIdle(Servers, v.Server); err != nil {
		return reply{}, err
	}
	return r.volumeAction(v, "detach_volume", stepDetachVolume)
}

func deleteVolume(r *request, v *volume) (reply, error) {
	if err := v.Protection.checkDelete(Volumes); err != nil {
		return reply{}, err
	}
	if v.Server != 0 {
		return reply{}, fail(codeServiceError, "volume %d is still attached to a server", v.ID)
	}
	delete(r.p.Volumes, v.ID)
	return noContent()
}

func (v *volume) complete(what step) {
	if what == stepReadyVolume {
		v.Status = "available"
	}
	if what == stepDetachVolume {
		v.Server = 0
	}
}
