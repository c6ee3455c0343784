package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeArchives() {
	s.get("/archives", s.listArchives)
	s.get("/archives/:id", s.withArchive(func(r *request, a views.Archive) error {
		return render(r, http.StatusOK, views.ArchivePage(r.page, a, views.ArchiveDeletion{}))
	}))
	s.post("/archives/:id/snapshot-token", s.withArchive(s.revealArchiveToken))
	s.post("/archives/:id/delete", s.withArchive(s.deleteArchive))
	s.get("/archives/:id/rebuild", s.withArchive(s.showRebuild))
	s.router.POST("/archives/:id/rebuild", s.signedIn(s.withArchive(s.rebuild), maxEditorBytes))
}

func (s *Server) withArchive(handle func(*request, views.Archive) error) handler {
	return func(r *request) error {
		a, err := s.service.Archive(r.ctx(), r.actor, r.Param("id"))
		if err != nil {
			return err
		}
		accounts, err := s.accounts(r)
		if err != nil {
			return err
		}
		return handle(r, views.Archive{Archive: a, Simulated: isSimulated(accounts, a.Spec.Account)})
	}
}

func (s *Server) listArchives(r *request) error {
	archives, err := s.service.Archives(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	accounts, err := s.accounts(r)
	if err != nil {
		return err
	}
	all := each(archives, func(a *storage.Archive) views.Archive {
		return views.Archive{Archive: a, Simulated: isSimulated(accounts, a.Spec.Account)}
	})
	return render(r, http.StatusOK, views.ArchivesPage(r.page, all, views.ReadFilter(r.QueryParams())))
}

func (s *Server) revealArchiveToken(r *request, a views.Archive) error {
	token, err := s.service.ArchiveToken(r.ctx(), r.actor, a.ID)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.SnapshotTokenPage(r.page, a.Spec.Name, token, views.ArchiveURL(a.ID), a.Simulated))
}

func (s *Server) deleteArchive(r *request, a views.Archive) error {
	form := views.ArchiveDeletion{Typed: r.field("confirm"), KeepObjects: r.field("keepObjects") != ""}
	if strings.TrimSpace(form.Typed) != a.Spec.Name {
		form.Problems.Addf("confirm", "That is not the cluster's name. Type %s.", a.Spec.Name)
	} else if err := s.service.DeleteArchive(r.ctx(), r.actor, a.ID, service.ArchiveDeletion{Confirmed: true, KeepObjects: form.KeepObjects}); err == nil {
		return redirect(r, "/archives")
	} else if form.Problems = formProblems(err); form.Problems == nil {
		return err
	}
	// Some of its snapshots may have gone, so it is read again.
	return s.withArchive(func(r *request, a views.Archive) error {
		return render(r, http.StatusUnprocessableEntity, views.ArchivePage(r.page, a, form))
	})(r)
}

func (s *Server) showRebuild(r *request, a views.Archive) error {
	spec := a.SuggestedSpec()
	text, err := spec.YAML()
	if err != nil {
		return err
	}
	return s.previewRebuild(r, views.Rebuild{Archive: a, YAML: string(text)}, nil)
}

// rebuild goes ahead only with the very snapshot and spec whose preview the page showed.
func (s *Server) rebuild(r *request, a views.Archive) error {
	plain := strings.NewReplacer("\r\n", "\n").Replace
	form := views.Rebuild{Archive: a, Snapshot: r.field("snapshot"), YAML: plain(r.field("yaml"))}
	if r.field("do") != views.DoSave {
		return s.previewRebuild(r, form, nil)
	}
	if plain(r.field("checked")) != form.Snapshot+"\n"+form.YAML {
		return s.previewRebuild(r, form, cluster.Problems{{Message: "You changed something after the last check. Look at what you get now, and confirm again."}})
	}
	var c service.ClusterInfo
	doc, err := cluster.Parse([]byte(form.YAML))
	if err == nil {
		c, err = s.service.Rebuild(r.ctx(), r.actor, a.ID, service.RebuildRequest{Snapshot: form.Snapshot, Spec: &doc})
	}
	if form.Problems = formProblems(err); form.Problems != nil {
		return render(r, http.StatusUnprocessableEntity, views.RebuildPage(r.page, form))
	} else if err != nil {
		return err
	}
	return redirect(r, views.ClusterURL(c.Name(), "backups"))
}

func (s *Server) previewRebuild(r *request, form views.Rebuild, notice cluster.Problems) error {
	var p service.RebuildPreview
	doc, err := cluster.Parse([]byte(form.YAML))
	if err == nil {
		p, err = s.service.PreviewRebuild(r.ctx(), r.actor, form.Archive.ID, service.RebuildRequest{Snapshot: form.Snapshot, Spec: &doc})
	}
	err = cmp.Or(err, p.Problems.Err())
	if form.Problems = formProblems(err); err != nil && form.Problems == nil {
		return err
	}
	for _, overrun := range p.Allowance.Overruns {
		form.Problems.Addf("", "%s Ask for less, or ask an admin to raise the limit.", overrun)
	}
	form.Snapshot, form.Bill, form.Warnings = cmp.Or(p.Snapshot.ID, form.Snapshot), p.Estimate.Bill, p.Warnings
	accounts, err := s.accounts(r)
	if err != nil {
		return err
	}
	form.Hosts, form.Simulated = takenHosts(p.Changes), isSimulated(accounts, doc.Spec.Account)
	if form.Checked = len(form.Problems) == 0; form.Checked {
		form.Problems = notice
	}
	status := http.StatusOK
	if len(form.Problems) > 0 && r.Request().Method == http.MethodPost {
		status = http.StatusUnprocessableEntity
	}
	return render(r, status, views.RebuildPage(r.page, form))
}
