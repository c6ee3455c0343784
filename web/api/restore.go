package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// Restore is a restore or a recovery that is under way.
type Restore struct {
	Stage     cluster.RestoreStage `json:"stage" enum:"saving,fetching,stopping,resetting,reviving,rejoining"`
	Committed bool                 `json:"committed" doc:"It can no longer be withdrawn"`
	Snapshot  string               `json:"snapshot,omitempty" doc:"Absent for a recovery from a survivor's own data"`
	Seed      string               `json:"seed,omitempty" doc:"The server that becomes etcd's first member"`
}

// RestoreMode holds the two ways to ask for a restore.
type RestoreMode struct {
	DryRun  bool `query:"dryRun" doc:"Only say what would happen"`
	Confirm bool `query:"confirm" doc:"Without this, the answer is 409"`
}

// NewRestore asks for a snapshot to be restored.
type NewRestore struct {
	Snapshot string   `json:"snapshot,omitempty" doc:"Required: the snapshot's id"`
	Abandon  []string `json:"abandon,omitempty" doc:"Every server that still exists and does not answer. They are deleted"`
}

// NewRecovery asks for lost quorum to be recovered.
type NewRecovery struct {
	Survivor string   `json:"survivor,omitempty" doc:"Required: the server whose own data is kept"`
	Abandon  []string `json:"abandon,omitempty" doc:"Every server that still exists and does not answer. They are deleted"`
}

// RestorePlan is what a restore or a recovery does.
type RestorePlan struct {
	Snapshot     *Snapshot     `json:"snapshot,omitempty"`
	Survivor     string        `json:"survivor,omitempty"`
	Lost         []ServerState `json:"lost" nullable:"false" doc:"The servers that new machines replace"`
	Abandon      []string      `json:"abandon" nullable:"false" doc:"Those of them that the request must name"`
	Consequences []string      `json:"consequences" nullable:"false"`
}

// ServerState is how a control-plane server answered just now.
type ServerState struct {
	Name         string   `json:"name"`
	Gone         bool     `json:"gone" doc:"Its machine no longer exists"`
	Reachable    bool     `json:"reachable" doc:"It answers over SSH"`
	HasData      bool     `json:"hasData" doc:"It holds etcd data"`
	Running      bool     `json:"running" doc:"k3s or RKE2 runs"`
	APIReady     bool     `json:"apiReady"`
	LocalVolumes []string `json:"localVolumes,omitempty"`
}

// Recovery is the guide for a control plane that does not answer.
type Recovery struct {
	Healthy     bool             `json:"healthy" doc:"The API answers, and there are no options"`
	Servers     []ServerState    `json:"servers" nullable:"false"`
	Options     []RecoveryOption `json:"options" nullable:"false" doc:"From the one that loses least"`
	Recommended service.Way      `json:"recommended,omitempty" enum:"mend,recover,restore" doc:"The first option that is possible"`
}

// RecoveryOption is one way back.
type RecoveryOption struct {
	Way      service.Way `json:"way" enum:"mend,recover,restore"`
	Possible bool        `json:"possible"`
	Advice   string      `json:"advice"`
	Servers  []string    `json:"servers,omitempty" doc:"Those to mend, or the survivors to choose from"`
	Snapshot string      `json:"snapshot,omitempty" doc:"The newest that is within reach"`
}

type restoreRequest struct {
	Named
	RestoreMode
	Body NewRestore
}

type recoverRequest struct {
	Named
	RestoreMode
	Body NewRecovery
}

type restoreReply struct {
	Status int
	Body   RestorePlan
}

func (h *handlers) routeRestore() {
	op := func(id, method, path, summary string, status int) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/clusters/{name}" + path, Summary: summary, DefaultStatus: status}
	}
	route(h, op("restore-cluster", http.MethodPost, "/restore", "Restore a snapshot", http.StatusAccepted),
		func(ctx context.Context, actor service.Actor, in *restoreRequest) (*restoreReply, error) {
			return h.restore(ctx, actor, in.Name, in.RestoreMode, service.RestoreRequest{Snapshot: in.Body.Snapshot, Abandon: in.Body.Abandon})
		})
	route(h, op("withdraw-restore", http.MethodDelete, "/restore", "Withdraw a restore that has stopped nothing yet", http.StatusAccepted),
		func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
			return nil, h.service.WithdrawRestore(ctx, actor, in.Name)
		})
	route(h, op("get-recovery", http.MethodGet, "/recovery", "Ask each server how it stands, and say what would lose least", http.StatusOK),
		func(ctx context.Context, actor service.Actor, in *Named) (*reply[Recovery], error) {
			recovery, err := h.service.Recovery(ctx, actor, in.Name)
			return &reply[Recovery]{Body: toRecovery(recovery)}, err
		})
	route(h, op("recover-cluster", http.MethodPost, "/recover", "Recover lost quorum from a survivor's own data", http.StatusAccepted),
		func(ctx context.Context, actor service.Actor, in *recoverRequest) (*restoreReply, error) {
			if strings.TrimSpace(in.Body.Survivor) == "" {
				return nil, cluster.Problems{{Location: "survivor", Message: "Name the server whose data is kept."}}
			}
			return h.restore(ctx, actor, in.Name, in.RestoreMode, service.RestoreRequest{Survivor: in.Body.Survivor, Abandon: in.Body.Abandon})
		})
	h.describeDryRun("/clusters/{name}/restore", reflect.TypeFor[RestorePlan]())
	h.describeDryRun("/clusters/{name}/recover", reflect.TypeFor[RestorePlan]())
}

func (h *handlers) describeDryRun(path string, answer reflect.Type) {
	h.api.OpenAPI().Paths[path].Post.Responses["200"] = &huma.Response{
		Description: "A dry run", Content: map[string]*huma.MediaType{"application/json": h.described(answer)},
	}
}

func (h *handlers) restore(ctx context.Context, actor service.Actor, name string, mode RestoreMode, request service.RestoreRequest) (*restoreReply, error) {
	act, status := h.service.Restore, http.StatusAccepted
	if request.Confirmed = mode.Confirm; mode.DryRun {
		act, status = h.service.PreviewRestore, http.StatusOK
	}
	p, err := act(ctx, actor, name, request)
	body := RestorePlan{Survivor: p.Survivor, Lost: toServerStates(p.Lost), Abandon: append([]string{}, p.Silent()...), Consequences: p.Consequences}
	if p.Snapshot.ID != "" {
		body.Snapshot = new(toSnapshot(p.Snapshot))
	}
	return &restoreReply{Status: status, Body: body}, err
}

func toRestore(r *cluster.Restore) *Restore {
	if r == nil {
		return nil
	}
	return &Restore{Stage: r.Stage, Committed: r.Committed, Snapshot: r.Snapshot.ID, Seed: r.Seed}
}

func toServerStates(servers []service.Server) []ServerState {
	states := []ServerState{}
	for _, s := range servers {
		states = append(states, ServerState{
			Name: s.Name, Gone: s.Gone, Reachable: s.Reachable, HasData: s.HasData, Running: s.Running, APIReady: s.APIReady, LocalVolumes: s.LocalVolumes,
		})
	}
	return states
}

func toRecovery(r service.Recovery) Recovery {
	recovery := Recovery{Healthy: r.Healthy, Servers: toServerStates(r.Servers), Options: []RecoveryOption{}, Recommended: r.Recommended}
	for _, o := range r.Options {
		recovery.Options = append(recovery.Options, RecoveryOption{Way: o.Way, Possible: o.Possible, Advice: o.Advice, Servers: o.Servers, Snapshot: o.Snapshot.ID})
	}
	return recovery
}
