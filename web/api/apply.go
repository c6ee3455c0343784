package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// Conditions are the headers that guard against a lost update.
type Conditions struct {
	IfMatch     string `header:"If-Match" doc:"The ETag that the edit was made from, or * for any that exists"`
	IfNoneMatch string `header:"If-None-Match" doc:"* refuses a name that exists"`
}

type applyRequest struct {
	Named
	Conditions
	Consent
	DryRun bool `query:"dryRun" doc:"Only say what would change, and at what price"`
	// RawBody goes to the parser that the dashboard and validate use.
	RawBody []byte `contentType:"application/yaml"`
}

type applyReply struct {
	Status int
	ETag   string `header:"ETag"`
	// Body is a Cluster, or a DryRun.
	Body any
}

func (h *handlers) routeApply() {
	const path = "/clusters/{name}"
	route(h, huma.Operation{
		OperationID: "apply-cluster", Method: http.MethodPut, Path: path, Summary: "Create a cluster or change its spec",
		DefaultStatus: http.StatusAccepted, MaxBodyBytes: cluster.MaxSpecBytes, SkipValidateBody: true,
	}, h.apply)

	op := h.api.OpenAPI().Paths[path].Put
	h.takesSpec(op)
	h.answersAsEdit(op)
	h.routeUpgrades()
	h.routeSpecs()
}

// answersAsEdit describes an answer that has no one Go type.
func (h *handlers) answersAsEdit(op *huma.Operation) {
	op.Responses["202"].Content = map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[Cluster]())}
	op.Responses["200"] = &huma.Response{Description: "A dry run", Content: map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[DryRun]())}}
}

func (h *handlers) described(t reflect.Type) *huma.MediaType {
	return &huma.MediaType{Schema: h.api.OpenAPI().Components.Schemas.Schema(t, true, "")}
}

func (h *handlers) takesSpec(op *huma.Operation) {
	spec := h.described(reflect.TypeFor[cluster.Spec]())
	op.RequestBody.Content = map[string]*huma.MediaType{"application/json": spec, "application/yaml": spec}
	op.RequestBody.Description = "A cluster spec, which may leave its name to the address. " + prefix + specSchemaPath + " explains each key, and has the other forms that are read."
}

func (h *handlers) apply(ctx context.Context, actor service.Actor, in *applyRequest) (*applyReply, error) {
	doc, err := parseNamed(in.RawBody, in.Name)
	if err != nil {
		return nil, err
	}
	if in.DryRun {
		return h.dryRun(ctx, actor, doc, in.precondition())
	}
	expect := in.precondition()
	expect.Confirm = in.confirmation()
	return accepted(h.service.ApplyCluster(ctx, actor, doc, expect))
}

func accepted(c service.ClusterInfo, err error) (*applyReply, error) {
	if err != nil {
		return nil, withAdvice(err)
	}
	return &applyReply{Status: http.StatusAccepted, ETag: entityTag(c), Body: toCluster(c)}, nil
}

// parseNamed reads a spec that takes its name from the address.
func parseNamed(body []byte, name string) (cluster.Document, error) {
	doc, err := cluster.Parse(body)
	if own := cmp.Or(strings.TrimSpace(doc.Spec.Name), name); own != name {
		doc.Problems.Addf("name", "The spec is named %s, and the address %s.", cluster.Quote(own), cluster.Quote(name))
	}
	doc.Spec.Name = name
	return doc, err
}

func (h *handlers) dryRun(ctx context.Context, actor service.Actor, doc cluster.Document, expect service.Precondition) (*applyReply, error) {
	if err := h.service.CheckPrecondition(ctx, actor, doc.Spec.Name, expect); err != nil {
		return nil, err
	}
	preview, err := h.service.PreviewCluster(ctx, actor, doc, expect)
	return &applyReply{Status: http.StatusOK, Body: toDryRun(preview)}, cmp.Or(err, preview.Problems.Err())
}

func entityTag(c service.ClusterInfo) string {
	return strconv.Quote(strconv.FormatInt(c.Generation, 10))
}

func (in *Conditions) precondition() service.Precondition {
	expect := service.Precondition{MustBeNew: strings.TrimSpace(in.IfNoneMatch) == "*"}
	tag := strings.TrimSpace(in.IfMatch)
	if expect.MustExist = tag != ""; tag == "" || tag == "*" {
		return expect
	}
	// A proxy that compresses may have weakened the tag.
	generation, err := strconv.ParseInt(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`), 10, 64)
	if expect.Generation = generation; err != nil || generation == 0 {
		expect.Generation = -1 // No cluster has it.
	}
	return expect
}
