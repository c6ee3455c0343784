package charts

import (
	"archive/tar"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const maxUnpackedBytes = 5 << 20

var (
	// separator is where Helm cuts a rendered template, whatever YAML would make of the place.
	separator = regexp.MustCompile(`(?:^|\s*\n)---\s*`)
	semver    = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+].+)?$`)
)

// files are a chart's, by their paths below its folder.
type files map[string]string

// installPacked renders a chart that came in its HelmChart.
func installPacked(spec Spec, secrets Secrets) (Release, error) {
	content, err := unpack(spec.ChartContent)
	if err != nil {
		return Release{}, fmt.Errorf("chartContent is not a chart's archive: %w", err)
	}
	var metadata struct{ APIVersion, Name, Version string }
	if err := yaml.Unmarshal([]byte(content["Chart.yaml"]), &metadata); err != nil {
		return Release{}, fmt.Errorf("cannot load Chart.yaml: %w", err)
	}
	if metadata.APIVersion == "" || metadata.Name == "" || !semver.MatchString(metadata.Version) {
		return Release{}, errors.New("validation: Chart.yaml needs an apiVersion, a name and a semantic version")
	}
	// Its name must not make a stand-in take it for a published chart.
	release := Release{Chart: metadata.Name + ".tgz", Version: metadata.Version}
	if release.Values, err = spec.values(content["values.yaml"], secrets); err != nil {
		return Release{}, err
	}
	release.Objects, err = content.render(release.Values)
	return release, err
}

func unpack(encoded string) (files, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		return nil, err
	}
	content := files{}
	for archive := tar.NewReader(io.LimitReader(unzipped, maxUnpackedBytes)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return content, nil
		} else if err != nil {
			return nil, err
		}
		_, name, inFolder := strings.Cut(header.Name, "/")
		if !inFolder {
			return nil, fmt.Errorf("%s is not in the chart's folder", header.Name)
		}
		text, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		content[name] = string(text)
	}
}

func (f files) render(values Values) ([]json.RawMessage, error) {
	var objects []json.RawMessage
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if !strings.HasPrefix(name, "templates/") {
			continue
		}
		text, err := f.expand(name, values)
		if err != nil {
			return nil, err
		}
		for _, document := range separator.Split(strings.ReplaceAll(text, "<no value>", ""), -1) {
			object, err := yaml.YAMLToJSON([]byte(document))
			if err != nil {
				return nil, fmt.Errorf("YAML parse error on %s: %w", name, err)
			} else if string(object) != "null" {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}
