package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/importer"
	"github.com/k3yard/k3yard/internal/service"
)

// Imported is another tool's cluster file as a spec.
type Imported struct {
	Spec     cluster.Spec    `json:"spec" doc:"For a new cluster. It does not take over the running one"`
	YAML     string          `json:"yaml" doc:"The same spec, as k3yard import prints it"`
	Release  string          `json:"release" doc:"The release of the tool whose defaults were taken, such as v1 or v2.6"`
	Warnings []ImportWarning `json:"warnings"`
}

// ImportWarning is one way in which the spec differs from the file.
type ImportWarning struct {
	Location string `json:"location" doc:"The file's key, or empty for the whole file"`
	Message  string `json:"message"`
	Line     int    `json:"line,omitempty"`
}

type importRequest struct {
	Account string `query:"account" doc:"The cloud account that the spec names"`
	Team    string `query:"team" doc:"The team that the spec names"`
	RawBody []byte `contentType:"application/yaml"`
}

func (h *handlers) routeImports() {
	route(h, huma.Operation{
		OperationID: "import-hetzner-k3s", Method: http.MethodPost, Path: "/imports/hetzner-k3s",
		Summary: "Turn a cluster file of hetzner-k3s into a spec, and store nothing", MaxBodyBytes: importer.MaxBytes + 1, SkipValidateBody: true,
	}, h.importHetznerK3s)
}

func (h *handlers) importHetznerK3s(ctx context.Context, actor service.Actor, in *importRequest) (*reply[Imported], error) {
	result, err := h.service.ImportHetznerK3s(ctx, actor, in.RawBody, importer.Options{Account: in.Account, Team: in.Team})
	if err != nil {
		return nil, err
	}
	imported := Imported{Spec: result.Spec, YAML: string(result.YAML), Release: result.Release, Warnings: make([]ImportWarning, len(result.Warnings))}
	for i, warning := range result.Warnings {
		imported.Warnings[i] = ImportWarning(warning)
	}
	return &reply[Imported]{Body: imported}, nil
}
