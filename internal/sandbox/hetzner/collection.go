package hetzner

import (
	"cmp"
	"net/http"
	"strings"
	"unicode/utf8"
)

// collection is the behaviour that all kinds of resource share. T is the
// stored form and V the form on the wire.
type collection[T resource, V any] struct {
	kind      Kind
	table     func(*project) table[T]
	view      func(*request, T) V
	checkName func(string) error
	// filter applies the kind's own query parameters, if it has any.
	filter func(*request, T) bool
}

// addRoutes serves listing, reading, and changing the name and labels.
func (col collection[T, V]) addRoutes(t routeTable) {
	path := "/" + string(col.kind)
	t.add("GET "+path, col.list)
	t.add("GET "+path+"/{id}", col.with(col.show))
	t.add("PUT "+path+"/{id}", col.with(col.update))
}

// with finds the resource that the path names.
func (col collection[T, V]) with(h func(*request, T) (reply, error)) handler {
	return func(r *request) (reply, error) {
		row, err := col.table(r.p).find(col.kind, r.id)
		if err != nil {
			return reply{}, err
		}
		return h(r, row)
	}
}

// idle is like with, and refuses while an action holds the resource.
func (col collection[T, V]) idle(h func(*request, T) (reply, error)) handler {
	return col.with(func(r *request, row T) (reply, error) {
		if err := r.p.checkIdle(col.kind, r.id); err != nil {
			return reply{}, err
		}
		return h(r, row)
	})
}

func (col collection[T, V]) list(r *request) (reply, error) {
	sel, err := r.selector()
	if err != nil {
		return reply{}, err
	}
	rows := keep(col.table(r.p).sorted(), func(row T) bool {
		m := row.base()
		return r.wants("name", m.Name) && sel.matches(m.Labels) && (col.filter == nil || col.filter(r, row))
	})
	order := ordering[T]{
		"id":      func(a, b T) int { return cmp.Compare(a.base().ID, b.base().ID) },
		"name":    func(a, b T) int { return cmp.Compare(a.base().Name, b.base().Name) },
		"created": func(a, b T) int { return a.base().Created.Compare(b.base().Created) },
	}
	if err := order.sort(r, rows); err != nil {
		return reply{}, err
	}
	return page(r, string(col.kind), rows, func(row T) V { return col.view(r, row) })
}

func (col collection[T, V]) show(r *request, row T) (reply, error) {
	return respond(http.StatusOK, envelope{col.kind.singular(): col.view(r, row)}), nil
}

type updateRequest struct {
	Name   *string `json:"name"`
	Labels labels  `json:"labels"`
}

func (col collection[T, V]) update(r *request, row T) (reply, error) {
	var in updateRequest
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := col.rename(r, row.base(), in); err != nil {
		return reply{}, err
	}
	return col.show(r, row)
}

func (col collection[T, V]) rename(r *request, m *meta, in updateRequest) error {
	if err := in.Labels.check(); err != nil {
		return err
	}
	if in.Name != nil && *in.Name != m.Name {
		if err := col.checkFreeName(r, *in.Name); err != nil {
			return err
		}
		m.Name = *in.Name
	}
	if in.Labels != nil {
		m.Labels = in.Labels
	}
	return nil
}

func (col collection[T, V]) checkFreeName(r *request, name string) error {
	if err := col.checkName(name); err != nil {
		return err
	}
	if _, taken := col.table(r.p).named(name); taken {
		return notUnique("name")
	}
	return nil
}

// checkNew makes the checks that come first in every create.
func (col collection[T, V]) checkNew(r *request, n naming) error {
	return cmp.Or(n.Labels.check(), col.checkFreeName(r, n.Name), r.p.checkRoom(col.kind))
}

func (col collection[T, V]) changeProtection(of func(T) *protection) handler {
	return col.idle(func(r *request, row T) (reply, error) {
		in := *of(row)
		if err := r.decode(&in); err != nil {
			return reply{}, err
		}
		*of(row) = in
		return r.brief("change_protection", ref(col.kind, r.id))
	})
}

func (pr protection) checkDelete(kind Kind) error {
	if pr.Delete {
		return fail(codeProtected, "%s deletion is protected", kind.singular())
	}
	return nil
}

func checkPlainName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > 128 || strings.TrimSpace(name) != name {
		return invalid("name", "must have 1 to 128 characters and no space at either end")
	}
	return nil
}

func noContent() (reply, error) { return reply{status: http.StatusNoContent}, nil }
