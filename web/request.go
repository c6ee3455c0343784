package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

// request is one request with the person behind it.
type request struct {
	echo.Context
	actor service.Actor
	page  views.Page
}

type handler func(r *request) error

func (r *request) ctx() context.Context { return r.Request().Context() }

// field is a value from the posted form, never from the query.
func (r *request) field(name string) string { return r.Request().PostForm.Get(name) }

// name is the cluster or account that the path names.
func (r *request) name() string { return r.Param("name") }

// anyone serves a page that comes before signing in.
func (s *Server) anyone(h handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		secret := cookieValue(c, visitorCookie)
		if err := s.admitForm(c, secret, maxFormBytes); err != nil {
			return err
		}
		if secret == "" {
			secret = rand.Text()
			s.setCookie(c, visitorCookie, secret, time.Time{})
		}
		return h(&request{Context: c, page: views.Page{CSRF: csrfToken(secret)}})
	}
}

func (s *Server) signedIn(h handler, maxBytes int64) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, err := s.identify(c)
		if statusOf(err) == http.StatusUnauthorized {
			return askToSignIn(c)
		}
		if err != nil {
			return err
		}
		if err := s.admitForm(c, cookieValue(c, sessionCookie), maxBytes); err != nil {
			return err
		}
		return h(r)
	}
}

func (s *Server) identify(c echo.Context) (*request, error) {
	token := cookieValue(c, sessionCookie)
	actor, err := s.service.ActorForSession(c.Request().Context(), token, peer(c))
	if err != nil {
		return nil, err
	}
	return &request{Context: c, actor: actor, page: views.Page{
		User: actor.Name, CSRF: csrfToken(token), Admin: actor.Admin, Builder: actor.Anywhere(team.Member), Owner: actor.Anywhere(team.Owner),
		DiskFull:      s.service.Ready() != nil,
		BackupFailing: s.service.BackupFailing(actor),
	}}, nil
}

// askToSignIn leads to the sign-in page, and from there back to the page that was wanted.
func askToSignIn(c echo.Context) error {
	r := c.Request()
	next := r.URL.RequestURI()
	if !isNavigation(c) {
		next = home
		if open, err := url.Parse(r.Header.Get("HX-Current-URL")); err == nil && open.Path != "" {
			next = open.RequestURI()
		}
	}
	target := "/sign-in"
	if next != home {
		target += "?next=" + url.QueryEscape(next)
	}
	if !fromHTMX(c) {
		return c.Redirect(http.StatusSeeOther, target)
	}
	c.Response().Header().Set("HX-Redirect", target)
	return c.NoContent(http.StatusUnauthorized)
}

func fromHTMX(c echo.Context) bool { return c.Request().Header.Get("HX-Request") == "true" }

func wantsFragment(c echo.Context) bool {
	return c.Request().Header.Get("HX-Request-Type") == "partial"
}

// isNavigation reports whether the request asks for a whole new page.
func isNavigation(c echo.Context) bool {
	return c.Request().Method == http.MethodGet && !wantsFragment(c)
}

// redirect moves the browser on to another page.
func redirect(c echo.Context, path string) error {
	if !wantsFragment(c) {
		return c.Redirect(http.StatusSeeOther, path)
	}
	location, err := json.Marshal(struct {
		Path string `json:"path"`
		Swap string `json:"swap"`
	}{path, "innerHTML show:top"})
	if err != nil {
		return fmt.Errorf("write a redirect: %w", err)
	}
	c.Response().Header().Set("HX-Location", string(location))
	return c.NoContent(http.StatusNoContent)
}

// render sends a view, or nothing if it fails halfway.
func render(c echo.Context, status int, view templ.Component) error {
	var page bytes.Buffer
	if err := view.Render(c.Request().Context(), &page); err != nil {
		return fmt.Errorf("render the page: %w", err)
	}
	return c.HTMLBlob(status, page.Bytes())
}

// gone reports whether an error only says that the browser has left.
func gone(c echo.Context, err error) bool {
	return errors.Is(err, context.Canceled) && c.Request().Context().Err() != nil
}
