package conformance

import (
	"net/http"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// amend brings the description of July 2026 in line with the API and its SDK
// as they are now. Each change is a known difference: add none to get a pass.
func amend(doc *openapi3.T) {
	doc.Servers = openapi3.Servers{{URL: "/v1"}}
	// For 3.1, the validator would compile the schema anew for every message.
	doc.OpenAPI = "3.0.3"
	for _, item := range doc.Paths.Map() {
		for _, op := range item.Operations() {
			amendOperation(op)
		}
	}
	answerBalancerDeleteWithAction(doc)
	addNetworkMembers(doc)
}

func amendOperation(op *openapi3.Operation) {
	if op.RequestBody != nil {
		walkContent(op.RequestBody.Value.Content, allowIDsForNames)
	}
	for status, response := range op.Responses.Map() {
		walkContent(response.Value.Content, amendReply)
		// The validator knows only capitals for a range of statuses.
		if status == "4xx" || status == "5xx" {
			op.Responses.Set(status[:1]+"XX", response)
		}
	}
}

func allowIDsForNames(s *openapi3.Schema) {
	for name, property := range s.Properties {
		if name == "ssh_keys" && property.Value.Items != nil {
			property = property.Value.Items
		}
		if slices.Contains([]string{"ssh_keys", "server_type", "image", "load_balancer_type"}, name) {
			property.Value.Type = &openapi3.Types{openapi3.TypeString, openapi3.TypeInteger}
		}
	}
}

func amendReply(s *openapi3.Schema) {
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return name == "deprecated" })
	if assignee := s.Properties["assignee_type"]; assignee != nil {
		assignee.Value.Enum = append(assignee.Value.Enum, "unassigned")
	}
}

func answerBalancerDeleteWithAction(doc *openapi3.T) {
	balancer, attach := doc.Paths.Value("/load_balancers/{id}"), doc.Paths.Value("/load_balancers/{id}/actions/attach_to_network")
	if balancer != nil && attach != nil {
		balancer.Delete.Responses = attach.Post.Responses
	}
}

func addNetworkMembers(doc *openapi3.T) {
	const path = "/networks/{id}/members"
	network := doc.Paths.Value("/networks/{id}")
	if network == nil || doc.Paths.Value(path) != nil {
		return
	}
	body := openapi3.NewObjectSchema().WithRequired([]string{"members", "meta"})
	list := *network.Get
	list.Responses = openapi3.NewResponses(
		openapi3.WithStatus(http.StatusOK, &openapi3.ResponseRef{Value: openapi3.NewResponse().WithJSONSchema(body)}))
	list.Responses.Set("4XX", network.Get.Responses.Value("4XX"))
	list.Responses.Set("5XX", network.Get.Responses.Value("5XX"))
	doc.Paths.Set(path, &openapi3.PathItem{Get: &list})
}

func walkContent(content openapi3.Content, visit func(*openapi3.Schema)) {
	for _, media := range content {
		walk(media.Schema, visit)
	}
}

func walk(ref *openapi3.SchemaRef, visit func(*openapi3.Schema)) {
	if ref == nil {
		return
	}
	s := ref.Value
	visit(s)
	// The mappings name shared schemas, while the alternatives are written out in
	// place and would never match them. Each alternative fixes the field anyway.
	s.Discriminator = nil
	walk(s.Items, visit)
	for _, property := range s.Properties {
		walk(property, visit)
	}
	for _, part := range slices.Concat(s.AllOf, s.OneOf, s.AnyOf) {
		walk(part, visit)
	}
}
