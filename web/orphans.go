package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func orphanView(o service.Orphan) views.Orphan {
	return views.Orphan{
		Resource: o.Resource, Key: o.Key(), Cluster: o.Cluster, Kept: o.Kept, Monthly: o.Monthly, Currency: o.Currency, Obstacle: o.Obstacle,
	}
}

// orphanList makes a project that cannot be listed part of the page.
func (s *Server) orphanList(r *request, orphans []service.Orphan, err error) (views.OrphanList, error) {
	list := views.OrphanList{Orphans: each(orphans, orphanView), Filter: views.ReadFilter(r.QueryParams())}
	if statusOf(err) == http.StatusServiceUnavailable {
		list.Unknown = err.Error()
	} else if err != nil {
		return list, err
	}
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	list.Account = accountView(account)
	return list, err
}

func (s *Server) listOrphans(r *request) error {
	orphans, err := s.service.Orphans(r.ctx(), r.actor, r.name())
	list, err := s.orphanList(r, orphans, err)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.OrphansPage(r.page, list, r.QueryParams().Has("deleted")))
}

func (s *Server) streamOrphans(r *request) error {
	changed, unsubscribe := s.service.Subscribe(events.AllClusters)
	defer unsubscribe()
	return s.follow(r, changed, func(e *stream) (time.Duration, error) {
		orphans, err := s.service.RecentOrphans(r.ctx(), r.actor, r.name())
		list, err := s.orphanList(r, orphans, err)
		if err != nil {
			return 0, err
		}
		within := keepAlive
		if slices.ContainsFunc(orphans, func(o service.Orphan) bool { return o.State == cloud.Deleting }) {
			within = clockTick
		}
		return within, e.draw(views.OrphansUpdate(list))
	})
}

func orphanKey(r *request) string { return r.Param("kind") + "/" + r.Param("id") }

func (s *Server) showOrphan(r *request) error { return s.renderOrphan(r, http.StatusOK, nil) }

func (s *Server) renderOrphan(r *request, status int, problems cluster.Problems) error {
	orphan, err := s.service.Orphan(r.ctx(), r.actor, r.name(), orphanKey(r))
	if err != nil {
		return err
	}
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return render(r, status, views.OrphanPage(r.page, accountView(account), orphanView(orphan), r.field("confirm"), problems))
}

func (s *Server) deleteOrphan(r *request) error {
	err := s.service.DeleteOrphan(r.ctx(), r.actor, r.name(), orphanKey(r), r.field("confirm"))
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderOrphan(r, http.StatusUnprocessableEntity, formProblems(err))
	} else if err != nil {
		return err
	}
	return redirect(r, "/accounts/"+r.name()+"/orphans?deleted")
}
