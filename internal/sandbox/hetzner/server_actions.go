package hetzner

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

const maxNetworksPerServer = 3

func (r *request) serverAction(s *server, command string, what step, takes time.Duration) (reply, error) {
	a, _ := r.begin(command, what, takes, ref(Servers, s.ID))
	return started(a)
}

func updateServer(r *request, s *server) (reply, error) {
	rep, err := servers.update(r, s)
	if err == nil {
		r.later(r.p, stepNoticeLabels, s.ID, r.delays.Selector)
	}
	return rep, err
}

func deleteServer(r *request, s *server) (reply, error) {
	if err := s.Protection.checkDelete(Servers); err != nil {
		return reply{}, err
	}
	s.Status = statusDeleting
	a, _ := r.begin("delete_server", stepDeleteServer, r.delays.Delete, ref(Servers, s.ID))
	return respond(http.StatusOK, envelope{"action": a}), nil
}

func (s *server) checkHasInterface() error {
	if !s.isPublic() && len(s.Links) == 0 {
		return invalid("public_net", "a server needs a public or private interface to start")
	}
	return nil
}

func powerOn(r *request, s *server) (reply, error) {
	if s.Status == statusRunning {
		return r.brief("start_server", ref(Servers, s.ID))
	}
	if err := s.checkHasInterface(); err != nil {
		return reply{}, err
	}
	s.Status = statusStarting
	return r.serverAction(s, "start_server", stepStartServer, r.delays.StartServer)
}

func powerOff(r *request, s *server) (reply, error) {
	if s.Status == statusOff {
		return r.brief("stop_server", ref(Servers, s.ID))
	}
	s.Status = statusStopping
	return r.serverAction(s, "stop_server", stepStopServer, r.delays.Action)
}

// restart serves both a reboot and a reset. The server shows as running throughout.
func restart(command string) func(*request, *server) (reply, error) {
	return func(r *request, s *server) (reply, error) {
		if s.Status != statusRunning {
			return reply{}, fail(codeServiceError, "server %d is not running", s.ID)
		}
		return r.serverAction(s, command, stepRebootServer, r.delays.Action)
	}
}

func protectServer(r *request, s *server) (reply, error) {
	in := s.Protection
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if in.Delete != in.Rebuild {
		return reply{}, invalid("rebuild", "must have the same value as delete")
	}
	s.Protection = in
	return r.brief("change_protection", ref(Servers, s.ID))
}

func (r *request) linkServer(s *server, in attachRequest) error {
	if s.Links.on(in.Network) != nil {
		return fail(unprocessable("server_already_attached"), "the server is already attached to network %d", in.Network)
	}
	if len(s.Links) >= maxNetworksPerServer {
		return limitExceeded("networks_per_server_limit")
	}
	added, err := r.newLink(in, s.Location)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.Links, func(l *link) bool { return l.Range.Overlaps(added.Range) }) {
		return fail(unprocessable("networks_overlap"), "network %d overlaps another network of the server", in.Network)
	}
	s.Links = append(s.Links, added)
	return nil
}

func attachServer(r *request, s *server) (reply, error) {
	var in struct {
		attachRequest
		AliasIPs []string `json:"alias_ips"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if len(in.AliasIPs) > 0 {
		return reply{}, fail(codeUnsupported, "the sandbox has no alias IPs")
	}
	if err := r.linkServer(s, in.attachRequest); err != nil {
		return reply{}, err
	}
	a, _ := r.begin("attach_to_network", stepSetLinks, r.delays.Action, ref(Servers, s.ID), ref(Networks, in.Network))
	return started(a)
}

func detachServer(r *request, s *server) (reply, error) {
	var in struct {
		Network int64 `json:"network"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if !s.Links.remove(in.Network) {
		return reply{}, fail(unprocessable("server_not_attached_to_network"), "the server is not attached to network %d", in.Network)
	}
	a, _ := r.begin("detach_from_network", stepSetLinks, r.delays.Action, ref(Servers, s.ID), ref(Networks, in.Network))
	return started(a)
}

// completeServer records a finished job. outcome is the backend's error.
func (c *Cloud) completeServer(p *project, s *server, j *job, outcome error) {
	switch what := j.Step; {
	case what == stepFailCreate, what == stepDeleteServer && outcome == nil:
		p.removeServer(s)
	case what == stepSetLinks && outcome != nil:
		s.Links = s.Links.ready()
	case what == stepSetLinks && len(j.Locks) > 0: // not the job that follows a network's deletion
		s.Links.markReady()
	case what == stepNoticeLabels:
		s.NoticedLabels = maps.Clone(s.Labels)
	case what == stepStopServer, outcome != nil:
		s.Status = statusOff
	case what == stepStartServer:
		s.Status = statusRunning
	case what == stepCreateServer:
		s.Status = statusOff
		if j.Then != nil {
			s.Status = statusStarting
		}
		s.Links.markReady()
		c.later(p, stepNoticeLabels, s.ID, c.delays.StartServer+c.delays.Selector)
	}
}

func (p *project) removeServer(s *server) {
	delete(p.Servers, s.ID)
	for _, id := range []int64{s.IPv4, s.IPv6} {
		if ip := p.PrimaryIPs[id]; ip != nil {
			ip.Server = 0
			if ip.AutoDelete && !ip.Protection.Delete {
				delete(p.PrimaryIPs, id)
			}
		}
	}
	for _, id := range p.volumesOf(s.ID) {
		p.Volumes[id].Server = 0
	}
	for _, f := range p.Firewalls {
		f.AppliedTo = slices.DeleteFunc(f.AppliedTo, onServer(s.ID).same)
	}
	for _, b := range p.Balancers {
		b.Targets = slices.DeleteFunc(b.Targets, func(t targetRule) bool { return t.Server.ID == s.ID })
	}
}
