package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) showCluster(tab views.Tab) handler {
	return func(r *request) error {
		c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
		if id := r.QueryParam("id"); id != "" && statusOf(err) == http.StatusNotFound {
			return redirect(r, farewellURL(id))
		}
		if err != nil {
			return err
		}
		if !tab.Suits(&c.Spec) {
			return redirect(r, views.ClusterURL(c.Name()))
		}
		log, err := s.logAfter(r, tab, 0)
		if err != nil {
			return err
		}
		view, err := s.tabView(r, c, tab)
		if err != nil {
			return err
		}
		if tab.HasAddons() {
			view.Addons = s.readAddons(r.ctx(), r.actor, view)
		}
		return render(r, http.StatusOK, views.ClusterPage(r.page, s.withUpgrades(view, tab), tab, log))
	}
}

// withUpgrades plans a route to each newer release, which takes longer than the rest of a redraw. So it is done only when rendering.
func (s *Server) withUpgrades(view views.Cluster, tab views.Tab) views.Cluster {
	if tab.HasUpgrades() {
		view.Upgrades = upgradeVersions(s.service.KnownUpgrades(service.ClusterInfo{Cluster: view.Cluster}))
	}
	return view
}

func farewellURL(id string) string { return home + "?deleted=" + url.QueryEscape(id) }

// logAfter reads as much of the log as the tab shows.
func (s *Server) logAfter(r *request, tab views.Tab, seq uint64) ([]cluster.LogLine, error) {
	if !tab.HasLog() {
		return nil, nil
	}
	lines, err := s.service.ClusterLog(r.ctx(), r.actor, r.name(), seq)
	return lines[max(0, len(lines)-views.MaxLogLines):], err
}

func (s *Server) streamCluster(tab views.Tab) handler {
	return func(r *request) error {
		changed, unsubscribe := s.service.Subscribe(r.name())
		defer unsubscribe()
		id := r.QueryParam("id")
		seen, _ := strconv.ParseUint(cmp.Or(r.Request().Header.Get("Last-Event-ID"), r.QueryParam("after")), 10, 64)
		addons, ctx := newPoller[views.Addons](readAddonsEvery), r.ctx()

		return s.follow(r, changed, func(e *stream) (time.Duration, error) {
			var lines []cluster.LogLine
			var view views.Cluster
			c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
			if err == nil {
				lines, err = s.logAfter(r, tab, seen)
			}
			if err == nil {
				view, err = s.tabView(r, c, tab)
			}
			if statusOf(err) == http.StatusNotFound || (err == nil && c.ID != id) {
				e.moveTo(farewellURL(id))
				return 0, nil
			}
			if err == nil && len(lines) > 0 {
				seen = lines[len(lines)-1].Seq
				err = e.add(seen, views.LogUpdate(lines))
			}
			if err != nil {
				return 0, err
			}
			if tab.HasAddons() {
				actor, asked, answered := r.actor, view, false
				if view.Addons, answered = addons.poll(func() views.Addons { return s.readAddons(ctx, actor, asked) }); !answered {
					return redrawGap, nil // The page keeps what it came with.
				}
			}
			within := keepAlive
			if views.Working(c.Cluster) || tab.HasAddons() {
				within = clockTick
			}
			return within, s.drawCluster(e, view, tab)
		})
	}
}

func (s *Server) drawCluster(e *stream, view views.Cluster, tab views.Tab) error {
	update := func(page views.Page) templ.Component {
		return views.ClusterUpdate(page, s.withUpgrades(view, tab), tab)
	}
	if tab.HasAccess() || tab.HasAddons() || tab.HasHistory() || tab.HasOutputs() {
		return e.draw(update(e.page)) // These show more than the record.
	}
	subject := fmt.Sprintf("%s %s %t %#v", tab.URL(view.ID), view.Role, view.MayChange, view.Filter)
	return e.drawShared(subject, []*cluster.Cluster{view.Cluster}, update)
}

func (s *Server) pauseCluster(r *request) error {
	return acted(r, s.service.PauseCluster(r.ctx(), r.actor, r.name()))
}

func (s *Server) retryCluster(r *request) error {
	return acted(r, s.service.RetryCluster(r.ctx(), r.actor, r.name()))
}

// acted answers a button on the cluster's page, whose stream shows the effect.
func acted(r *request, err error) error {
	switch {
	case err != nil:
		return err
	case wantsFragment(r):
		return r.NoContent(http.StatusNoContent)
	default:
		return redirect(r, views.ClusterURL(r.name()))
	}
}
