package console

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/cluster"
)

// specFile is the user's spec. k3yard judges it, since it may know fields that this client does not.
type specFile struct {
	title string
	text  []byte
	doc   cluster.Document
}

func (c *Console) readSpec(ctx context.Context, file string) (*specFile, error) {
	spec := &specFile{title: file}
	if file == "-" {
		spec.title, c.attended = "Standard input", false
	}
	// Reading a pipe or a terminal can take for ever, and a signal must still end the program.
	done := make(chan error, 1)
	go func() { done <- spec.read(file, c.in) }()
	select {
	case err := <-done:
		return spec, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *specFile) read(file string, input io.Reader) (err error) {
	if file != "-" {
		opened, err := os.Open(filepath.Clean(file))
		if err != nil {
			return err
		}
		defer opened.Close()
		input = opened
	}
	if s.text, err = io.ReadAll(io.LimitReader(input, cluster.MaxSpecBytes+1)); err != nil {
		return err
	}
	s.doc, err = cluster.Parse(s.text)
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return s.faulty(problems)
	} else if err == nil && s.name() == "" {
		return s.faulty(s.doc.Report(cluster.Problems{{Location: "name", Message: "Give the cluster a name."}}))
	}
	return err
}

func (s *specFile) name() string { return strings.TrimSpace(s.doc.Spec.Name) }

// locate gives the field problems in k3yard's answer their lines. Other errors pass.
func (s *specFile) locate(err error) error {
	refusal, ok := errors.AsType[*client.Refusal](err)
	if !ok || len(refusal.Problems) == 0 {
		return err
	}
	doc, found := s.doc, slices.Clone(refusal.Problems)
	for i := range found {
		p := &found[i]
		if p.Location == "body" {
			p.Location = ""
		}
		// The document has no line for an unknown key but that of its own finding.
		if own := slices.IndexFunc(doc.Problems, func(o cluster.Problem) bool { return o.Location == p.Location && o.Location != "" }); own >= 0 {
			p.Line = cmp.Or(p.Line, doc.Problems[own].Line)
		}
	}
	doc.Problems = nil
	return s.faulty(doc.Report(found))
}

func (s *specFile) faulty(problems cluster.Problems) error {
	return failf(Failed, "%s has %s:\n%s", s.title, cluster.Count(len(problems), "problem"), strings.TrimSuffix(indent("  ", problems.Error()), "\n"))
}
