// Package kubeconfig merges an issued kubeconfig into the user's own. It edits the YAML as a tree,
// since client-go's types would drop comments and the fields that they do not know.
package kubeconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// Issued is a kubeconfig from k3yard.
type Issued struct {
	Text []byte
	// Dashboard is the address of the k3yard that issued it.
	Dashboard string
	// Rename, unless empty, takes the place of the name that k3yard gave its entries.
	Rename string
}

// Merged says what was written.
type Merged struct {
	File, Context string
	// Current says that kubectl uses this context.
	Current bool
}

// ClashError says that a name is taken by an entry that is not this cluster's.
type ClashError struct{ File, Kind, Name string }

func (e *ClashError) Error() string {
	return fmt.Sprintf("%s has a %s named %s that is not this cluster's", e.File, e.Kind, e.Name)
}

// Merge adds the issued entries to the files that kubectl reads, or renews them. It writes one file, whole or not at all.
func Merge(ctx context.Context, files []string, issued Issued) (Merged, error) {
	entries, err := issued.entries()
	if err != nil {
		return Merged{}, err
	}
	documents, err := readAll(files)
	if err != nil {
		return Merged{}, err
	}
	at := targetAmong(documents, entries)
	unlock, err := lock(ctx, documents[at].path)
	if err != nil {
		return Merged{}, err
	}
	defer unlock()
	target, err := read(documents[at].path)
	if err != nil {
		return Merged{}, err
	}
	documents[at] = target

	current, first := "", true
	for _, d := range documents {
		for _, e := range entries {
			if kind := e.clashIn(d.known); kind != "" {
				return Merged{}, &ClashError{File: d.path, Kind: kind, Name: e.name}
			}
		}
		current, first = cmp.Or(current, d.known.CurrentContext), first && len(d.known.Contexts) == 0
	}
	// Someone who has contexts and no current one has chosen that.
	makeCurrent := ""
	if first && current == "" {
		current, makeCurrent = entries[0].name, entries[0].name
	}
	text, err := target.with(entries, makeCurrent)
	if err != nil {
		return Merged{}, err
	}
	return Merged{File: target.path, Context: entries[0].name, Current: current == entries[0].name}, replace(target.path, text)
}

// targetAmong follows kubectl: the first file that has a name decides it, and a new one goes into the first file that exists.
func targetAmong(documents []*document, entries []entry) int {
	if at := slices.IndexFunc(documents, func(d *document) bool {
		return slices.ContainsFunc(entries, func(e entry) bool {
			return find(d.known.Clusters, e.name) != nil || find(d.known.Users, e.name) != nil
		})
	}); at >= 0 {
		return at
	}
	return max(slices.IndexFunc(documents, func(d *document) bool { return d.exists }), 0)
}
