package web

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/k3yard/k3yard/internal/metrics"
)

const metricsPath = "/metrics"

func (s *Server) routeMonitoring() {
	s.router.Match([]string{http.MethodGet, http.MethodHead}, "/readyz", s.showReadiness)
	s.router.GET(metricsPath, s.showMetrics)
}

func (s *Server) showReadiness(c echo.Context) error {
	select {
	case <-s.ending:
		return c.String(http.StatusServiceUnavailable, "k3yard is stopping.\n")
	default:
	}
	if err := s.service.Ready(); err != nil {
		return c.String(http.StatusServiceUnavailable, err.Error()+"\n")
	}
	return c.String(http.StatusOK, "ok\n")
}

// showMetrics takes a bearer token, and never a cookie.
func (s *Server) showMetrics(c echo.Context) error {
	scheme, token, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	vitals, err := s.service.Vitals(c.Request().Context(), strings.TrimSpace(token), peer(c))
	if status := statusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		c.Response().Header().Set("WWW-Authenticate", "Bearer")
		return c.String(status, "Send K3YARD_METRICS_TOKEN, or an admin's API token, as a bearer token.\n")
	} else if err != nil {
		return err
	}
	metrics.Handler(vitals).ServeHTTP(c.Response(), c.Request())
	return nil
}
