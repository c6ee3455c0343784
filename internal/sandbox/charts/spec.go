package charts

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Spec is the spec of a helm.cattle.io/v1 HelmChart.
type Spec struct {
	Chart                 string          `json:"chart,omitempty"`
	Repo                  string          `json:"repo,omitempty"`
	Version               string          `json:"version,omitempty"`
	ChartContent          string          `json:"chartContent,omitempty"`
	TargetNamespace       string          `json:"targetNamespace,omitempty"`
	CreateNamespace       bool            `json:"createNamespace,omitempty"`
	Bootstrap             bool            `json:"bootstrap,omitempty"`
	Set                   Values          `json:"set,omitempty"`
	Values                Values          `json:"values,omitempty"`
	ValuesContent         string          `json:"valuesContent,omitempty"`
	ValuesSecrets         []ValuesSecret  `json:"valuesSecrets,omitempty"`
	FailurePolicy         string          `json:"failurePolicy,omitempty"`
	Timeout               string          `json:"timeout,omitempty"`
	BackOffLimit          *int32          `json:"backOffLimit,omitempty"`
	JobImage              string          `json:"jobImage,omitempty"`
	AuthSecret            *Reference      `json:"authSecret,omitempty"`
	AuthPassCredentials   bool            `json:"authPassCredentials,omitempty"`
	DockerRegistrySecret  *Reference      `json:"dockerRegistrySecret,omitempty"`
	RepoCA                string          `json:"repoCA,omitempty"`
	RepoCAConfigMap       *Reference      `json:"repoCAConfigMap,omitempty"`
	InsecureSkipTLSVerify bool            `json:"insecureSkipTLSVerify,omitempty"`
	PlainHTTP             bool            `json:"plainHTTP,omitempty"`
	TakeOwnership         bool            `json:"takeOwnership,omitempty"`
	ServerSide            string          `json:"serverSide,omitempty"`
	ForceConflicts        bool            `json:"forceConflicts,omitempty"`
	Driver                string          `json:"driver,omitempty"`
	HelmVersion           string          `json:"helmVersion,omitempty"`
	PodSecurityContext    json.RawMessage `json:"podSecurityContext,omitempty"`
	SecurityContext       json.RawMessage `json:"securityContext,omitempty"`
}

// Reference names an object in the HelmChart's namespace.
type Reference struct {
	Name string `json:"name,omitempty"`
}

// ValuesSecret names keys of a Secret that each hold a values file.
type ValuesSecret struct {
	Name          string   `json:"name,omitempty"`
	Keys          []string `json:"keys,omitempty"`
	IgnoreUpdates bool     `json:"ignoreUpdates,omitempty"`
}

// Values is a tree of Helm values, as decoded from JSON.
type Values map[string]any

// values merges every source of values, in rising precedence.
func (s Spec) values(defaults string, secrets Secrets) (Values, error) {
	merged := Values{}
	for _, file := range []string{defaults, s.ValuesContent} {
		if err := merged.mergeFile(file); err != nil {
			return nil, err
		}
	}
	merged.merge(s.Values)
	for _, source := range s.ValuesSecrets {
		for _, key := range source.Keys {
			file, ok := secrets(source.Name, key)
			if !ok && !source.IgnoreUpdates {
				return nil, fmt.Errorf("couldn't find key %s in Secret %s", key, source.Name)
			}
			if err := merged.mergeFile(file); err != nil {
				return nil, err
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.Set)) {
		merged.merge(setValue(path, s.Set[path]))
	}
	return merged, nil
}

func (v Values) mergeFile(file string) error {
	var parsed Values
	if err := yaml.Unmarshal([]byte(file), &parsed); err != nil {
		return fmt.Errorf("failed to parse values: %w", err)
	}
	v.merge(parsed)
	return nil
}

// merge follows Helm: maps merge, null removes a key, all else replaces.
func (v Values) merge(over map[string]any) {
	for key, value := range over {
		switch value := value.(type) {
		case nil:
			delete(v, key)
		case map[string]any:
			below, ok := v[key].(map[string]any)
			if !ok {
				below = map[string]any{}
				v[key] = below
			}
			Values(below).merge(value)
		default:
			v[key] = value
		}
	}
}

// setValue expands one entry of spec.set. The Helm controller passes true,
// false and null untyped, so they never arrive as strings.
func setValue(path string, value any) map[string]any {
	if text, ok := value.(string); ok {
		switch strings.ToLower(text) {
		case "true":
			value = true
		case "false":
			value = false
		case "null":
			value = nil
		}
	}
	const escapedDot = "\x00"
	keys := strings.Split(strings.ReplaceAll(path, `\.`, escapedDot), ".")
	var tree map[string]any
	for _, key := range slices.Backward(keys) {
		tree = map[string]any{strings.ReplaceAll(key, escapedDot, "."): value}
		value = tree
	}
	return tree
}

// decode fills a struct with the part of the values that it has fields for.
func (v Values) decode(into any) error {
	encoded, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}
