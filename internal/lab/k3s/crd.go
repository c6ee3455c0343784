//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const chartResourceFormat = `{
  "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
  "metadata": {"name": "helmcharts.helm.cattle.io"},
  "spec": {
    "group": "helm.cattle.io", "scope": "Namespaced", "names": {"kind": "HelmChart", "plural": "helmcharts"},
    "versions": [{
      "name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
      "schema": {"openAPIV3Schema": {"type": "object", "properties": {
        "spec": %s,
        "status": {"type": "object", "properties": {"jobName": {"type": "string"}}}
      }}}
    }]
  }
}`

// installChartResource succeeds once HelmCharts can be listed.
func (s *server) installChartResource(ctx context.Context) error {
	if s.kube.get(ctx, chartsPath, nil) == nil {
		return nil
	}
	spec, err := json.Marshal(schemaOf(reflect.TypeFor[charts.Spec]()))
	if err != nil {
		return err
	}
	definition := json.RawMessage(fmt.Sprintf(chartResourceFormat, spec))
	err = s.kube.post(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition, nil)
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return err
	}
	return s.kube.get(ctx, chartsPath, nil)
}

type schema struct {
	Type       string            `json:"type"`
	Properties map[string]schema `json:"properties,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	FreeForm   bool              `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
}

// schemaOf lets the API server refuse the fields and types that a HelmChart does not have.
func schemaOf(t reflect.Type) schema {
	switch kind := t.Kind(); {
	case kind == reflect.Map, t == reflect.TypeFor[json.RawMessage]():
		return schema{Type: "object", FreeForm: true}
	case kind == reflect.Pointer:
		return schemaOf(t.Elem())
	case kind == reflect.Slice:
		return schema{Type: "array", Items: new(schemaOf(t.Elem()))}
	case kind == reflect.Struct:
		properties := map[string]schema{}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			properties[name] = schemaOf(field.Type)
		}
		return schema{Type: "object", Properties: properties}
	case kind == reflect.Bool:
		return schema{Type: "boolean"}
	case kind == reflect.String:
		return schema{Type: "string"}
	default:
		return schema{Type: "integer"}
	}
}
