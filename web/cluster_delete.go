package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) showDeletion(r *request) error {
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return s.renderDeletion(r, http.StatusOK, c, nil)
}

func (s *Server) deleteCluster(r *request) error {
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	var problems cluster.Problems
	switch {
	case r.field("id") != c.ID:
		problems.Addf("", "This is a newer cluster than the one that the page showed. Check what goes, and confirm again.")
	case strings.TrimSpace(r.field("confirm")) != c.Name():
		problems.Addf("confirm", "That is not the cluster's name. Type %s.", c.Name())
	default:
		err := s.service.DeleteCluster(r.ctx(), r.actor, c.Name(), cluster.VolumeChoice(r.field("volumes")))
		if err == nil {
			// The id lets the cluster's page move on if the cluster is gone already.
			return redirect(r, views.ClusterURL(c.Name())+"?id="+c.ID)
		}
		if problems = formProblems(err); problems == nil {
			return err
		}
	}
	return s.renderDeletion(r, http.StatusUnprocessableEntity, c, problems)
}

func (s *Server) renderDeletion(r *request, status int, c service.ClusterInfo, problems cluster.Problems) error {
	preview, err := s.service.PreviewDeletion(r.ctx(), r.actor, c.Name())
	if err != nil {
		return err
	}
	deletion := &views.Deletion{
		Cluster: clusterView(c), Stays: preview.Stays, OnHosts: preview.OnHosts, Unknown: preview.Unknown, Warnings: preview.Warnings,
		Goes: each(preview.Goes, func(goes cloud.Resource) views.Change {
			return views.Change{Resource: string(goes.Kind), Name: cmp.Or(goes.Host, goes.Name), Detail: goes.Address}
		}),
		Volumes: each(preview.Volumes, func(v cloud.Resource) views.Volume { return views.Volume{Name: v.Name, SizeGB: v.SizeGB} }),
		Typed:   r.field("confirm"), Choice: cluster.VolumeChoice(r.field("volumes")),
	}
	if len(problems) > 0 && deletion.Choice == "" && deletion.AsksAboutVolumes() {
		problems = problems.Merge(cluster.Problems{{Location: "volumes", Message: "Choose what happens to the volumes."}})
	}
	deletion.Problems = problems
	return render(r, status, views.DeletePage(r.page, deletion))
}

func (s *Server) forgetCluster(r *request) error {
	if err := s.service.ForgetCluster(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, home)
}
