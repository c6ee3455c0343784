package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/views"
)

const storagesURL = "/storages"

func (s *Server) routeStorages() {
	s.get(storagesURL, s.listStorages)
	s.get(storagesURL+"/new", func(r *request) error {
		return s.renderNewStorage(r, http.StatusOK, views.StorageForm{Teams: []string{cluster.DefaultTeam}})
	})
	s.post(storagesURL+"/new", s.addStorage)
	s.get(storagesURL+"/:name", func(r *request) error { return s.renderStorage(r, http.StatusOK, nil) })
	s.post(storagesURL+"/:name/keys", s.replaceStorageKeys)
	s.post(storagesURL+"/:name/grant", s.grantStorage)
	s.post(storagesURL+"/:name/remove", s.removeStorage)
}

func storageView(info service.StorageInfo) views.Storage { return views.Storage(info) }

func postedKeys(r *request) storage.Keys {
	return storage.Keys{AccessKey: r.field("accessKey"), SecretKey: r.field("secretKey")}
}

func (s *Server) listStorages(r *request) error {
	if err := s.service.RequireAdmin(r.ctx(), r.actor, "storage.list"); err != nil {
		return err
	}
	storages, err := s.service.Storages(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	done, saved := "", r.QueryParam("saved")
	if slices.ContainsFunc(storages, func(info service.StorageInfo) bool { return info.Name == saved }) {
		done = "The keys of " + saved + " work, and have been stored."
	}
	return render(r, http.StatusOK, views.StoragesPage(r.page, each(storages, storageView), done))
}

func (s *Server) renderNewStorage(r *request, status int, form views.StorageForm) (err error) {
	if form.Known, err = s.grantableTeams(r); err != nil {
		return err
	}
	return render(r, status, views.NewStoragePage(r.page, form))
}

func (s *Server) addStorage(r *request) error {
	form := views.StorageForm{
		Name: r.field("name"), Endpoint: r.field("endpoint"), Region: r.field("region"), Bucket: r.field("bucket"), Folder: r.field("folder"),
		CA: r.field("ca"), Teams: append([]string{}, r.Request().PostForm["teams"]...),
	}
	info, err := s.service.AddStorage(r.ctx(), r.actor, service.NewStorage{
		Name: form.Name, Endpoint: form.Endpoint, Region: form.Region, Bucket: form.Bucket, Folder: form.Folder,
		CA: form.CA, Teams: form.Teams, Keys: postedKeys(r),
	})
	if form.Problems = formProblems(err); form.Problems != nil {
		return s.renderNewStorage(r, http.StatusUnprocessableEntity, form)
	} else if err != nil {
		return err
	}
	return redirect(r, storagesURL+"?saved="+url.QueryEscape(info.Name))
}

func (s *Server) renderStorage(r *request, status int, problems cluster.Problems) error {
	teams, err := s.grantableTeams(r)
	if err != nil {
		return err
	}
	info, err := s.service.Storage(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return render(r, status, views.StoragePage(r.page, storageView(info), teams, problems))
}

func (s *Server) replaceStorageKeys(r *request) error {
	err := s.service.ReplaceStorageKeys(r.ctx(), r.actor, r.name(), postedKeys(r))
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderStorage(r, http.StatusUnprocessableEntity, formProblems(err))
	} else if err != nil {
		return err
	}
	return redirect(r, storagesURL+"?saved="+url.QueryEscape(r.name()))
}

func (s *Server) grantStorage(r *request) error {
	grant := service.StorageGrant{Teams: r.Request().PostForm["teams"], AllTeams: r.field("allTeams") != ""}
	if err := s.service.GrantStorage(r.ctx(), r.actor, r.name(), grant); err != nil {
		return err
	}
	return redirect(r, storagesURL)
}

func (s *Server) removeStorage(r *request) error {
	if err := s.service.RemoveStorage(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, storagesURL)
}
