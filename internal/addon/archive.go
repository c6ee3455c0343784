package addon

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// Both templates print data, which Helm does not evaluate again. They print JSON, in which nothing
// can be taken for the start of a document, and where "<no value>", which Helm would delete, is escaped.
const (
	manifestTemplate = `{{ .Files.Get "objects.yaml" }}`
	valuesTemplate   = "{{ range .Values }}{{ if . }}---\n{{ toJson . }}\n{{ end }}{{ end }}"
)

// rawInJSON are the characters that JSON leaves as they are, and YAML refuses or takes for a line break.
var rawInJSON = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

type chartFile struct{ name, content string }

// Archive packs the chart of an add-on that is in no repository, and is nil for any other. The same input gives the same bytes.
func (c Chart) Archive() ([]byte, error) {
	if c.Chart != "" {
		return nil, nil
	}
	files := []chartFile{{"Chart.yaml", fmt.Sprintf("apiVersion: v2\nname: %q\nversion: 1.0.0\nappVersion: %q\n", c.Name, c.Version)}}
	if c.manifest == nil {
		return pack(c.Name, append(files, chartFile{"templates/objects.yaml", valuesTemplate}))
	}
	objects, err := objectsOf(c.manifest)
	if err != nil {
		return nil, err
	}
	var documents bytes.Buffer
	for _, o := range objects {
		documents.WriteString("---\n")
		if err := json.NewEncoder(&documents).Encode(o); err != nil {
			return nil, err
		}
	}
	text := rawInJSON.ReplaceAllStringFunc(documents.String(), func(raw string) string { return fmt.Sprintf(`\u%04x`, []rune(raw)[0]) })
	return pack(c.Name, append(files, chartFile{"templates/objects.yaml", manifestTemplate}, chartFile{"objects.yaml", text}))
}

func pack(folder string, files []chartFile) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, file := range files {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + file.name, Mode: 0o644, Size: int64(len(file.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(file.content)); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}
