package specdoc

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

//go:embed notes.yaml
var writtenNotes []byte

// note is what is said of a key, in Markdown.
type note struct {
	// Key is a path, or else a field, which covers each of its paths that has no note of its own.
	Key     string `yaml:"key"`
	Default string `yaml:"default"`
	Rule    string `yaml:"rule"`
	// Examples are offered by editors.
	Examples []string `yaml:"examples"`
}

// table is one of the reference's.
type table struct {
	Name  string `yaml:"table"`
	Notes []note `yaml:"keys"`
}

// notebook has a note for every key, and a key for every note.
type notebook struct {
	keys   []key
	tables []table
	notes  map[string]note
	// subjects has the first key that each note is about.
	subjects map[string]key
}

func readNotes(keys []key, text []byte) (*notebook, error) {
	book := &notebook{keys: keys, notes: map[string]note{}, subjects: map[string]key{}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&book.tables); err != nil {
		return nil, fmt.Errorf("notes.yaml: %w", err)
	}
	var faults []error
	for _, t := range book.tables {
		for _, n := range t.Notes {
			if _, repeated := book.notes[n.Key]; repeated {
				faults = append(faults, fmt.Errorf("notes.yaml has %s twice", n.Key))
			}
			book.notes[n.Key] = n
		}
	}
	for _, k := range slices.Backward(flattened(keys)) {
		n := book.about(k)
		if n.Rule == "" {
			faults = append(faults, fmt.Errorf("notes.yaml describes neither %s nor %s", k.path, k.field))
		}
		book.subjects[n.Key] = k
	}
	for name := range book.notes {
		if _, used := book.subjects[name]; !used {
			faults = append(faults, fmt.Errorf("notes.yaml describes %s, which the spec does not have", name))
		}
	}
	return book, errors.Join(faults...)
}

func (b *notebook) about(k key) note {
	if n, own := b.notes[k.path]; own {
		return n
	}
	return b.notes[k.field]
}

var link = regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`)

// description leaves out the links, which lead nowhere outside the docs.
func (n note) description() string {
	text := n.Rule + "."
	switch n.Default {
	case "":
	case "required":
		text += "\n\nRequired."
	default:
		text += "\n\nDefault: " + n.Default + "."
	}
	return link.ReplaceAllString(text, "$1")
}
