//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const resourceFormat = `{
  "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
  "metadata": {"name": "%[2]s.%[1]s"},
  "spec": {
    "group": %[1]q, "scope": %[4]q, "names": {"kind": %[3]q, "plural": %[2]q},
    "versions": [{
      "name": "v1", "served": true, "storage": true, "subresources": %[5]s,
      "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": %[6]s, "status": %[7]s}}}
    }]
  }
}`

// resource is a kind of object that k3s adds to Kubernetes.
type resource struct {
	group, kind, scope string
	subresources       string
	spec, status       reflect.Type
}

// installResources succeeds once both kinds can be listed.
func (s *server) installResources(ctx context.Context) error {
	return errors.Join(
		s.installResource(ctx, resource{
			group: "helm.cattle.io", kind: "HelmChart", scope: "Namespaced", subresources: `{"status": {}}`,
			spec: reflect.TypeFor[charts.Spec](), status: reflect.TypeOf(helmChart{}.Status),
		}),
		s.installResource(ctx, resource{
			group: "k3s.cattle.io", kind: "ETCDSnapshotFile", scope: "Cluster", subresources: `{}`,
			spec: reflect.TypeFor[snapshotSpec](), status: reflect.TypeFor[snapshotStatus](),
		}))
}

func (s *server) installResource(ctx context.Context, r resource) error {
	plural := strings.ToLower(r.kind) + "s"
	path := "/apis/" + r.group + "/v1/" + plural
	if s.kube.get(ctx, path, nil) == nil {
		return nil
	}
	spec, specErr := json.Marshal(schemaOf(r.spec))
	status, err := json.Marshal(schemaOf(r.status))
	if err := errors.Join(specErr, err); err != nil {
		return err
	}
	definition := json.RawMessage(fmt.Sprintf(resourceFormat, r.group, plural, r.kind, r.scope, r.subresources, spec, status))
	err = s.kube.post(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition, nil)
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return err
	}
	return s.kube.get(ctx, path, nil)
}

type schema struct {
	Type       string            `json:"type"`
	Properties map[string]schema `json:"properties,omitempty"`
	Items      *schema           `json:"items,omitempty"`
	FreeForm   bool              `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
}

// schemaOf lets the API server refuse the fields and types that an object does not have.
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
