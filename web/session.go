package web

import (
	"net/http"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) showSetup(r *request) error {
	token := r.QueryParam("token")
	if token == "" {
		return redirect(r, "/sign-in")
	}
	if err := s.service.CheckSetupToken(r.ctx(), token); err != nil {
		return err
	}
	return render(r, http.StatusOK, views.Setup(r.page, views.SetupForm{Token: token, MinPassword: auth.MinPasswordLength}))
}

func (s *Server) claim(r *request) error {
	form := views.SetupForm{Token: r.field("token"), Email: r.field("email"), MinPassword: auth.MinPasswordLength}
	session, err := s.service.Claim(r.ctx(), form.Token, form.Email, r.field("password"), peer(r))
	if statusOf(err) == http.StatusUnprocessableEntity {
		form.Problems = formProblems(err)
		return render(r, http.StatusUnprocessableEntity, views.Setup(r.page, form))
	}
	if err != nil {
		return err
	}
	return s.enter(r, session, home)
}

func (s *Server) showSignIn(r *request) error {
	next := localTarget(r.QueryParam("next"))
	if _, err := s.identify(r); err == nil {
		return redirect(r, next)
	}
	unclaimed, err := s.service.NeedsSetup(r.ctx())
	if err != nil {
		return err
	}
	ways, err := s.service.SignInWays(r.ctx())
	if err != nil {
		return err
	}
	if unclaimed && !ways.SSO {
		return render(r, http.StatusOK, views.Unclaimed())
	}
	return s.renderSignIn(r, http.StatusOK, views.SignInForm{Next: next})
}

func (s *Server) signIn(r *request) error {
	form := views.SignInForm{Email: r.field("email"), Next: localTarget(r.field("next"))}
	session, err := s.service.SignIn(r.ctx(), form.Email, r.field("password"), peer(r))
	if form.Problems = formProblems(err); form.Problems != nil {
		return s.renderSignIn(r, statusOf(err), form)
	}
	if err != nil {
		return err
	}
	return s.enter(r, session, form.Next)
}

func (s *Server) enter(r *request, session service.Session, next string) error {
	s.setCookie(r, sessionCookie, session.Token, session.Expires)
	return redirect(r, next)
}

func (s *Server) signOut(r *request) error {
	if err := s.service.SignOut(r.ctx(), cookieValue(r, sessionCookie), peer(r)); err != nil {
		return err
	}
	s.setCookie(r, sessionCookie, "", time.Time{})
	return redirect(r, "/sign-in")
}
