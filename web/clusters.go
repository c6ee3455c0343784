package web

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func clusterView(c service.ClusterInfo) views.Cluster {
	return views.Cluster{
		Cluster: c.Cluster, Simulated: c.Simulated, Cities: c.Cities, Role: c.Rights.Role, MayChange: c.Rights.Change() && !c.Unreviewed,
		Allows: c.Allows, AuthoritiesExpire: c.AuthoritiesExpire, CostRange: c.CostRange,
	}
}

func (s *Server) clusterList(r *request) (views.ClusterList, error) {
	clusters, err := s.service.Clusters(r.ctx(), r.actor)
	if err != nil {
		return views.ClusterList{}, err
	}
	accounts, err := s.accounts(r)
	if err != nil {
		return views.ClusterList{}, err
	}
	farewells, err := s.service.Farewells(r.ctx(), r.actor)
	return views.ClusterList{
		All: each(clusters, clusterView), HasAccount: len(accounts) > 0, Filter: views.ReadFilter(r.QueryParams()),
		Farewells: each(farewells, func(f cluster.Farewell) views.Farewell {
			return views.Farewell{Farewell: f, Simulated: isSimulated(accounts, f.Account)}
		}),
	}, err
}

func (s *Server) listClusters(r *request) error {
	list, err := s.clusterList(r)
	if err != nil {
		return err
	}
	done := ""
	for _, farewell := range list.Farewells {
		if farewell.ID == r.QueryParam("deleted") {
			done = farewell.Name + " has been deleted."
			if farewell.Detached {
				done = farewell.Name + " has been detached, and runs on without k3yard."
			}
		}
	}
	return render(r, http.StatusOK, views.Clusters(r.page, list, done))
}

func (s *Server) streamClusters(r *request) error {
	changed, unsubscribe := s.service.Subscribe(events.AllClusters)
	defer unsubscribe()
	return s.follow(r, changed, func(e *stream) (time.Duration, error) {
		list, err := s.clusterList(r)
		if err != nil {
			return 0, err
		}
		records := each(list.All, func(c views.Cluster) *cluster.Cluster { return c.Cluster })
		return keepAlive, e.drawShared(listSubject(list), records, func(page views.Page) templ.Component { return views.ClustersUpdate(page, list) })
	})
}

func listSubject(list views.ClusterList) string {
	var subject strings.Builder
	fmt.Fprintf(&subject, "list %#v %t", list.Filter, list.HasAccount)
	for _, c := range list.All {
		subject.WriteString(" " + c.ID + string(c.Role) + strconv.FormatBool(c.MayChange))
	}
	for _, f := range list.Farewells {
		fmt.Fprintf(&subject, " %s %t %d", f.ID, f.Simulated, len(f.Left))
	}
	return subject.String()
}
