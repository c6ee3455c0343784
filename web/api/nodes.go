package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// NamedNode is the node that a path names.
type NamedNode struct {
	Named
	Node string `path:"node"`
}

// Rehearsal is the parameter that turns a request for work into a question.
type Rehearsal struct {
	DryRun bool `query:"dryRun" doc:"Only say what would happen"`
}

// VolumeConfirmation accepts the loss of data.
type VolumeConfirmation struct {
	Volumes []string `json:"volumes,omitempty" doc:"For replace and confirm-volumes: each of the node's localVolumes"`
}

// NodeLog is the end of k3s's log on a node.
type NodeLog struct {
	Log string `json:"log"`
}

type nodeLogRequest struct {
	NamedNode
	Lines int `query:"lines" default:"200" doc:"From 1 to 2000"`
}

type nodeActionRequest struct {
	NamedNode
	Rehearsal
	Body *VolumeConfirmation
}

type renewRequest struct {
	Named
	Rehearsal
}

type workReply struct {
	Status int
	// Body has one type for a dry run, and another or no bytes otherwise.
	Body any
}

var nodeActionSummaries = map[cluster.NodeAction]string{
	cluster.CordonNode:         "Keep new pods off a node",
	cluster.UncordonNode:       "Let new pods onto a node again",
	cluster.DrainNode:          "Cordon a node and evict its pods",
	cluster.RebootNode:         "Drain a node, reboot it and uncordon it",
	cluster.ReplaceNode:        "Replace a node's machine, and resume the cluster",
	cluster.ForceNode:          "Delete the pods that hold up a drain",
	cluster.ConfirmNodeVolumes: "Accept the loss of a leaving node's local volumes",
	cluster.ForgetNode:         "Give up a host that is to be released, and leave it as not cleaned",
	cluster.WithdrawNode:       "Take back a drain, a reboot or a replacement",
}

func (h *handlers) routeNodes() {
	const path = "/clusters/{name}/nodes/{node}"
	route(h, huma.Operation{OperationID: "get-node", Method: http.MethodGet, Path: path, Summary: "Read a node, with its conditions and pods"}, h.getNode)
	route(h, huma.Operation{OperationID: "get-node-log", Method: http.MethodGet, Path: path + "/log", Summary: "Read the log of k3s or RKE2 on a node"}, h.getNodeLog)
	for _, action := range cluster.NodeActions() {
		routeWork(h, string(action)+"-node", path+"/"+string(action), nodeActionSummaries[action], h.actOnNode(action))
	}
	routeWork(h, "renew-certificates", "/clusters/{name}/certificates/renew", "Renew every node's certificates by a rolling restart", h.renewCertificates)
}

// routeWork registers a POST that answers 202, or 200 with the consequences for a dry run.
func routeWork[In any](h *handlers, id, path, summary string, handle func(context.Context, service.Actor, *In) (*workReply, error)) {
	route(h, huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary, DefaultStatus: http.StatusAccepted}, handle)
	responses := h.api.OpenAPI().Paths[path].Post.Responses
	responses["202"].Content = nil
	responses["200"] = &huma.Response{
		Description: "A dry run", Content: map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[cluster.Consequences]())},
	}
}

func (h *handlers) getNode(ctx context.Context, actor service.Actor, in *NamedNode) (*reply[NodeDetails], error) {
	n, err := h.service.Node(ctx, actor, in.Name, in.Node)
	if err != nil {
		return nil, err
	}
	reading, err := h.service.ReadNode(ctx, actor, in.Name, in.Node)
	return &reply[NodeDetails]{Body: toNodeDetails(n, reading)}, err
}

func (h *handlers) getNodeLog(ctx context.Context, actor service.Actor, in *nodeLogRequest) (*reply[NodeLog], error) {
	text, err := h.service.NodeLog(ctx, actor, in.Name, in.Node, in.Lines)
	return &reply[NodeLog]{Body: NodeLog{Log: text}}, err
}

func (h *handlers) actOnNode(action cluster.NodeAction) func(context.Context, service.Actor, *nodeActionRequest) (*workReply, error) {
	return func(ctx context.Context, actor service.Actor, in *nodeActionRequest) (*workReply, error) {
		if in.DryRun {
			return foreseen(h.service.PreviewNodeAction(ctx, actor, in.Name, in.Node, action))
		}
		request := service.NodeRequest{Node: in.Node, Action: action}
		if in.Body != nil {
			request.Volumes = in.Body.Volumes
		}
		return booked(h.service.ActOnNode(ctx, actor, in.Name, request))
	}
}

func (h *handlers) renewCertificates(ctx context.Context, actor service.Actor, in *renewRequest) (*workReply, error) {
	if in.DryRun {
		return foreseen(h.service.PreviewRenewal(ctx, actor, in.Name))
	}
	return booked(h.service.RenewCertificates(ctx, actor, in.Name))
}

func foreseen(consequences cluster.Consequences, err error) (*workReply, error) {
	return &workReply{Status: http.StatusOK, Body: consequences}, err
}

func booked(err error) (*workReply, error) {
	return &workReply{Status: http.StatusAccepted, Body: []byte{}}, err
}
