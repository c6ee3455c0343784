package web

import (
	"net/http"
	"time"

	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

const ownSSOPath = "/profile/sso"

func (s *Server) routeSSO() {
	s.router.GET("/sign-in/sso", s.anyone(s.beginSSO))
	s.router.GET(idp.CallbackPath, s.anyone(s.finishSSO))
	s.get(ownSSOPath, s.showOwnSSO)
	s.post(ownSSOPath, s.connectSSO)
	s.get(ssoSettingsPath, s.showSSOSettings)
	s.post(ssoSettingsPath, s.saveSSOSettings)
	s.post(ssoSettingsPath+"/remove", s.removeSSO)
}

func (s *Server) renderSignIn(r *request, status int, form views.SignInForm) error {
	ways, err := s.service.SignInWays(r.ctx())
	if err != nil {
		return err
	}
	form.Password, form.SSO = ways.Password, ways.SSO
	return render(r, status, views.SignIn(r.page, form))
}

// refuseSSO shows a refusal on the sign-in page, from where the person can start again.
func (s *Server) refuseSSO(r *request, err error, next string) error {
	if problems := formProblems(err); problems != nil {
		return s.renderSignIn(r, statusOf(err), views.SignInForm{Next: next, Problems: problems})
	}
	return err
}

// setSSOCookie is told of HTTPS, since a navigation has no Origin header to tell by.
func (s *Server) setSSOCookie(r *request, name, value string, expires time.Time, https bool) {
	cookie := s.newCookie(r, name, value, expires)
	cookie.Secure = cookie.Secure || https
	r.SetCookie(cookie)
}

func (s *Server) beginSSO(r *request) error {
	next := localTarget(r.QueryParam("next"))
	start, err := s.service.BeginSSO(r.ctx(), next, peer(r))
	if err != nil {
		return s.refuseSSO(r, err, next)
	}
	s.setSSOCookie(r, ssoCookie, start.Browser, start.Expires, start.HTTPS)
	return r.Redirect(http.StatusSeeOther, start.URL)
}

// connectSSO answers with a page that moves on by itself: the content policy
// would stop a redirect that takes a form to another site.
func (s *Server) connectSSO(r *request) error {
	start, err := s.service.ConnectSSO(r.ctx(), r.actor, ownSSOPath)
	if err != nil {
		return err
	}
	s.setSSOCookie(r, ssoCookie, start.Browser, start.Expires, start.HTTPS)
	r.Response().Header().Set("Refresh", "0; url="+start.URL)
	return render(r, http.StatusOK, views.ToProvider(start.URL))
}

// finishSSO is a top-level GET, so the browser sends its SameSite=Lax cookies although it comes from another site.
func (s *Server) finishSSO(r *request) error {
	back := service.SSOReturn{
		State: r.QueryParam("state"), Code: r.QueryParam("code"), Error: r.QueryParam("error"), Browser: cookieValue(r, ssoCookie), From: peer(r),
	}
	if known, err := s.identify(r); err == nil {
		back.Actor = known.actor
	}
	session, err := s.service.FinishSSO(r.ctx(), back)
	switch {
	case err != nil && back.Actor.ID != "":
		return err
	case err != nil:
		return s.refuseSSO(r, err, home)
	case back.Actor.ID != "":
		if err := s.service.SignOut(r.ctx(), cookieValue(r, sessionCookie), peer(r)); err != nil {
			return err
		}
	}
	s.setSSOCookie(r, ssoCookie, "", time.Time{}, session.HTTPS)
	s.setSSOCookie(r, sessionCookie, session.Token, session.Expires, session.HTTPS)
	return redirect(r, localTarget(session.Next))
}

func (s *Server) showOwnSSO(r *request) error {
	ways, err := s.service.SignInWays(r.ctx())
	if err != nil {
		return err
	}
	identity, err := s.service.OwnIdentity(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.OwnSSO(r.page, ways.SSO, identity))
}
