package web

import (
	"cmp"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
	"github.com/k3yard/k3yard/views/specform"
)

var errTooLongForForm = failure{http.StatusUnprocessableEntity, "This spec has more pools or choices than the form can show."}

// editing is one request to the editor.
type editing struct {
	*request
	views.Editor
	service *service.Service
	// current is the spec of the cluster that is edited, or nil for a new one.
	current *cluster.Spec
	record  *cluster.Cluster
	sites   []service.Site
}

func (s *Server) openEditor(r *request) (*editing, error) {
	e := &editing{request: r, service: s.service}
	if r.name() != "" {
		c, err := s.service.ClusterToEdit(r.ctx(), r.actor, r.name())
		if err != nil {
			return nil, err
		}
		e.Existing, e.Generation, e.current = c.Name(), c.Generation, &c.Spec
		e.ClusterID, e.record = c.ID, c.Cluster
	}
	var err error
	if e.sites, err = s.service.Sites(r.ctx(), r.actor); err == nil {
		e.Accounts, err = s.accounts(r)
	}
	return e, err
}

func (s *Server) showEditor(r *request) error {
	e, err := s.openEditor(r)
	switch {
	case err != nil:
		return err
	case e.current != nil && r.QueryParam("from") != "":
		if err := e.startFromEarlier(r.QueryParam("from")); err != nil {
			return err
		}
	case e.current != nil:
		e.Form = specform.FromSpec(e.current)
	case len(e.Accounts) == 0:
		admins, err := s.service.AdminsToAsk(r.ctx(), r.actor)
		if err != nil {
			return err
		}
		return render(r, http.StatusOK, views.NoAccountPage(r.page, admins))
	default:
		e.start(r.QueryParam("team"), r.QueryParam("account"), r.QueryParam("template"))
	}
	return e.show()
}

func (s *Server) submitEditor(r *request) error {
	e, err := s.openEditor(r)
	if err != nil {
		return err
	}
	if err := e.read(); err != nil {
		return err
	}
	do := r.field("do")
	if e.readImport(); do == views.DoImport && e.current == nil {
		return e.importFile()
	}
	if slices.Contains([]string{views.DoSeal, views.DoSave, views.DoAsk, views.DoShowYAML}, do) {
		if err := e.seal(); err != nil {
			return err
		} else if len(e.Unsealed) > 0 {
			e.Checked = e.Checked || do != views.DoSeal
			return e.refuse()
		}
	}
	switch do {
	case "", views.DoSeal:
	case views.DoCheck:
		e.Checked = true
		return e.refuse()
	case views.DoSave:
		return e.submit(e.apply)
	case views.DoAsk:
		return e.submit(e.askForApproval)
	case views.DoMerge:
		return e.merge()
	case views.DoShowYAML:
		err = e.switchToYAML()
	case views.DoShowForm:
		return e.switchToForm()
	default:
		err = e.quote()
		e.edit(specform.ParseEdit(do))
	}
	if err != nil {
		return err
	}
	return e.show()
}

func (e *editing) read() error {
	posted := e.Request().PostForm
	e.Checked = e.field("checked") != ""
	e.Consent = views.Consent{Digest: e.field(views.ConfirmField), Volumes: strings.FieldsFunc(e.field(views.LoseVolumesField), func(r rune) bool { return r == ',' })}
	e.Generation, _ = strconv.ParseInt(e.field("generation"), 10, 64)
	if e.current != nil && e.Generation <= 0 {
		return failure{http.StatusBadRequest, "The form does not say which version of the spec it edits. Reload the page."}
	}
	if e.InYAML = posted.Has("yaml"); e.InYAML {
		e.YAML = e.field("yaml")
		return nil
	}
	e.YAML, e.Form = e.field("source"), specform.Read(posted)
	if !e.Form.Drawable() {
		return errTooLongForForm
	}
	if e.current == nil {
		e.Form.FollowUsual(posted)
		e.followChoices()
		e.followAccount()
	} else {
		e.Form.Provider = e.current.Provider
	}
	return nil
}

func (e *editing) edit(edit specform.Edit) {
	e.Form.Apply(edit, &e.Quote.Spec)
	if edit.Verb == specform.AddPool {
		e.Fresh = specform.PoolPath(len(e.Form.Pools) - 1)
		e.sizeFreshPool()
	}
	if edit.Verb == specform.AddRow {
		e.Fresh = specform.RowPath(edit.Path, e.Form.Rows(edit.Path)-1)
	}
	if edit.Verb == specform.PickHosts && e.record != nil {
		e.Form.KeepHosts(edit.Path, e.record)
	}
}

// document is the spec as it stands in the view that is open.
func (e *editing) document() (doc cluster.Document, err error) {
	if !e.InYAML {
		doc = e.Form.Document()
	} else if doc, err = cluster.Parse([]byte(e.YAML)); err != nil {
		return doc, err
	}
	if e.current != nil && doc.Spec.Name != e.Existing {
		doc.Problems.Addf("name", "A cluster cannot be renamed. This one is %s.", e.Existing)
		doc.Spec.Name = e.Existing
	}
	return doc, nil
}

func (e *editing) precondition() service.Precondition {
	if e.current == nil {
		return service.Precondition{MustBeNew: true}
	}
	return service.Precondition{Generation: e.Generation, Confirm: service.Confirmation{Digest: e.Consent.Digest, Volumes: e.Consent.Volumes}}
}

// apply carries out the spec, and returns the page to go on to.
func (e *editing) apply(doc cluster.Document) (string, error) {
	saved, err := e.service.ApplyCluster(e.ctx(), e.actor, doc, e.precondition())
	if err != nil {
		return "", err
	}
	return views.ClusterURL(saved.Name()), nil
}

func (e *editing) askForApproval(doc cluster.Document) (string, error) {
	id, err := e.service.RequestApproval(e.ctx(), e.actor, doc, e.precondition())
	return "/approvals/" + id, err
}

func (e *editing) submit(send func(cluster.Document) (next string, err error)) error {
	doc, err := e.document()
	if err == nil {
		var next string
		if next, err = send(doc); err == nil {
			return redirect(e, next)
		}
	}
	problems := formProblems(err)
	if problems == nil {
		return err
	}
	e.Checked = true
	if err := e.prepare(); err != nil {
		return err
	}
	_, byField := errors.AsType[cluster.Problems](err)
	switch unconfirmed, _ := errors.AsType[*service.UnconfirmedError](err); {
	case unconfirmed != nil:
		e.Consent.Refusal = consentAdvice(unconfirmed)
	case e.Overtaken != nil && statusOf(err) == http.StatusPreconditionFailed:
	case byField || len(e.Quote.Problems) == 0:
		e.Quote.Problems = problems
	}
	return e.send(http.StatusUnprocessableEntity)
}

// switchToYAML brings back the person's own text, comments and all, if the form has not changed since.
func (e *editing) switchToYAML() (err error) {
	if e.InYAML {
		return nil
	}
	e.InYAML = true
	if before, ok := e.formOfYAML(); ok && reflect.DeepEqual(before.Document(), e.Form.Document()) {
		return nil
	}
	e.YAML, err = e.Form.YAML()
	return err
}

func (e *editing) switchToForm() error {
	if !e.InYAML {
		return e.show()
	}
	form, ok := e.formOfYAML()
	if !ok {
		e.Checked, e.Stuck = true, true
		return e.refuse()
	}
	if !form.Drawable() {
		return errTooLongForForm
	}
	e.InYAML, e.Form = false, form
	return e.show()
}

// formOfYAML fails if some of the text has no place in a spec or in the form, and so would be lost.
func (e *editing) formOfYAML() (specform.Form, bool) {
	doc, err := cluster.Parse([]byte(e.YAML))
	if err != nil || len(doc.Problems) > 0 {
		return specform.Form{}, false
	}
	// The form shows every field, so it needs what the server would fill in. The quote reports a failure.
	preview, _ := e.service.PreviewCluster(e.ctx(), e.actor, doc, e.precondition())
	doc.Spec.Provider = preview.Provider
	spec := preview.Rules.Fill(&doc.Spec)
	if e.current != nil {
		spec.Inherit(e.current)
	}
	spec.Team = cmp.Or(spec.Team, preview.Spec.Team)
	return specform.FromSpec(&spec), specform.Holds(&spec, preview.Provider)
}
