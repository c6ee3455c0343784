package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// AvailableUpgrade is a release that a cluster can be brought to.
type AvailableUpgrade struct {
	Version cluster.Version   `json:"version"`
	Route   []cluster.Version `json:"route" nullable:"false" doc:"The releases on the way, ending with this one"`
}

// UpgradeRequest asks for an upgrade.
type UpgradeRequest struct {
	Version     string `json:"version,omitempty" doc:"Required. A channel, or an exact release"`
	Concurrency *int   `json:"concurrency,omitempty" doc:"How many workers may be out of service together. It is kept in the spec"`
}

type upgradeRequest struct {
	Named
	IfMatch string `header:"If-Match" doc:"The ETag of the cluster as it was seen"`
	DryRun  bool   `query:"dryRun" doc:"Only say what would happen"`
	Body    UpgradeRequest
}

func (h *handlers) routeUpgrades() {
	const path = "/clusters/{name}/upgrade"
	route(h, huma.Operation{
		OperationID: "list-upgrades", Method: http.MethodGet, Path: "/clusters/{name}/upgrades", Summary: "List the releases that a cluster can be upgraded to, oldest first",
	}, h.listUpgrades)
	route(h, huma.Operation{OperationID: "upgrade-cluster", Method: http.MethodPost, Path: path, Summary: "Upgrade a cluster", DefaultStatus: http.StatusAccepted}, h.upgrade)
	h.answersAsEdit(h.api.OpenAPI().Paths[path].Post)
}

func (h *handlers) listUpgrades(ctx context.Context, actor service.Actor, in *Named) (*reply[Page[AvailableUpgrade]], error) {
	upgrades, err := h.service.Upgrades(ctx, actor, in.Name)
	page := Page[AvailableUpgrade]{Items: []AvailableUpgrade{}}
	for _, upgrade := range upgrades {
		page.Items = append(page.Items, AvailableUpgrade(upgrade))
	}
	return &reply[Page[AvailableUpgrade]]{Body: page}, err
}

func (h *handlers) upgrade(ctx context.Context, actor service.Actor, in *upgradeRequest) (*applyReply, error) {
	conditions := Conditions{IfMatch: in.IfMatch}
	wanted, expect := service.UpgradeRequest(in.Body), conditions.precondition()
	if in.DryRun {
		preview, err := h.service.PreviewUpgrade(ctx, actor, in.Name, wanted, expect)
		return &applyReply{Status: http.StatusOK, Body: toDryRun(preview)}, cmp.Or(err, preview.Problems.Err())
	}
	return accepted(h.service.UpgradeCluster(ctx, actor, in.Name, wanted, expect))
}
