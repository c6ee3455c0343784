package web

import (
	"cmp"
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

// clusterList leaves the clusters apart from the list, since a stream that shares a drawing need not turn them into views.
func (s *Server) clusterList(r *request) (list views.ClusterList, clusters []service.ClusterInfo, err error) {
	clusters, clustersErr := s.service.Clusters(r.ctx(), r.actor)
	farewells, farewellsErr := s.service.Farewells(r.ctx(), r.actor)
	if err := cmp.Or(clustersErr, farewellsErr); err != nil {
		return list, nil, err
	}
	var accounts []views.Account
	if len(clusters) == 0 || len(farewells) > 0 { // Nothing else on the page asks about them.
		accounts, err = s.accounts(r)
	}
	return views.ClusterList{
		HasAccount: len(clusters)+len(accounts) > 0, Filter: views.ReadFilter(r.QueryParams()),
		Farewells: each(farewells, func(f cluster.Farewell) views.Farewell {
			return views.Farewell{Farewell: f, Simulated: isSimulated(accounts, f.Account)}
		}),
	}, clusters, err
}

func (s *Server) listClusters(r *request) error {
	list, clusters, err := s.clusterList(r)
	if err != nil {
		return err
	}
	list.All = each(clusters, clusterView)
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
		list, clusters, err := s.clusterList(r)
		if err != nil {
			return 0, err
		}
		records := each(clusters, func(c service.ClusterInfo) *cluster.Cluster { return c.Cluster })
		return keepAlive, e.drawShared(listSubject(list, clusters), records, func(page views.Page) templ.Component {
			list.All = each(clusters, clusterView)
			return views.ClustersUpdate(page, list)
		})
	})
}

func listSubject(list views.ClusterList, clusters []service.ClusterInfo) string {
	var subject strings.Builder
	subject.Grow(32 * len(clusters))
	fmt.Fprintf(&subject, "list %#v %t", list.Filter, list.HasAccount)
	for _, c := range clusters {
		for _, part := range []string{" ", c.ID, string(c.Rights.Role), strconv.FormatBool(c.Rights.Change())} {
			subject.WriteString(part)
		}
	}
	for _, f := range list.Farewells {
		fmt.Fprintf(&subject, " %s %t %d", f.ID, f.Simulated, len(f.Left))
	}
	return subject.String()
}
