package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func postedEntry(r *request) inventory.Entry {
	return inventory.Entry{
		Name: r.field("name"), Address: r.field("address"), Port: r.field("port"), User: r.field("user"), Private: r.field("privateAddress"),
		Bastion: r.field("bastion"), BastionOnly: r.field("bastionOnly") != "", HostKey: r.field("hostKey"),
		Credentials: inventory.Credentials{
			PrivateKey: r.field("privateKey"), Passphrase: r.field("passphrase"), Certificate: r.field("certificate"),
			Password: r.field("password"), SudoPassword: r.field("sudoPassword"),
		},
	}
}

// hostForm is for the host that the path names, or else for new ones.
func (s *Server) hostForm(r *request) (form views.HostForm, err error) {
	if err := s.service.RequireAdmin(r.ctx(), r.actor, "host.change"); err != nil {
		return form, err
	}
	if r.host() != "" {
		form.Account, form.Host, err = s.hostInAccount(r)
		return form, err
	}
	table, err := s.hostTable(r)
	return views.HostForm{Account: table.Account}, err
}

func (s *Server) showHostForm(r *request) error {
	form, err := s.hostForm(r)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.HostFormPage(r.page, form))
}

func (s *Server) addHost(r *request) error {
	host, err := s.service.AddHost(r.ctx(), r.actor, r.name(), postedEntry(r))
	return s.answerHostForm(r, host, err)
}

func (s *Server) changeHost(r *request) error {
	host, err := s.service.ChangeHost(r.ctx(), r.actor, r.name(), r.host(), postedEntry(r))
	return s.answerHostForm(r, host, err)
}

func (s *Server) answerHostForm(r *request, host service.HostInfo, outcome error) error {
	if outcome == nil {
		return redirect(r, views.HostURL(r.name(), host.Name))
	}
	if !mendable(outcome) {
		return outcome
	}
	form, err := s.hostForm(r)
	if err != nil {
		return err
	}
	form.Problems = formProblems(outcome)
	if wantsFragment(r) {
		return render(r, http.StatusUnprocessableEntity, views.HostFormPart(r.page, form))
	}
	return render(r, http.StatusUnprocessableEntity, views.HostFormPage(r.page, form))
}

// mendable reports whether other input could end a refusal.
func mendable(err error) bool {
	return statusOf(err) == http.StatusUnprocessableEntity || statusOf(err) == http.StatusConflict
}

func (s *Server) showListForm(r *request) error {
	return s.renderListForm(r, http.StatusOK, service.ListReading{}, nil)
}

// submitList adds a list only if it reads as it did in its preview, and otherwise shows how it reads.
func (s *Server) submitList(r *request) error {
	list := service.HostList{Text: r.field("list"), Defaults: postedEntry(r)}
	reading, err := s.service.ReadHostList(r.ctx(), r.actor, r.name(), list)
	if err == nil && r.field("previewed") == readingDigest(reading) {
		if _, err = s.service.AddHostList(r.ctx(), r.actor, r.name(), list); err == nil {
			return redirect(r, views.HostsURL(r.name()))
		}
	}
	switch {
	case err == nil:
		return s.renderListForm(r, http.StatusOK, reading, nil)
	case mendable(err):
		return s.renderListForm(r, http.StatusUnprocessableEntity, service.ListReading{}, err)
	}
	return err
}

func readingDigest(reading service.ListReading) string {
	digest := sha256.New()
	for _, h := range reading.Hosts {
		fmt.Fprintln(digest, h.Name, h.User, h.Endpoint(), h.SignIn, h.Private, h.Bastion, h.BastionOnly, h.TrustedFingerprint())
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func (s *Server) renderListForm(r *request, status int, reading service.ListReading, refusal error) error {
	base, err := s.hostForm(r)
	if err != nil {
		return err
	}
	base.Problems = formProblems(refusal)
	form := views.ListForm{
		HostForm: base, Notes: reading.Notes, Digest: readingDigest(reading), Changed: r.field("previewed") != "",
		Hosts: each(reading.Hosts, func(h service.ListedHost) views.ListedHost {
			return views.ListedHost{Host: hostView(h.HostInfo), Line: h.Line}
		}),
	}
	if r.Request().Method == http.MethodPost && wantsFragment(r) {
		return render(r, status, views.ListFormPart(r.page, form))
	}
	return render(r, status, views.ListFormPage(r.page, form))
}
