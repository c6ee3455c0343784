package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// Amount is money as a decimal string. A JSON number is taken too, by its digits.
type Amount string

// UnmarshalJSON never goes through a float.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if text := string(data); text != "null" {
		*a = Amount(strings.Trim(text, `"`))
	}
	return nil
}

// Schema describes both forms.
func (Amount) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

// TeamLimits are a team's guard rails. One that is left out is none.
type TeamLimits struct {
	MonthlyBudget  Amount   `json:"monthlyBudget,omitempty"`
	BudgetCurrency string   `json:"budgetCurrency,omitempty" doc:"Such as EUR. Left out, the budget is in the currency of the team's oldest cluster"`
	MaxClusters    *int     `json:"maxClusters,omitempty"`
	MaxNodes       *int     `json:"maxNodes,omitempty"`
	MaxLifetime    string   `json:"maxLifetime,omitempty" doc:"Such as 7d"`
	TemplatesOnly  bool     `json:"templatesOnly,omitempty"`
	Templates      []string `json:"templates,omitempty" doc:"The only templates that the team may use"`
}

// NewTeam asks for a team.
type NewTeam struct {
	Name string `json:"name,omitempty" doc:"Required"`
	TeamLimits
}

// Team is a team, as the caller sees it.
type Team struct {
	Name string `json:"name"`
	TeamLimits
	Role      team.Role `json:"role" doc:"The caller's"`
	Clusters  int       `json:"clusters"`
	Accounts  []string  `json:"accounts" nullable:"false"`
	CreatedAt time.Time `json:"createdAt"`
}

type limitsRequest struct {
	Named
	Body TeamLimits
}

func (h *handlers) routeTeams() {
	route(h, huma.Operation{OperationID: "list-teams", Method: http.MethodGet, Path: "/teams", Summary: "List your teams"},
		func(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Team]], error) {
			teams, err := h.service.Teams(ctx, actor)
			return paginate(teams, in, func(t service.TeamInfo) string { return t.Name }, toTeam), err
		})
	route(h, huma.Operation{OperationID: "get-team", Method: http.MethodGet, Path: "/teams/{name}", Summary: "Read a team"},
		func(ctx context.Context, actor service.Actor, in *Named) (*reply[Team], error) {
			return teamReply(h.service.Team(ctx, actor, in.Name))
		})
	route(h, huma.Operation{OperationID: "create-team", Method: http.MethodPost, Path: "/teams", Summary: "Create a team", DefaultStatus: http.StatusCreated},
		func(ctx context.Context, actor service.Actor, in *struct{ Body NewTeam }) (*reply[Team], error) {
			return teamReply(h.service.CreateTeam(ctx, actor, in.Body.Name, in.Body.written()))
		})
	route(h, huma.Operation{OperationID: "set-team-limits", Method: http.MethodPut, Path: "/teams/{name}/limits", Summary: "Replace a team's limits"},
		func(ctx context.Context, actor service.Actor, in *limitsRequest) (*reply[Team], error) {
			return teamReply(h.service.SetLimits(ctx, actor, in.Name, in.Body.written()))
		})
	route(h, huma.Operation{OperationID: "delete-team", Method: http.MethodDelete, Path: "/teams/{name}", Summary: "Delete a team that has no clusters"},
		func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
			return nil, h.service.DeleteTeam(ctx, actor, in.Name)
		})
}

func (l TeamLimits) written() team.WrittenLimits {
	count := func(n *int) string {
		if n == nil {
			return ""
		}
		return strconv.Itoa(*n)
	}
	return team.WrittenLimits{
		MonthlyBudget: string(l.MonthlyBudget), MaxClusters: count(l.MaxClusters), MaxNodes: count(l.MaxNodes), MaxLifetime: l.MaxLifetime,
		BudgetCurrency: l.BudgetCurrency, TemplatesOnly: l.TemplatesOnly, Templates: l.Templates,
	}
}

func teamReply(t service.TeamInfo, err error) (*reply[Team], error) {
	return &reply[Team]{Body: toTeam(t)}, err
}

func toTeam(t service.TeamInfo) Team {
	written := t.Written()
	return Team{
		Name: t.Name, Role: t.Role, Clusters: t.Clusters, Accounts: append([]string{}, t.Accounts...), CreatedAt: t.CreatedAt,
		TeamLimits: TeamLimits{
			MonthlyBudget: Amount(written.MonthlyBudget), MaxClusters: t.MaxClusters, MaxNodes: t.MaxNodes, MaxLifetime: written.MaxLifetime,
			BudgetCurrency: t.BudgetCurrency, TemplatesOnly: t.TemplatesOnly, Templates: t.Templates,
		},
	}
}
