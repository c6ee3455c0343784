package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func upgradeVersions(upgrades []service.Upgrade) []cluster.Version {
	return each(upgrades, func(u service.Upgrade) cluster.Version { return u.Version })
}

func (s *Server) showUpgrade(r *request) error {
	return s.renderUpgrade(r, http.StatusOK, &views.Upgrade{Asked: strings.TrimSpace(r.QueryParam("version"))})
}

func (s *Server) startUpgrade(r *request) error {
	page := &views.Upgrade{Asked: r.field("version"), Concurrency: strings.TrimSpace(r.field("concurrency"))}
	wanted := service.UpgradeRequest{Version: page.Asked}
	if count, err := strconv.Atoi(page.Concurrency); err == nil {
		wanted.Concurrency = &count
	} else if page.Concurrency != "" {
		page.Problems.Addf("concurrency", "Expected a whole number, not %s.", cluster.Quote(page.Concurrency))
		return s.renderUpgrade(r, http.StatusUnprocessableEntity, page)
	}
	generation, _ := strconv.ParseInt(r.field("generation"), 10, 64)
	c, err := s.service.UpgradeCluster(r.ctx(), r.actor, r.name(), wanted, service.Precondition{Generation: generation})
	if err == nil {
		return redirect(r, views.ClusterURL(c.Name()))
	}
	if page.Problems = formProblems(err); page.Problems == nil {
		return err
	}
	if statusOf(err) == http.StatusPreconditionFailed {
		page.Problems = cluster.Problems{{Message: "The cluster has changed since this page was shown. Check the steps, and start again."}}
	}
	return s.renderUpgrade(r, http.StatusUnprocessableEntity, page)
}

func (s *Server) renderUpgrade(r *request, status int, page *views.Upgrade) error {
	c, err := s.service.ClusterToEdit(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	upgrades, err := s.service.Upgrades(r.ctx(), r.actor, c.Name())
	if statusOf(err) == http.StatusServiceUnavailable {
		page.Unlisted = err.Error()
	} else if err != nil {
		return err
	}
	page.Cluster, page.Available = clusterView(c), upgradeVersions(upgrades)
	if page.Concurrency == "" {
		page.Concurrency = strconv.Itoa(c.Spec.Upgrades.AtOnce())
	}
	if page.Asked == "" && len(upgrades) > 0 {
		page.Asked = string(upgrades[0].Version)
	}
	if page.Asked != "" {
		if err := s.previewUpgrade(r, page); err != nil {
			return err
		}
	}
	return render(r, status, views.UpgradePage(r.page, page))
}

func (s *Server) previewUpgrade(r *request, page *views.Upgrade) error {
	p, err := s.service.PreviewUpgrade(r.ctx(), r.actor, r.name(), service.UpgradeRequest{Version: page.Asked}, service.Precondition{})
	if err != nil {
		if p.Problems = formProblems(err); p.Problems == nil {
			return err
		}
	} else if len(p.Problems) == 0 && len(p.Route) == 0 {
		p.Problems.Addf("version", "The cluster has %s already, or is on its way there.", p.Version)
	}
	page.Version, page.Route, page.Warnings, page.ConcurrencyLock = p.Version, p.Route, p.Warnings, p.Rules.Lock("upgrades.concurrency")
	if len(page.Problems) == 0 {
		page.Problems = p.Problems
	}
	return nil
}
