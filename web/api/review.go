package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// ClusterResumption is how a restored cluster is taken up.
type ClusterResumption struct {
	KeptSSHKeys
	Paused bool `json:"paused,omitempty" doc:"Leave it paused, so that its spec can be edited first. The outcome needs-pause requires this"`
}

// KeptSSHKeys chooses among the review's SSH keys.
type KeptSSHKeys struct {
	SSHKeys []string `json:"sshKeys,omitempty" doc:"The fingerprints of the keys that stay. Every other key leaves the spec and the machines"`
}

// ResumedClusters names the clusters that matched.
type ResumedClusters struct {
	Resumed []string `json:"resumed"`
}

// AccessChoice names what works again. All else ends.
type AccessChoice struct {
	People       []string `json:"people,omitempty" doc:"By id. Everyone else is disabled"`
	Tokens       []string `json:"tokens,omitempty" doc:"By id. Every other token is deleted"`
	Webhooks     []string `json:"webhooks,omitempty" doc:"By name. Every other webhook is deleted"`
	SingleSignOn bool     `json:"singleSignOn,omitempty" doc:"Without this, its settings are deleted"`
	Admin        string   `json:"admin,omitempty" doc:"The email address of someone, new or not, who gets a link that makes them an admin with a new password"`
}

// ReopenedAccess has a link if the choice named an admin.
type ReopenedAccess struct {
	AdminLink string    `json:"adminLink,omitempty" doc:"Shown once. Without a public URL it is only a path"`
	Expires   time.Time `json:"expires,omitzero"`
}

type resumeRestoredRequest struct {
	Named
	Body *ClusterResumption
}

type confirmRestoredKeyRequest struct {
	Named
	Body PresentedHostKey
}

type forgetRestoredRequest struct {
	Named
	Confirm string `query:"confirm" doc:"Required: the cluster's name"`
}

type resumeMatchingRequest struct{ Body *KeptSSHKeys }

type reopenAccessRequest struct{ Body AccessChoice }

func (h *handlers) routeReview() {
	const cluster = "/review/clusters/{name}"
	route(h, huma.Operation{
		OperationID: "get-review", Method: http.MethodGet, Path: "/review", Summary: "Compare a restored k3yard's data with its clusters",
	}, func(ctx context.Context, actor service.Actor, _ *struct{}) (*reply[RestoreReview], error) {
		review, err := h.service.RestoreReview(ctx, actor)
		return &reply[RestoreReview]{toRestoreReview(review)}, err
	})
	route(h, huma.Operation{
		OperationID: "resume-matching-clusters", Method: http.MethodPost, Path: "/review/resume", Summary: "Resume every restored cluster that matches its record",
	}, h.resumeMatching)
	route(h, huma.Operation{
		OperationID: "resume-restored-cluster", Method: http.MethodPost, Path: cluster + "/resume", Summary: "Resume a restored cluster as it stands",
		DefaultStatus: http.StatusAccepted,
	}, h.resumeRestored)
	route(h, huma.Operation{
		OperationID: "confirm-restored-host-key", Method: http.MethodPost, Path: cluster + "/host-keys", Summary: "Trust the host key that a machine presents",
		DefaultStatus: http.StatusNoContent,
	}, func(ctx context.Context, actor service.Actor, in *confirmRestoredKeyRequest) (*struct{}, error) {
		return nil, h.service.ConfirmRestoredHostKey(ctx, actor, in.Name, service.PresentedKey(in.Body))
	})
	route(h, huma.Operation{
		OperationID: "forget-restored-cluster", Method: http.MethodPost, Path: cluster + "/forget", Summary: "Drop the record of a restored cluster that cannot be resumed",
		DefaultStatus: http.StatusNoContent,
	}, func(ctx context.Context, actor service.Actor, in *forgetRestoredRequest) (*struct{}, error) {
		return nil, h.service.ForgetRestored(ctx, actor, in.Name, in.Confirm)
	})
	route(h, huma.Operation{
		OperationID: "reopen-access", Method: http.MethodPost, Path: "/review/access", Summary: "Choose who has access after a restore, and end the suspension",
	}, h.reopenAccess)
}

func (h *handlers) resumeMatching(ctx context.Context, actor service.Actor, in *resumeMatchingRequest) (*reply[ResumedClusters], error) {
	var keys []string
	if in.Body != nil {
		keys = in.Body.SSHKeys
	}
	resumed, err := h.service.ResumeMatching(ctx, actor, keys)
	return &reply[ResumedClusters]{ResumedClusters{Resumed: append([]string{}, resumed...)}}, err
}

func (h *handlers) resumeRestored(ctx context.Context, actor service.Actor, in *resumeRestoredRequest) (*struct{}, error) {
	var how service.Resumption
	if in.Body != nil {
		how = service.Resumption{SSHKeys: in.Body.SSHKeys, Paused: in.Body.Paused}
	}
	return nil, h.service.ResumeRestored(ctx, actor, in.Name, how)
}

func (h *handlers) reopenAccess(ctx context.Context, actor service.Actor, in *reopenAccessRequest) (*reply[ReopenedAccess], error) {
	link, err := h.service.ReopenAccess(ctx, actor, service.AccessChoice(in.Body))
	var answer ReopenedAccess
	if link.Token != "" {
		answer = ReopenedAccess{AdminLink: h.service.PublicURL() + link.Path(), Expires: link.Expires}
	}
	return &reply[ReopenedAccess]{answer}, err
}
