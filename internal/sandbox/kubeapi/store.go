package kubeapi

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// historyLimit is how many changes a watch can lag behind before it gets 410.
const historyLimit = 1000

type key struct {
	namespace, name string
}

func keyOf(obj object) key { return key{obj.GetNamespace(), obj.GetName()} }

// change has no before for a creation, and no after for a deletion.
type change struct {
	kind          *kind
	revision      int64
	before, after object
}

// store holds the objects. Its user provides the locking.
type store struct {
	objects  map[*kind]map[key]object
	revision int64
	history  []change // the latest revisions, without gaps
	// changed is closed and replaced whenever there is something new to look at.
	changed chan struct{}
	journal journal
	// scaled turns a simulated delay into a real one.
	scaled func(time.Duration) time.Duration
}

func openStore(file string) (*store, error) {
	s := &store{objects: map[*kind]map[key]object{}, changed: make(chan struct{}), journal: journal{path: file}}
	for _, k := range kinds {
		s.objects[k] = map[key]object{}
	}
	return s, s.load()
}

func (s *store) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// commit persists one change and then shows it.
func (s *store) commit(k *kind, before, after object) error {
	revision := s.revision + 1
	entry := record{Revision: revision, Resource: k.plural}
	if after != nil {
		after.SetResourceVersion(strconv.FormatInt(revision, 10))
		entry.Object = encode(after)
	} else {
		entry.Object, entry.Deleted = encode(before), true
	}
	if err := s.persist(entry); err != nil {
		return err
	}
	if after != nil {
		s.objects[k][keyOf(after)] = after
	} else {
		delete(s.objects[k], keyOf(before))
	}
	s.revision = revision
	s.history = append(s.history, change{k, revision, before, after})
	s.history = s.history[max(0, len(s.history)-historyLimit):]
	s.notify()
	return nil
}

// since gives the changes after a revision, or false if some are forgotten.
func (s *store) since(revision int64) ([]change, bool) {
	missed := max(0, s.revision-revision)
	if missed > int64(len(s.history)) {
		return nil, false
	}
	return s.history[int64(len(s.history))-missed:], true
}

// get gives nil for an object that does not exist.
func get[T object](s *store, k *kind, namespace, name string) T {
	return as[T](s.objects[k][key{namespace, name}])
}

// list gives all objects of a kind, by namespace and name.
func list[T object](s *store, k *kind) []T {
	all := make([]T, 0, len(s.objects[k]))
	for _, obj := range s.objects[k] {
		all = append(all, as[T](obj))
	}
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all
}
