package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeOwnBackups() {
	s.get(views.OwnBackupsURL, s.showOwnBackups)
	s.post(views.OwnBackupsURL, s.saveBackupSettings)
	s.post(views.OwnBackupsURL+"/run", s.backUp)
	s.post(views.OwnBackupsURL+"/download", s.downloadBackup)
}

// renderOwnBackups fills the form from the stored settings, unless there is one that was refused.
func (s *Server) renderOwnBackups(r *request, code int, refused *views.BackupForm) error {
	status, err := s.service.BackupStatus(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	storages, err := s.service.Storages(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	page := views.OwnBackups{
		Status: views.BackupStatus(status), Form: views.NewBackupForm(status.Settings), Saved: r.QueryParams().Has("saved"),
		Storages: each(storages, func(info service.StorageInfo) string { return info.Name }),
	}
	if refused != nil {
		page.Form = *refused
	}
	r.page.BackupFailing = false // This page says more than the warning that leads to it.
	return render(r, code, views.OwnBackupsPage(r.page, page))
}

func (s *Server) showOwnBackups(r *request) error { return s.renderOwnBackups(r, http.StatusOK, nil) }

func (s *Server) saveBackupSettings(r *request) error {
	form := views.BackupForm{Folder: r.field("folder"), Storage: r.field("storage"), Every: r.field("every"), Keep: r.field("keep")}
	keep, _ := strconv.Atoi(strings.TrimSpace(form.Keep)) // The service refuses the zero that stands for anything else.
	_, err := s.service.SetBackupSettings(r.ctx(), r.actor, schedule.Settings{Folder: form.Folder, Storage: form.Storage, Every: form.Every, Keep: keep})
	if statusOf(err) == http.StatusUnprocessableEntity {
		form.Problems = formProblems(err)
		return s.renderOwnBackups(r, http.StatusUnprocessableEntity, &form)
	}
	if err != nil {
		return err
	}
	return redirect(r, views.OwnBackupsURL+"?saved")
}

func (s *Server) backUp(r *request) error {
	// The page tells of a run that failed.
	if run, err := s.service.BackUp(r.ctx(), r.actor); err != nil && run.State != schedule.Failed {
		return err
	}
	return redirect(r, views.OwnBackupsURL)
}

func (s *Server) downloadBackup(r *request) error {
	download, err := s.service.DownloadBackup(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	r.Response().Header().Set("Content-Type", "application/octet-stream")
	r.Response().Header().Set("Content-Disposition", `attachment; filename="`+download.Name+`"`)
	return download.Send(r.Response())
}
