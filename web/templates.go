package web

import (
	"errors"
	"net/http"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/template"
	"github.com/k3yard/k3yard/views"
)

// maxTemplateFormBytes leaves room for the largest template with every byte escaped.
const maxTemplateFormBytes = 4 * template.MaxBytes

func (s *Server) routeTemplates() {
	s.get("/templates", s.listTemplates)
	s.get("/templates/:name", s.showTemplate)
	for _, path := range []string{"/templates/new", "/templates/:name/edit"} {
		s.get(path, s.showTemplateForm)
		s.router.POST(path, s.signedIn(s.saveTemplate, maxTemplateFormBytes))
	}
	s.post("/templates/:name/delete", s.deleteTemplate)
}

func (s *Server) listTemplates(r *request) error {
	templates, err := s.service.Templates(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.Templates(r.page, templates))
}

func (s *Server) showTemplate(r *request) error {
	t, err := s.service.Template(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	text, err := templateText(t)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.TemplatePage(r.page, t, text))
}

func templateText(t *template.Template) (string, error) {
	if t.Source != "" && t.Source[0] != '{' {
		return t.Source, nil
	}
	return t.YAML()
}

func (s *Server) showTemplateForm(r *request) error {
	if err := s.service.MayWriteTemplates(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	form := views.TemplateForm{Existing: r.name(), Text: views.ExampleTemplate}
	if from := r.QueryParam("copy"); from != "" || form.Existing != "" {
		if form.Existing != "" {
			from = form.Existing
		}
		t, err := s.service.Template(r.ctx(), r.actor, from)
		if err != nil {
			return err
		}
		if t.BuiltIn || form.Existing == "" {
			t.Name, t.Source, form.Existing = t.Name+"-copy", "", ""
		}
		if form.Text, err = templateText(t); err != nil {
			return err
		}
	}
	return render(r, http.StatusOK, views.TemplateFormPage(r.page, form))
}

func (s *Server) saveTemplate(r *request) error {
	form := views.TemplateForm{Existing: r.name(), Text: r.field("yaml")}
	t, _, err := s.service.SaveTemplate(r.ctx(), r.actor, form.Existing, []byte(form.Text))
	if form.Problems, _ = errors.AsType[cluster.Problems](err); form.Problems != nil {
		return render(r, http.StatusUnprocessableEntity, views.TemplateFormPage(r.page, form))
	}
	if err != nil {
		return err
	}
	return redirect(r, "/templates/"+t.Name)
}

func (s *Server) deleteTemplate(r *request) error {
	if err := s.service.DeleteTemplate(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, "/templates")
}
