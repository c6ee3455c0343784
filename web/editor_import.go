package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/importer"
	"github.com/k3yard/k3yard/views"
)

// readImport carries an import's warnings from one drawing of the editor to the next.
func (e *editing) readImport() {
	e.Import.Release = e.field(views.ImportReleaseField)
	e.Import.Warnings = strings.FieldsFunc(e.field(views.ImportWarningsField), func(r rune) bool { return r == '\n' || r == '\r' })
}

// importFile replaces the form by an uploaded file's spec. A file that is refused leaves the form as it was.
func (e *editing) importFile() error {
	result, err := e.convertUpload()
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		e.Import.Problems = each(problems, cluster.Problem.String)
		if err := e.prepare(); err != nil {
			return err
		}
		return e.send(http.StatusUnprocessableEntity)
	} else if err != nil {
		return err
	}
	e.Import = views.Import{Release: result.Release, Warnings: each(result.Warnings, cluster.Problem.String)}
	e.YAML, e.Checked = string(result.YAML), false
	form, fits := e.formOfYAML()
	e.Form, e.InYAML = form, !fits || !form.Drawable()
	return e.show()
}

func (e *editing) convertUpload() (importer.Result, error) {
	file, _, err := e.Request().FormFile(views.ImportFileField)
	if err != nil {
		return importer.Result{}, cluster.Problems{{Message: "Choose a file first."}}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, importer.MaxBytes+1))
	if err != nil {
		return importer.Result{}, fmt.Errorf("read the upload: %w", err)
	}
	account, found := e.hetznerAccount()
	if !found {
		return importer.Result{}, cluster.Problems{{Message: "The cluster needs an account on Hetzner Cloud, and this team has none."}}
	}
	return e.service.ImportHetznerK3s(e.ctx(), e.actor, data, importer.Options{Account: account, Team: e.Form.Team})
}

// hetznerAccount is the one that is chosen, or else the team's first.
func (e *editing) hetznerAccount() (string, bool) {
	site, _ := e.site(e.Form.Team)
	for _, name := range append([]string{e.Form.Account}, site.Accounts...) {
		if slices.ContainsFunc(e.Accounts, func(a views.Account) bool { return a.Name == name && a.Provider.InSpec() == "" }) {
			return name, true
		}
	}
	return "", false
}
