package hetzner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// store keeps a file per project, and one per server for its user data, which
// is large and never changes. With no dir it keeps nothing.
type store struct{ dir string }

func (st store) load() (map[string]*project, error) {
	projects := map[string]*project{}
	if st.dir == "" {
		return projects, nil
	}
	if err := os.MkdirAll(st.dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(st.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if key, ok := strings.CutSuffix(entry.Name(), ".project.json"); ok {
			if projects[key], err = st.loadProject(key); err != nil {
				return nil, err
			}
		}
	}
	return projects, nil
}

func (st store) loadProject(key string) (*project, error) {
	data, err := os.ReadFile(st.projectPath(key))
	if err != nil {
		return nil, err
	}
	p := newProject(key)
	if err := json.Unmarshal(data, p); err != nil {
		return nil, fmt.Errorf("%s: %w", st.projectPath(key), err)
	}
	for _, s := range p.Servers {
		userData, err := os.ReadFile(st.userDataPath(s.ID))
		if err != nil {
			return nil, err
		}
		s.userData = string(userData)
	}
	return p, nil
}

// save replaces the file in one step. It does not sync: the state has to
// outlive the process, not the host.
func (st store) save(p *project) error {
	if st.dir == "" {
		return nil
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	path := st.projectPath(p.key)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (st store) saveUserData(s *server) error {
	if st.dir == "" {
		return nil
	}
	return os.WriteFile(st.userDataPath(s.ID), []byte(s.userData), 0o600)
}

func (st store) removeUserData(id int64) error {
	if st.dir == "" {
		return nil
	}
	if err := os.Remove(st.userDataPath(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (st store) projectPath(key string) string {
	return filepath.Join(st.dir, key+".project.json")
}

func (st store) userDataPath(id int64) string {
	return filepath.Join(st.dir, fmt.Sprintf("%d.user-data", id))
}
