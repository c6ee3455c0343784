package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

// surveyGap is how often an open recovery guide asks the servers again.
const surveyGap = 5 * time.Second

var wayTitles = map[service.Way]string{
	service.MendServers:     "Bring the servers back",
	service.UseSurvivor:     "Recover from a survivor's own data",
	service.RestoreSnapshot: "Restore a snapshot",
}

func (s *Server) routeBackups() {
	s.post("/clusters/:name/snapshots", func(r *request) error {
		_, err := s.service.TakeSnapshot(r.ctx(), r.actor, r.name())
		return acted(r, err)
	})
	s.post("/clusters/:name/snapshots/:id/delete", func(r *request) error {
		return acted(r, s.service.DeleteSnapshot(r.ctx(), r.actor, r.name(), r.Param("id")))
	})
	s.post("/clusters/:name/snapshot-token", s.revealSnapshotToken)
	s.get("/clusters/:name/restore", s.showRestore)
	s.post("/clusters/:name/restore", s.restore)
	s.post("/clusters/:name/restore/withdraw", func(r *request) error {
		return acted(r, s.service.WithdrawRestore(r.ctx(), r.actor, r.name()))
	})
	s.get("/clusters/:name/recover", s.showRecovery)
	s.get(eventsPrefix+"/clusters/:name/recover", s.streamRecovery)
	s.routeStorages()
	s.routeArchives()
}

func (s *Server) revealSnapshotToken(r *request) error {
	token, err := s.service.SnapshotToken(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.SnapshotTokenPage(r.page, c.Name(), token, views.ClusterURL(c.Name(), "backups"), c.Simulated))
}

func (s *Server) showRestore(r *request) error {
	return s.renderRestore(r, http.StatusOK, service.RestoreRequest{Snapshot: r.QueryParam("snapshot"), Survivor: r.QueryParam("survivor")}, nil)
}

func (s *Server) restore(r *request) error {
	request := service.RestoreRequest{
		Snapshot: r.field("snapshot"), Survivor: r.field("survivor"), Abandon: r.Request().PostForm["abandon"],
		ClusterID: r.field("id"), Confirmed: true,
	}
	var problems cluster.Problems
	if strings.TrimSpace(r.field("confirm")) != r.name() {
		problems.Addf("confirm", "That is not the cluster's name. Type %s.", r.name())
	} else if _, err := s.service.Restore(r.ctx(), r.actor, r.name(), request); err == nil {
		return redirect(r, views.ClusterURL(r.name(), "backups"))
	} else if statusOf(err) == http.StatusConflict {
		problems = formProblems(err)
	} else {
		return err
	}
	return s.renderRestore(r, http.StatusUnprocessableEntity, request, problems)
}

func (s *Server) renderRestore(r *request, status int, request service.RestoreRequest, problems cluster.Problems) error {
	preview, err := s.service.PreviewRestore(r.ctx(), r.actor, r.name(), request)
	if err != nil {
		return err
	}
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	silent := preview.Silent()
	return render(r, status, views.RestorePage(r.page, &views.Restoration{
		Cluster: clusterView(c), Snapshot: preview.Snapshot, Survivor: preview.Survivor, Consequences: preview.Consequences,
		Silent: silent, Ticked: slices.DeleteFunc(request.Abandon, func(name string) bool { return !slices.Contains(silent, name) }),
		Typed: r.field("confirm"), Problems: problems,
	}))
}

func (s *Server) showRecovery(r *request) error {
	view, err := s.recoveryView(r)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.RecoveryPage(r.page, view))
}

// streamRecovery goes by the clock and not by the record's changes, since each redraw asks every server.
func (s *Server) streamRecovery(r *request) error {
	id := r.QueryParam("id")
	return s.follow(r, nil, func(e *stream) (time.Duration, error) {
		view, err := s.recoveryView(r)
		if statusOf(err) == http.StatusNotFound || err == nil && view.Cluster.ID != id {
			e.moveTo(farewellURL(id))
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		return surveyGap, e.draw(views.RecoveryUpdate(view))
	})
}

func (s *Server) recoveryView(r *request) (views.Recovery, error) {
	recovery, err := s.service.Recovery(r.ctx(), r.actor, r.name())
	if err != nil {
		return views.Recovery{}, err
	}
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	return views.Recovery{
		Cluster: clusterView(c), Healthy: recovery.Healthy,
		Servers: each(recovery.Servers, func(s service.Server) views.Server {
			return views.Server{Name: s.Name, Gone: s.Gone, Reachable: s.Reachable, HasData: s.HasData, Running: s.Running, APIReady: s.APIReady}
		}),
		Options: each(recovery.Options, func(o service.RecoveryOption) views.RecoveryOption {
			option := views.RecoveryOption{
				Title: wayTitles[o.Way], Advice: o.Advice, Possible: o.Possible, Recommended: o.Way == recovery.Recommended, Snapshot: o.Snapshot.ID,
			}
			if o.Way == service.UseSurvivor {
				option.Survivors = o.Servers
			}
			return option
		}),
	}, err
}
