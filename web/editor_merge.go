package web

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
	"github.com/k3yard/k3yard/views/specform"
)

// startFromEarlier fills the editor with a kept spec, as an edit of the present one.
func (e *editing) startFromEarlier(number string) error {
	generation, _ := strconv.ParseInt(number, 10, 64)
	earlier, err := e.service.EarlierSpec(e.ctx(), e.actor, e.Existing, generation)
	if err != nil {
		return err
	}
	e.Notice = fmt.Sprintf("This is the spec of generation %d. Nothing changes until you save it.", generation)
	if earlier.OtherVersion {
		e.Notice += " The Kubernetes version is the present one, since a cluster cannot be downgraded."
	}
	if earlier.OtherKeys {
		e.Notice += " The SSH keys are the present ones, since the owner of an earlier key may have left."
	}
	e.Form = specform.FromSpec(&earlier.Spec)
	return nil
}

// findOthers looks for what others have done since the edit began. Its merge is zero if there is nothing.
func (e *editing) findOthers() (service.Merge, error) {
	if e.Overtaken = nil; e.current == nil {
		return service.Merge{}, nil
	}
	c, err := e.service.Cluster(e.ctx(), e.actor, e.Existing)
	if err != nil || c.Generation == e.Generation {
		return service.Merge{}, err
	}
	doc, unreadable := e.document()
	doc.Spec.Name = e.Existing
	merge, err := e.service.MergeEdit(e.ctx(), e.actor, doc.Spec, e.Generation, e.choices(c.Generation))
	if err != nil {
		return merge, err
	}
	do := e.field("do")
	e.Overtaken = &views.Overtaken{
		Generation: merge.Generation, Meanwhile: merge.Meanwhile,
		Unreadable: unreadable != nil || len(doc.Problems) > 0, Asked: do == views.DoSave || do == views.DoAsk || do == views.DoMerge,
	}
	if !e.Overtaken.Unreadable {
		e.Overtaken.Conflicts = merge.Conflicts
	}
	return merge, nil
}

func (e *editing) choices(generation int64) map[string]cluster.Side {
	choices := map[string]cluster.Side{}
	for name := range e.Request().PostForm {
		if path, ok := strings.CutPrefix(name, views.ChoicePrefix(generation)); ok {
			choices[path] = cluster.Side(e.field(name))
		}
	}
	return choices
}

// merge makes the edit one of the present generation, once every conflict is decided.
func (e *editing) merge() error {
	merge, err := e.findOthers()
	switch {
	case err != nil:
		return err
	case e.Overtaken == nil:
		return e.show()
	case e.Overtaken.Unreadable || !merge.Settled():
		e.Checked = true
		if err := e.prepare(); err != nil {
			return err
		}
		return e.send(http.StatusUnprocessableEntity)
	}
	form := specform.FromSpec(&merge.Spec)
	if !form.Drawable() {
		return errTooLongForForm
	}
	e.Generation, e.Form, e.YAML = merge.Generation, form, ""
	e.Notice = "Both edits are merged here. Check the result, and save it."
	if e.InYAML {
		if e.YAML, err = form.YAML(); err != nil {
			return err
		}
	}
	return e.show()
}
