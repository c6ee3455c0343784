package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// TokenRotation is how far an account's token has got into its clusters.
type TokenRotation struct {
	ReplacedAt time.Time     `json:"replacedAt,omitzero" doc:"Left out for the account's first token"`
	Done       bool          `json:"done" doc:"No cluster that k3yard runs needs an earlier token. Detached ones may"`
	Holders    []TokenHolder `json:"holders" nullable:"false" doc:"The clusters that hold another token than the account's"`
}

// TokenHolder is a cluster that holds another token than its account's.
type TokenHolder struct {
	Cluster string `json:"cluster"`
	Team    string `json:"team"`
	Reason  string `json:"reason" enum:"updating,unreachable,paused,unreviewed,failed,deleting,detached"`
	Advice  string `json:"advice"`
}

func (h *handlers) routeTokenRotation() {
	route(h, huma.Operation{
		OperationID: "get-token-rotation", Method: http.MethodGet, Path: "/accounts/{name}/rotation", Summary: "List the clusters that still hold an account's earlier token",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*reply[TokenRotation], error) {
		rotation, err := h.service.TokenRotation(ctx, actor, in.Name)
		body := TokenRotation{ReplacedAt: rotation.ReplacedAt, Done: rotation.Done(), Holders: []TokenHolder{}}
		for _, holder := range rotation.Holders {
			body.Holders = append(body.Holders, TokenHolder{Cluster: holder.Cluster, Team: holder.Team, Reason: string(holder.Holdup), Advice: holder.Holdup.Advice()})
		}
		return &reply[TokenRotation]{Body: body}, err
	})
}
