package hetzner

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
)

const maxUserDataBytes = 32 << 10

type createServerRequest struct {
	naming
	ServerType       idOrName   `json:"server_type"`
	Image            idOrName   `json:"image"`
	Location         idOrName   `json:"location"`
	StartAfterCreate bool       `json:"start_after_create"`
	UserData         string     `json:"user_data"`
	SSHKeys          []idOrName `json:"ssh_keys"`
	PlacementGroup   int64      `json:"placement_group"`
	Networks         []int64    `json:"networks"`
	Volumes          []int64    `json:"volumes"`
	Automount        bool       `json:"automount"`
	Firewalls        []struct {
		ID int64 `json:"firewall"`
	} `json:"firewalls"`
	PublicNet struct {
		EnableIPv4 bool  `json:"enable_ipv4"`
		EnableIPv6 bool  `json:"enable_ipv6"`
		IPv4       int64 `json:"ipv4"`
		IPv6       int64 `json:"ipv6"`
	} `json:"public_net"`
}

// serverOrder gathers a new server. Nothing of it exists until place.
type serverOrder struct {
	*request
	in        createServerRequest
	server    *server
	addresses []*primaryIP
}

func createServer(r *request) (reply, error) {
	o := serverOrder{request: r, server: &server{Status: statusInitializing}}
	o.in.StartAfterCreate, o.in.PublicNet.EnableIPv4, o.in.PublicNet.EnableIPv6 = true, true, true
	if err := r.decode(&o.in); err != nil {
		return reply{}, err
	}
	for _, check := range []func() error{
		o.checkInput, o.pickHardware, o.pickKeys, o.pickAddresses, o.pickLinks, o.checkFirewalls, o.checkVolumes, o.checkStock,
	} {
		if err := check(); err != nil {
			return reply{}, err
		}
	}
	return o.place()
}

func (o *serverOrder) checkInput() error {
	if len(o.in.UserData) > maxUserDataBytes {
		return invalid("user_data", "must be at most %d bytes", maxUserDataBytes)
	}
	return cmp.Or(servers.checkNew(o.request, o.in.naming), o.p.checkPlacement(o.in.PlacementGroup))
}

func (o *serverOrder) pickHardware() error {
	t := o.catalogue.serverType(o.in.ServerType)
	if t == nil {
		return invalid("server_type", "unknown server type %q", o.in.ServerType)
	}
	img := o.catalogue.image(o.in.Image, t.Architecture)
	if img == nil {
		return invalid("image", "no image %q for the architecture %s", o.in.Image, t.Architecture)
	}
	i := slices.IndexFunc(t.Locations, func(at availability) bool {
		return at.Deprecation == nil && (o.in.Location == "" || o.in.Location.means(at.ID, at.Name))
	})
	if i < 0 {
		return invalid("location", "unsupported location for server type %s", t.Name)
	}
	o.server.Type, o.server.Image, o.server.Location = idOrName(t.Name), idOrName(img.Name), t.Locations[i].Name
	return nil
}

func (o *serverOrder) pickKeys() error {
	for _, wanted := range o.in.SSHKeys {
		k := first(o.p.SSHKeys.sorted(), func(k *sshKey) bool { return wanted.means(k.ID, k.Name) })
		if k == nil {
			return fail(codeNotFound, "SSH key %q not found", wanted)
		}
		o.server.SSHKeys = append(o.server.SSHKeys, k.PublicKey)
	}
	return nil
}

func (o *serverOrder) pickAddresses() error {
	if o.in.PublicNet.EnableIPv4 {
		ip, err := o.pickPrimaryIP(ipv4, o.in.PublicNet.IPv4, o.server.Location)
		if err != nil {
			return err
		}
		o.server.IPv4, o.server.PublicIP, o.addresses = ip.ID, ip.Addr, append(o.addresses, ip)
	}
	if o.in.PublicNet.EnableIPv6 {
		ip, err := o.pickPrimaryIP(ipv6, o.in.PublicNet.IPv6, o.server.Location)
		if err != nil {
			return err
		}
		o.server.IPv6, o.addresses = ip.ID, append(o.addresses, ip)
	}
	return nil
}

func (o *serverOrder) pickLinks() error {
	for _, id := range o.in.Networks {
		if err := o.linkServer(o.server, attachRequest{Network: id}); err != nil {
			return err
		}
	}
	if o.in.StartAfterCreate {
		return o.server.checkHasInterface()
	}
	return nil
}

func (o *serverOrder) checkFirewalls() error {
	switch {
	case len(o.in.Firewalls) > 0 && !o.server.isPublic():
		return errPrivateOnly()
	case len(o.in.Firewalls) > maxFirewallsPerServer:
		return limitExceeded("firewalls_per_server_limit")
	case hasDuplicates(o.in.Firewalls):
		return invalid("firewalls", "names a firewall twice")
	}
	for _, f := range o.in.Firewalls {
		if _, err := o.p.Firewalls.find(Firewalls, f.ID); err != nil {
			return err
		}
	}
	return nil
}

func (o *serverOrder) checkVolumes() error {
	if len(o.in.Volumes) > maxVolumesPerServer || hasDuplicates(o.in.Volumes) {
		return invalid("volumes", "must be at most %d different volumes", maxVolumesPerServer)
	}
	for _, id := range o.in.Volumes {
		v, err := o.p.Volumes.find(Volumes, id)
		if err != nil {
			return err
		}
		if err := cmp.Or(o.p.checkIdle(Volumes, id), v.checkFree(o.server.Location)); err != nil {
			return err
		}
	}
	return nil
}

func (o *serverOrder) checkStock() error {
	for _, shortage := range o.p.faults.SoldOut {
		if shortage.covers(string(o.server.Type), o.server.Location) {
			return fail(codeOutOfStock, "server type %s is unavailable in %s", o.server.Type, o.server.Location)
		}
	}
	return nil
}

func (o *serverOrder) place() (reply, error) {
	s, p := o.server, o.p
	s.meta, s.userData, s.PlacementGroup = o.newMeta(o.in.naming), o.in.UserData, o.in.PlacementGroup
	if err := o.store.saveUserData(s); err != nil {
		return reply{}, err
	}
	p.Servers[s.ID] = s
	for _, ip := range o.addresses {
		ip.Server, p.PrimaryIPs[ip.ID] = s.ID, ip
	}
	for _, f := range o.in.Firewalls {
		p.Firewalls[f.ID].AppliedTo = append(p.Firewalls[f.ID].AppliedTo, onServer(s.ID))
	}
	for _, id := range o.in.Volumes {
		p.Volumes[id].Server = s.ID
	}

	outcome := stepCreateServer
	if p.faults.FailedCreates > 0 {
		p.faults.FailedCreates--
		outcome = stepFailCreate
	}
	create, j := o.begin("create_server", outcome, o.delays.CreateServer, ref(Servers, s.ID))
	next := []*action{}
	if o.in.StartAfterCreate {
		next = append(next, o.follow(j, "start_server", stepStartServer, o.delays.StartServer, ref(Servers, s.ID)))
	}
	var password *string
	if len(s.SSHKeys) == 0 {
		password = new(rand.Text())
	}
	return respond(http.StatusCreated, envelope{
		"server": viewServer(o.request, s), "action": create, "next_actions": next, "root_password": password,
	}), nil
}
