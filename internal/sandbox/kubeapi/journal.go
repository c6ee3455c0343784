package kubeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// journal is the state file: a line of JSON for each change. It is not synced,
// because it has to outlive the process, not the machine.
type journal struct {
	path string
	// room is how many lines may be appended before the file is written anew.
	room int
}

// record without a resource only notes the revision.
type record struct {
	Revision int64           `json:"revision"`
	Resource string          `json:"resource,omitempty"`
	Deleted  bool            `json:"deleted,omitempty"`
	Object   json.RawMessage `json:"object,omitempty"`
}

func (r record) line() []byte { return append(encode(r), '\n') }

func (s *store) load() error {
	if s.journal.path == "" {
		return nil
	}
	content, err := os.ReadFile(s.journal.path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(filepath.Dir(s.journal.path), 0o700)
	}
	if err != nil {
		return err
	}
	for line := range bytes.Lines(content) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // torn by a crash, so never acknowledged
		}
		if err := s.replay(line); err != nil {
			return fmt.Errorf("reading %s: %w", s.journal.path, err)
		}
	}
	return nil
}

func (s *store) replay(line []byte) error {
	var entry record
	if err := json.Unmarshal(line, &entry); err != nil {
		return err
	}
	s.revision = entry.Revision
	if entry.Resource == "" {
		return nil
	}
	k := kindByPlural(entry.Resource)
	if k == nil {
		return fmt.Errorf("unknown resource %q", entry.Resource)
	}
	obj := k.newObject()
	if err := json.Unmarshal(entry.Object, obj); err != nil {
		return err
	}
	if entry.Deleted {
		delete(s.objects[k], keyOf(obj))
	} else {
		s.objects[k][keyOf(obj)] = obj
	}
	return nil
}

func (s *store) persist(entry record) error {
	if s.journal.path == "" {
		return nil
	}
	if s.journal.room == 0 {
		if err := s.compact(); err != nil {
			return err
		}
	}
	s.journal.room--
	if err := appendFile(s.journal.path, entry.line()); err != nil {
		s.journal.room = 0 // nothing may follow half a line
		return err
	}
	return nil
}

func (s *store) dump() []byte {
	content := record{Revision: s.revision}.line()
	for _, k := range kinds {
		for _, obj := range s.objects[k] {
			content = append(content, record{Revision: s.revision, Resource: k.plural, Object: encode(obj)}.line()...)
		}
	}
	return content
}

func (s *store) compact() error {
	temporary := s.journal.path + ".new"
	if err := os.WriteFile(temporary, s.dump(), 0o600); err != nil {
		return err
	}
	if err := os.Rename(temporary, s.journal.path); err != nil {
		return err
	}
	s.journal.room = historyLimit
	return nil
}

func appendFile(path string, content []byte) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
