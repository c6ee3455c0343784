package store

import (
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/template"
)

const templates table[template.Template] = "templates"

// Templates lists the stored templates by name.
func (s *Store) Templates() ([]*template.Template, error) { return view(s, templates.all) }

// PutTemplate stores a template, and returns the one that it replaced, if any.
// With mustBeNew it fails with ErrExists instead.
func (s *Store) PutTemplate(t *template.Template, mustBeNew bool) (replaced *template.Template, err error) {
	err = s.db.Update(func(tx *bolt.Tx) (err error) {
		if templates.has(tx, t.Name) {
			if mustBeNew {
				return ErrExists
			}
			if replaced, err = templates.get(tx, t.Name); err != nil {
				return err
			}
		}
		return templates.put(tx, t.Name, t)
	})
	return replaced, err
}

// DeleteTemplate fails with ErrNotFound if there is none of that name.
func (s *Store) DeleteTemplate(name string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if !templates.has(tx, name) {
			return ErrNotFound
		}
		return templates.delete(tx, name)
	})
}
