package web

import (
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/labstack/echo/v4"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

// failure is an error that a person may read.
type failure struct {
	status  int
	message string
}

func (f failure) Error() string { return f.message }

func explain(err error) failure {
	if f, ok := errors.AsType[failure](err); ok {
		return f
	}
	if refusal, ok := service.RefusalIn(err); ok {
		return failure{refusal.Kind.HTTPStatus(), refusal.Message}
	}
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return failure{http.StatusUnprocessableEntity, problems.Error()}
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok && routing.Code < http.StatusInternalServerError {
		return failure{routing.Code, "There is no page at this address."}
	}
	return failure{http.StatusInternalServerError, "Something went wrong in k3yard. Its log has the details."}
}

func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	return explain(err).status
}

// formProblems words a refusal for the form that caused it. It returns nil for any other error.
func formProblems(err error) cluster.Problems {
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return problems
	}
	if refusal, ok := errors.AsType[*service.Error](err); ok {
		return cluster.Problems{{Message: refusal.Message}}
	}
	return nil
}

// reportErrors turns errors and panics into pages, while the response is still being compressed.
func (s *Server) reportErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		defer func() {
			if cause := recover(); cause != nil {
				s.showError(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()), c)
			}
		}()
		if err := next(c); err != nil {
			s.showError(err, c)
		}
		return nil
	}
}

func (s *Server) showError(err error, c echo.Context) {
	if gone(c, err) {
		return
	}
	f := explain(err)
	if f.status == http.StatusInternalServerError {
		// The route, not the URL: a query can hold the set-up token.
		s.log.ErrorContext(c.Request().Context(), "request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		return
	}
	view := views.Flash(f.message)
	if fromHTMX(c) && !isNavigation(c) {
		// The open page stays, with whatever was typed into it.
		header := c.Response().Header()
		header.Set("HX-Retarget", "#flash")
		header.Set("HX-Reswap", "innerHTML show:none")
		header.Set("HX-Push-Url", "false")
	} else {
		var page views.Page
		if r, err := s.identify(c); err == nil {
			page = r.page
		}
		view = views.Error(page, errorTitle(f.status), f.message)
	}
	if err := render(c, f.status, view); err != nil && !gone(c, err) {
		s.log.WarnContext(c.Request().Context(), "could not send an error page", "error", err)
	}
}

func errorTitle(status int) string {
	switch status {
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "Not found"
	case http.StatusUnauthorized, http.StatusForbidden:
		return "Not allowed"
	default:
		return "That did not work"
	}
}
