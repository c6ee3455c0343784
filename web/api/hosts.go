package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

const hostsPath, hostPath = "/accounts/{name}/hosts", hostsPath + "/{host}"

// NamedHost is a host of an account.
type NamedHost struct {
	Named
	Host string `path:"host"`
}

// Trust confirms the key that a host presents.
type Trust struct {
	Fingerprint string `json:"fingerprint" doc:"As ssh-keygen -l prints it on the host"`
}

type hostsRequest struct {
	Named
	Paging
}

type hostAddition struct {
	Named
	Body NewHost
}

type hostChange struct {
	NamedHost
	Body NewHost
}

type trustRequest struct {
	NamedHost
	Body Trust
}

type hostListRequest struct {
	Named
	DryRun bool `query:"dryRun" doc:"Only show how the list reads"`
	Body   NewHostList
}

type hostListReply struct {
	Status int
	Body   HostList
}

func (h *handlers) routeHosts() {
	route(h, huma.Operation{OperationID: "list-hosts", Method: http.MethodGet, Path: hostsPath, Summary: "List an account's hosts"},
		func(ctx context.Context, actor service.Actor, in *hostsRequest) (*reply[Page[HostRecord]], error) {
			hosts, err := h.service.Hosts(ctx, actor, in.Name)
			return paginate(hosts, &in.Paging, func(h service.HostInfo) string { return h.Name }, toHost), err
		})
	route(h, huma.Operation{OperationID: "get-host", Method: http.MethodGet, Path: hostPath, Summary: "Read a host, with its last checks"}, onHost(h.service.Host))
	route(h, huma.Operation{
		OperationID: "add-host", Method: http.MethodPost, Path: hostsPath, Summary: "Add a host, and check it", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, in *hostAddition) (*reply[HostRecord], error) {
		return hostReply(h.service.AddHost(ctx, actor, in.Name, in.Body.entry()))
	})
	route(h, huma.Operation{
		OperationID: "add-host-list", Method: http.MethodPost, Path: "/accounts/{name}/host-lists", DefaultStatus: http.StatusCreated,
		Summary: "Add all the hosts of a list, or none. They are checked afterwards", MaxBodyBytes: service.MaxListRequestBytes,
		Responses: map[string]*huma.Response{
			"200": {Description: "A dry run", Content: map[string]*huma.MediaType{"application/json": h.described(reflect.TypeFor[HostList]())}},
		},
	}, h.addHostList)
	route(h, huma.Operation{OperationID: "change-host", Method: http.MethodPut, Path: hostPath, Summary: "Change a host, and check it"},
		func(ctx context.Context, actor service.Actor, in *hostChange) (*reply[HostRecord], error) {
			return hostReply(h.service.ChangeHost(ctx, actor, in.Name, in.Host, in.Body.entry()))
		})
	route(h, huma.Operation{OperationID: "remove-host", Method: http.MethodDelete, Path: hostPath, Summary: "Take a host off the list. Nothing on it changes"},
		func(ctx context.Context, actor service.Actor, in *NamedHost) (*struct{}, error) {
			return nil, h.service.RemoveHost(ctx, actor, in.Name, in.Host)
		})
	h.routeHostChecks()
}

func (h *handlers) routeHostChecks() {
	route(h, huma.Operation{OperationID: "check-host", Method: http.MethodPost, Path: hostPath + "/check", Summary: "Check a host"}, onHost(h.service.CheckHost))
	route(h, huma.Operation{
		OperationID: "check-hosts", Method: http.MethodPost, Path: "/accounts/{name}/host-checks", Summary: "Have every host checked", DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.CheckHosts(ctx, actor, in.Name)
	})
	route(h, huma.Operation{OperationID: "trust-host", Method: http.MethodPost, Path: hostPath + "/trust", Summary: "Confirm a host's key, and check the host"},
		func(ctx context.Context, actor service.Actor, in *trustRequest) (*reply[HostRecord], error) {
			return hostReply(h.service.TrustHost(ctx, actor, in.Name, in.Host, in.Body.Fingerprint))
		})
	route(h, huma.Operation{
		OperationID: "clean-host", Method: http.MethodPost, Path: hostPath + "/clean", Summary: "Uninstall k3s or RKE2 from a forgotten host, with the local volumes that were not to be kept",
	}, onHost(h.service.CleanHost))
}

func onHost(do func(ctx context.Context, actor service.Actor, account, host string) (service.HostInfo, error)) func(context.Context, service.Actor, *NamedHost) (*reply[HostRecord], error) {
	return func(ctx context.Context, actor service.Actor, in *NamedHost) (*reply[HostRecord], error) {
		return hostReply(do(ctx, actor, in.Name, in.Host))
	}
}

func hostReply(host service.HostInfo, err error) (*reply[HostRecord], error) {
	if err != nil {
		return nil, err
	}
	return &reply[HostRecord]{Body: toHost(host)}, nil
}

func (h *handlers) addHostList(ctx context.Context, actor service.Actor, in *hostListRequest) (*hostListReply, error) {
	do, status := h.service.AddHostList, http.StatusCreated
	if in.DryRun {
		do, status = h.service.ReadHostList, http.StatusOK
	}
	reading, err := do(ctx, actor, in.Name, service.HostList{Text: in.Body.List, Defaults: in.Body.entry()})
	return &hostListReply{Status: status, Body: toHostList(reading)}, err
}
