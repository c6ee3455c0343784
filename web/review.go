package web

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

// reviewCookie is apart from the session's, so that no other page takes it for a sign-in.
const reviewCookie = "k3yard_review"

// maxChoiceBytes has room for the ids of thousands of people and tokens.
const maxChoiceBytes = 1 << 20

func (s *Server) routeReview() {
	const cluster = views.ReviewURL + "/clusters/:name"
	s.router.GET(views.ReviewURL+"/enter", s.anyone(s.showReviewLink))
	s.router.POST(views.ReviewURL+"/enter", s.anyone(s.useReviewLink))
	s.router.GET(views.ReviewURL, s.reviewing(s.showReview))
	s.router.POST(views.ReviewURL+"/resume", s.reviewing(s.resumeMatching))
	s.router.POST(views.ReviewURL+"/access", s.reviewing(s.reopenAccess))
	s.router.POST(cluster+"/resume", s.reviewing(s.resumeRestored))
	s.router.POST(cluster+"/host-keys", s.reviewing(s.confirmRestoredHostKey))
	s.router.POST(cluster+"/forget", s.reviewing(s.forgetRestored))
}

// reviewing serves the browser that has used the review's link, or else whoever is signed in.
func (s *Server) reviewing(h handler) echo.HandlerFunc {
	signedIn := s.signedIn(h, maxChoiceBytes)
	return func(c echo.Context) error {
		secret := cookieValue(c, reviewCookie)
		actor, ok := s.service.ReviewerForSession(c.Request().Context(), secret, peer(c))
		if !ok {
			return signedIn(c)
		}
		if err := s.admitForm(c, secret, maxChoiceBytes); err != nil {
			return err
		}
		return h(&request{Context: c, actor: actor, page: views.Page{CSRF: csrfToken(secret)}})
	}
}

// showReviewLink asks for a click, so that a program that previews the link does not spend it.
func (s *Server) showReviewLink(r *request) error {
	token := r.QueryParam("token")
	if err := s.service.CheckReviewLink(r.ctx(), token); err != nil {
		return err
	}
	return render(r, http.StatusOK, views.EnterReview(r.page, token))
}

func (s *Server) useReviewLink(r *request) error {
	secret, err := s.service.UseReviewLink(r.ctx(), r.field("token"), peer(r))
	if err != nil {
		return err
	}
	s.setCookie(r, reviewCookie, secret, time.Time{})
	return redirect(r, views.ReviewURL)
}

func (s *Server) showReview(r *request) error {
	review, err := s.service.RestoreReview(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	view := views.Review{TakenAt: review.TakenAt, Clusters: each(review.Clusters, reviewedCluster), Accounts: each(review.Accounts, reviewedAccount)}
	if access := review.Access; access != nil {
		view.Access = &views.SuspendedAccess{
			Issuer: access.Issuer, Admits: access.Admits, Webhooks: access.Webhooks,
			People: each(access.People, func(p service.SuspendedPerson) views.SuspendedPerson { return views.SuspendedPerson(p) }),
			Tokens: each(access.Tokens, func(t service.TokenInfo) views.SuspendedToken {
				return views.SuspendedToken{APIToken: t.APIToken, Person: t.Person}
			}),
		}
	}
	return render(r, http.StatusOK, views.ReviewPage(r.page, view))
}

func reviewedCluster(c service.ClusterReview) views.ReviewedCluster {
	return views.ReviewedCluster{
		Name: c.Name, Team: c.Team, Account: c.Account, Simulated: c.Simulated, Outcome: c.Outcome, Differences: c.Differences,
		HostKeys: each(c.HostKeys, func(k service.PresentedKey) views.PresentedKey { return views.PresentedKey(k) }),
		SSHKeys:  each(c.SSHKeys, func(k service.ReviewedKey) views.ReviewedKey { return views.ReviewedKey(k) }),
	}
}

func reviewedAccount(a service.AccountReview) views.ReviewedAccount {
	unknown := each(a.Unknown, func(u service.UnknownCluster) views.UnknownCluster { return views.UnknownCluster(u) })
	return views.ReviewedAccount{Name: a.Name, Trouble: a.Trouble, Unknown: unknown}
}

func backToReview(r *request, err error) error {
	if err != nil {
		return err
	}
	return redirect(r, views.ReviewURL)
}

func (s *Server) resumeMatching(r *request) error {
	_, err := s.service.ResumeMatching(r.ctx(), r.actor, r.Request().PostForm["sshKeys"])
	return backToReview(r, err)
}

func (s *Server) resumeRestored(r *request) error {
	how := service.Resumption{SSHKeys: r.Request().PostForm["sshKeys"], Paused: r.field("paused") != ""}
	return backToReview(r, s.service.ResumeRestored(r.ctx(), r.actor, r.name(), how))
}

func (s *Server) confirmRestoredHostKey(r *request) error {
	key := service.PresentedKey{Machine: r.field("machine"), Fingerprint: r.field("fingerprint")}
	return backToReview(r, s.service.ConfirmRestoredHostKey(r.ctx(), r.actor, r.name(), key))
}

func (s *Server) forgetRestored(r *request) error {
	return backToReview(r, s.service.ForgetRestored(r.ctx(), r.actor, r.name(), r.field("confirm")))
}

func (s *Server) reopenAccess(r *request) error {
	form := r.Request().PostForm
	link, err := s.service.ReopenAccess(r.ctx(), r.actor, service.AccessChoice{
		People: form["people"], Tokens: form["tokens"], Webhooks: form["webhooks"], SingleSignOn: form.Has("singleSignOn"), Admin: r.field("admin"),
	})
	if err != nil {
		return err
	}
	s.setCookie(r, reviewCookie, "", time.Time{})
	var address string
	if link.Token != "" {
		address = s.address(r) + link.Path()
	}
	return render(r, http.StatusOK, views.AccessReopened(link.Email, address))
}
