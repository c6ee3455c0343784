package api

import (
	"bytes"
	"context"
	"mime"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/spreadsheet"
)

// CostReport is an estimate from net list prices, for one month in UTC.
type CostReport struct {
	Month      ledger.Month    `json:"month"`
	Months     []ledger.Month  `json:"months" nullable:"false" doc:"Those that can be asked for, newest first"`
	Statements []CostStatement `json:"statements" nullable:"false" doc:"One for each currency, with simulated accounts apart"`
	OnHosts    []string        `json:"onHosts,omitempty" doc:"The clusters on existing hosts, which have no cloud bill and are in no statement"`
}

// CostFigures are decimal strings. The rates are zero for a month that is over.
type CostFigures struct {
	Hourly      string `json:"hourly"`
	Monthly     string `json:"monthly"`
	Spent       string `json:"spent"`
	RateUnknown bool   `json:"rateUnknown,omitempty" doc:"hourly and monthly leave out something whose price is unknown"`
	UnknownDays []int  `json:"unknownDays,omitempty" doc:"The days of the month on which spent does so"`
}

// CostStatement is the costs that can be added up.
type CostStatement struct {
	Currency  string `json:"currency"`
	Simulated bool   `json:"simulated"`
	CostFigures
	Days  []string    `json:"days" nullable:"false" doc:"What was spent on each day from the first"`
	Teams []TeamCosts `json:"teams" nullable:"false"`
}

// TeamCosts is one team's part of a statement.
type TeamCosts struct {
	Name string `json:"name"`
	CostFigures
	Clusters []ClusterCosts `json:"clusters" nullable:"false"`
}

// ClusterCosts is one cluster's part of a statement.
type ClusterCosts struct {
	Name    string `json:"name"`
	Account string `json:"account"`
	Deleted bool   `json:"deleted" doc:"Its rates are then those of the volumes that it left"`
	CostFigures
}

// TeamUsage is what counts against a team's limits.
type TeamUsage struct {
	Currency        string   `json:"currency,omitempty"`
	Committed       string   `json:"committed" doc:"The worst case, a month"`
	Running         string   `json:"running" doc:"What exists now, a month"`
	OtherCurrencies []string `json:"otherCurrencies,omitempty" doc:"Those of costs that the amounts leave out"`
	Unknown         bool     `json:"unknown,omitempty" doc:"The amounts leave out something whose price is unknown"`
	Clusters        int      `json:"clusters"`
	Nodes           int      `json:"nodes"`
	Overspending    bool     `json:"overspending"`
}

type costsRequest struct {
	Month ledger.Month `query:"month" doc:"Such as 2026-12. The default is the present one"`
	Team  string       `query:"team" doc:"The default is all of the caller's"`
}

type costsFile struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (h *handlers) routeCosts() {
	route(h, huma.Operation{OperationID: "get-costs", Method: http.MethodGet, Path: "/costs", Summary: "Estimate a month's costs from list prices"}, h.getCosts)
	route(h, huma.Operation{
		OperationID: "export-costs", Method: http.MethodGet, Path: "/costs/export", Summary: "Export the estimate as CSV, by day and cluster",
		Responses: map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}}}},
	}, h.exportCosts)
	route(h, huma.Operation{OperationID: "get-team-usage", Method: http.MethodGet, Path: "/teams/{name}/usage", Summary: "Read what counts against a team's limits"},
		func(ctx context.Context, actor service.Actor, in *Named) (*reply[TeamUsage], error) {
			u, err := h.service.TeamUsage(ctx, actor, in.Name)
			return &reply[TeamUsage]{Body: TeamUsage{
				Currency: u.Currency, Committed: u.Committed.StringFixed(2), Running: u.Running.StringFixed(2), OtherCurrencies: u.OtherCurrencies,
				Unknown: u.Unknown, Clusters: u.Clusters, Nodes: u.Nodes, Overspending: u.Overspending,
			}}, err
		})
}

func (h *handlers) getCosts(ctx context.Context, actor service.Actor, in *costsRequest) (*reply[CostReport], error) {
	costs, err := h.service.Costs(ctx, actor, in.Month, in.Team)
	report := CostReport{Month: costs.Month, Months: append([]ledger.Month{}, costs.Months...), Statements: []CostStatement{}}
	for _, statement := range costs.Statements {
		report.Statements = append(report.Statements, toCostStatement(statement))
	}
	for _, c := range costs.OnHosts {
		report.OnHosts = append(report.OnHosts, c.Name())
	}
	return &reply[CostReport]{Body: report}, err
}

func (h *handlers) exportCosts(ctx context.Context, actor service.Actor, in *costsRequest) (*costsFile, error) {
	costs, err := h.service.Costs(ctx, actor, in.Month, in.Team)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = spreadsheet.Write(&file, costs.Table())
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": costs.FileName()})
	return &costsFile{ContentType: "text/csv; charset=utf-8", Disposition: disposition, Body: file.Bytes()}, err
}

func toCostStatement(s *ledger.Statement) CostStatement {
	out := CostStatement{Currency: s.Currency, Simulated: s.Simulated, CostFigures: toCostFigures(s.Figures), Days: []string{}}
	for _, amount := range s.Days {
		out.Days = append(out.Days, ledger.Precise(amount))
	}
	for _, t := range s.Teams {
		team := TeamCosts{Name: t.Team, CostFigures: toCostFigures(t.Figures)}
		for _, c := range t.Clusters {
			team.Clusters = append(team.Clusters, ClusterCosts{Name: c.Cluster, Account: c.Account, Deleted: !c.Exists, CostFigures: toCostFigures(c.Figures)})
		}
		out.Teams = append(out.Teams, team)
	}
	return out
}

func toCostFigures(f ledger.Figures) CostFigures {
	return CostFigures{
		Hourly: ledger.Precise(f.Rate.Hourly), Monthly: f.Rate.Monthly.StringFixed(2), Spent: ledger.Precise(f.Days.Total()),
		RateUnknown: f.Rate.Unknown, UnknownDays: f.UnknownDays,
	}
}
