package web

import (
	"mime"
	"net/http"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeAccess() {
	s.post("/clusters/:name/kubeconfig", s.downloadKubeconfig)
	s.post("/clusters/:name/kubeconfigs/:id/revoke", s.revokeKubeconfig)
	s.get(views.OwnKubeconfigsURL, s.showOwnKubeconfigs)
	s.get(eventsPrefix+views.OwnKubeconfigsURL, s.streamOwnKubeconfigs)
	s.post(views.OwnKubeconfigsURL, s.downloadKubeconfigForAll)
}

func heldKubeconfigView(k service.HeldKubeconfig) views.HeldKubeconfig {
	return views.HeldKubeconfig{
		ID: k.ID, Cluster: k.Cluster, Holder: k.HolderName, Direct: k.Type == service.Direct, ByToken: k.Holder.TokenID != "",
		Issued: k.Issued, Expires: k.Expires, LastUsed: k.LastUsed,
	}
}

// tabView reads what only some tabs show.
func (s *Server) tabView(r *request, c service.ClusterInfo, tab views.Tab) (views.Cluster, error) {
	view := clusterView(c)
	view.Filter = views.ReadFilter(r.QueryParams())
	if tab.HasHistory() {
		var err error
		view.History, err = s.service.Specs(r.ctx(), r.actor, c.Name())
		return view, err
	}
	if tab.HasOutputs() {
		var err error
		view.Outputs, err = s.service.Outputs(r.ctx(), r.actor, c.Name())
		return view, err
	}
	if !tab.HasAccess() {
		return view, nil
	}
	access, err := s.service.ClusterAccess(r.ctx(), r.actor, c.Name())
	view.Access = views.Access{Level: access.Level, Held: each(access.Held, heldKubeconfigView)}
	return view, err
}

// chosenTTL is zero, which takes the default, if the form has none.
func chosenTTL(r *request) (time.Duration, error) {
	if r.field("ttl") == "" {
		return 0, nil
	}
	ttl, err := cluster.ParseDuration(r.field("ttl"))
	if err != nil {
		return 0, failure{http.StatusUnprocessableEntity, "Choose how long the kubeconfig lasts."}
	}
	return ttl, nil
}

func sendKubeconfig(r *request, filename string, issued service.Kubeconfig) error {
	r.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
	return r.Blob(http.StatusOK, "application/yaml", issued.File)
}

func (s *Server) downloadKubeconfig(r *request) error {
	wanted, name := service.KubeconfigRequest{Type: service.KubeconfigType(r.field("type"))}, r.name()
	var err error
	if wanted.TTL, err = chosenTTL(r); err != nil {
		return err
	}
	issued, err := s.service.IssueKubeconfig(r.ctx(), r.actor, name, wanted)
	if err != nil {
		return err
	}
	if wanted.Type == service.Direct {
		name += ".direct"
	}
	return sendKubeconfig(r, views.KubeconfigFile(name), issued)
}

func (s *Server) downloadKubeconfigForAll(r *request) error {
	ttl, err := chosenTTL(r)
	if err != nil {
		return err
	}
	issued, err := s.service.IssueKubeconfigForAll(r.ctx(), r.actor, ttl)
	if err != nil {
		return err
	}
	return sendKubeconfig(r, views.AllClustersFile, issued)
}

func (s *Server) revokeKubeconfig(r *request) error {
	return acted(r, s.service.RevokeKubeconfig(r.ctx(), r.actor, r.name(), r.Param("id")))
}

func (s *Server) ownKubeconfigs(r *request) (views.OwnKubeconfigs, error) {
	clusters, err := s.service.Clusters(r.ctx(), r.actor)
	if err != nil {
		return views.OwnKubeconfigs{}, err
	}
	held, err := s.service.OwnKubeconfigs(r.ctx(), r.actor)
	own := views.OwnKubeconfigs{Held: each(held, heldKubeconfigView), Filter: views.ReadFilter(r.QueryParams())}
	simulated := map[string]bool{}
	for _, c := range clusters {
		if simulated[c.Name()] = c.Simulated; c.Deletion == nil {
			own.Clusters++
		}
	}
	for i, k := range own.Held {
		own.Held[i].Simulated = simulated[k.Cluster]
	}
	return own, err
}

func (s *Server) showOwnKubeconfigs(r *request) error {
	own, err := s.ownKubeconfigs(r)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.OwnKubeconfigsPage(r.page, own))
}

func (s *Server) streamOwnKubeconfigs(r *request) error {
	changed, unsubscribe := s.service.Subscribe(events.AllClusters)
	defer unsubscribe()
	return s.follow(r, changed, func(e *stream) (time.Duration, error) {
		own, err := s.ownKubeconfigs(r)
		if err != nil {
			return 0, err
		}
		return keepAlive, e.draw(views.OwnKubeconfigsUpdate(r.page, own))
	})
}
