package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeHosts() {
	const account, hosts, host = "/accounts/:name", "/accounts/:name/hosts", "/accounts/:name/hosts/:host"
	s.get(hosts, s.listHosts)
	s.get(eventsPrefix+hosts, s.streamHosts)
	s.post(account+"/host-checks", s.checkHosts)
	s.router.POST(account+"/host-keys", s.signedIn(s.trustHosts, service.MaxListRequestBytes))
	s.get(account+"/new-host", s.showHostForm)
	s.post(account+"/new-host", s.addHost)
	s.get(account+"/host-list", s.showListForm)
	s.router.POST(account+"/host-list", s.signedIn(s.submitList, service.MaxListRequestBytes))

	s.get(host, s.showHost)
	s.get(eventsPrefix+host, s.streamHost)
	s.get(host+"/edit", s.showHostForm)
	s.post(host+"/edit", s.changeHost)
	s.post(host+"/check", s.checkHost)
	s.get(host+"/clean", s.showCleaning)
	s.post(host+"/clean", s.cleanHost)
	s.post(host+"/remove", s.removeHost)
}

func (r *request) host() string { return r.Param("host") }

func hostView(h service.HostInfo) views.Host {
	return views.Host{Host: *h.Host, Cluster: h.Cluster, Node: h.Node, Reserved: h.Reserved, Checking: h.Checking}
}

func (s *Server) hostTable(r *request) (views.HostTable, error) {
	hosts, err := s.service.Hosts(r.ctx(), r.actor, r.name())
	if err != nil {
		return views.HostTable{}, err
	}
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	return views.HostTable{Account: accountView(account), Hosts: each(hosts, hostView), Filter: views.ReadFilter(r.QueryParams())}, err
}

var hostNotices = map[string]string{
	"delivery": "The way in which releases get to the hosts has been saved.",
	"removed":  "The host is off the list.",
}

func (s *Server) listHosts(r *request) error {
	table, err := s.hostTable(r)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.HostsPage(r.page, table, hostNotices[r.QueryParam("done")]))
}

// followHosts follows every cluster too, since those take and release hosts. It moves on when what it shows is gone.
func (s *Server) followHosts(r *request, parent string, draw func(*stream) error) error {
	changed, unsubscribe := s.service.Subscribe(events.AllClusters)
	defer unsubscribe()
	return s.follow(r, changed, func(e *stream) (time.Duration, error) {
		err := draw(e)
		if statusOf(err) == http.StatusNotFound {
			e.moveTo(parent)
			return 0, nil
		}
		return keepAlive, err
	})
}

func (s *Server) streamHosts(r *request) error {
	return s.followHosts(r, home, func(e *stream) error {
		table, err := s.hostTable(r)
		if err != nil {
			return err
		}
		return e.draw(views.HostsUpdate(r.page, table))
	})
}

func (s *Server) hostInAccount(r *request) (views.Account, views.Host, error) {
	host, err := s.service.Host(r.ctx(), r.actor, r.name(), r.host())
	if err != nil {
		return views.Account{}, views.Host{}, err
	}
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	return accountView(account), hostView(host), err
}

func (s *Server) showHost(r *request) error {
	account, host, err := s.hostInAccount(r)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.HostPage(r.page, account, host))
}

func (s *Server) streamHost(r *request) error {
	return s.followHosts(r, views.HostsURL(r.name())+"?done=removed", func(e *stream) error {
		host, err := s.service.Host(r.ctx(), r.actor, r.name(), r.host())
		if err != nil {
			return err
		}
		return e.draw(views.HostUpdate(r.page, hostView(host)))
	})
}

func (s *Server) checkHosts(r *request) error {
	return actedOnHosts(r, s.service.CheckHosts(r.ctx(), r.actor, r.name()))
}

func (s *Server) checkHost(r *request) error {
	_, err := s.service.CheckHost(r.ctx(), r.actor, r.name(), r.host())
	return actedOnHosts(r, err)
}

func (s *Server) trustHosts(r *request) error {
	keys := each(r.Request().PostForm["key"], func(value string) (key service.ConfirmedKey) {
		key.Host, key.Fingerprint, _ = strings.Cut(value, " ")
		return key
	})
	return actedOnHosts(r, s.service.TrustHosts(r.ctx(), r.actor, r.name(), keys))
}

// actedOnHosts answers a button on a page whose stream shows the effect.
func actedOnHosts(r *request, err error) error {
	if err != nil || wantsFragment(r) {
		return acted(r, err)
	}
	return redirect(r, views.HostsURL(r.name()))
}

func (s *Server) removeHost(r *request) error {
	if err := s.service.RemoveHost(r.ctx(), r.actor, r.name(), r.host()); err != nil {
		return err
	}
	return redirect(r, views.HostsURL(r.name())+"?done=removed")
}

func (s *Server) showCleaning(r *request) error { return s.renderCleaning(r, http.StatusOK, nil) }

func (s *Server) renderCleaning(r *request, status int, problems cluster.Problems) error {
	if err := s.service.RequireAdmin(r.ctx(), r.actor, "host.clean"); err != nil {
		return err
	}
	account, host, err := s.hostInAccount(r)
	if err != nil {
		return err
	}
	return render(r, status, views.CleanHostPage(r.page, account, host, r.field("confirm"), problems))
}

func (s *Server) cleanHost(r *request) error {
	if !strings.EqualFold(strings.TrimSpace(r.field("confirm")), r.host()) {
		return s.renderCleaning(r, http.StatusUnprocessableEntity, cluster.Problems{{Location: "confirm", Message: "That is not the host's name. Type " + r.host() + "."}})
	}
	_, err := s.service.CleanHost(r.ctx(), r.actor, r.name(), r.host())
	if statusOf(err) == http.StatusServiceUnavailable || statusOf(err) == http.StatusConflict {
		return s.renderCleaning(r, http.StatusUnprocessableEntity, formProblems(err))
	} else if err != nil {
		return err
	}
	return redirect(r, views.HostURL(r.name(), r.host()))
}
