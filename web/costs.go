package web

import (
	"bytes"
	"mime"
	"net/http"

	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/spreadsheet"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeCosts() {
	s.get("/costs", s.showCosts)
	s.get("/costs/export", s.exportCosts)
}

func (s *Server) costs(r *request) (service.Costs, error) {
	return s.service.Costs(r.ctx(), r.actor, ledger.Month(r.QueryParam("month")), r.QueryParam("team"))
}

func (s *Server) showCosts(r *request) error {
	costs, err := s.costs(r)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.CostsPage(r.page, views.Costs{
		Report: costs.Report, Months: costs.Months, Teams: costs.Teams, OnHosts: costs.OnHosts, Team: r.QueryParam("team"),
	}))
}

func (s *Server) exportCosts(r *request) error {
	costs, err := s.costs(r)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := spreadsheet.Write(&file, costs.Table()); err != nil {
		return err
	}
	r.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": costs.FileName()}))
	return r.Blob(http.StatusOK, "text/csv; charset=utf-8", file.Bytes())
}
