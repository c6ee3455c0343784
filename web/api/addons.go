package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// AddonDetails is an add-on's state, with its Deployments, StatefulSets and DaemonSets as they are now.
type AddonDetails struct {
	cluster.AddonStatus
	Workloads []cluster.Workload `json:"workloads,omitempty"`
}

// AddonList is a cluster's add-ons.
type AddonList struct {
	Addons  []AddonDetails `json:"addons"`
	Trouble string         `json:"trouble,omitempty" doc:"Why the workloads could not be read"`
}

// AddonLog is the end of the log of an add-on's job.
type AddonLog struct {
	Log string `json:"log"`
}

type addonLogRequest struct {
	Named
	Addon string `path:"addon"`
}

func (h *handlers) routeAddons() {
	const path = "/clusters/{name}/addons"
	route(h, huma.Operation{OperationID: "list-addons", Method: http.MethodGet, Path: path, Summary: "Read the add-ons' states and workloads"}, h.listAddons)
	route(h, huma.Operation{OperationID: "get-addon-log", Method: http.MethodGet, Path: path + "/{addon}/log", Summary: "Read the log of an add-on's job"}, h.getAddonLog)
}

func (h *handlers) listAddons(ctx context.Context, actor service.Actor, in *Named) (*reply[AddonList], error) {
	reading, err := h.service.ReadAddons(ctx, actor, in.Name)
	list := AddonList{Addons: []AddonDetails{}, Trouble: reading.Trouble}
	for _, a := range reading.Addons {
		list.Addons = append(list.Addons, AddonDetails{AddonStatus: a, Workloads: reading.Workloads[a.Name]})
	}
	return &reply[AddonList]{Body: list}, err
}

func (h *handlers) getAddonLog(ctx context.Context, actor service.Actor, in *addonLogRequest) (*reply[AddonLog], error) {
	text, err := h.service.AddonLog(ctx, actor, in.Name, in.Addon)
	return &reply[AddonLog]{Body: AddonLog{Log: text}}, err
}
