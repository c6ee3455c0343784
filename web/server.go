// Package web serves the dashboard. A handler parses its request, calls the
// service and renders a view; what a person may do is the service's business.
package web

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/static"
	"github.com/k3yard/k3yard/views"
)

const (
	apiPrefix    = "/api/"
	eventsPrefix = "/events"

	maxFormBytes = 64 << 10
	// The editor carries a spec of up to 1 MiB twice, percent-encoded.
	maxEditorBytes = 8 << 20
)

// Options holds what a Server needs besides the service.
type Options struct {
	// API answers everything under /api/, and checks its own credentials.
	API http.Handler
	Log *slog.Logger
}

// Server is the dashboard's HTTP handler.
type Server struct {
	service *service.Service
	api     http.Handler
	log     *slog.Logger
	router  *echo.Echo
	origins http.CrossOriginProtection

	drawings drawings

	ending     <-chan struct{}
	endStreams context.CancelFunc
}

// New makes the dashboard.
func New(svc *service.Service, opts Options) *Server {
	streams, endStreams := context.WithCancel(context.Background())
	s := &Server{service: svc, api: opts.API, log: opts.Log, router: echo.New(), ending: streams.Done(), endStreams: endStreams}
	if s.log == nil {
		s.log = slog.Default()
	}
	s.router.Use(
		middleware.GzipWithConfig(middleware.GzipConfig{Skipper: isStream, MinLength: 1024}),
		s.reportErrors,
	)
	s.router.HTTPErrorHandler = s.showError
	s.routeOpen()
	s.routeMonitoring()
	s.routeSignedIn()
	s.routeTeams()
	s.routePeople()
	s.routeTokens()
	s.routeSecrets()
	s.routeSSO()
	s.routeAccess()
	s.routePasswords()
	s.routeWayOut()
	s.routeTokenRotation()
	s.routeTemplates()
	s.routeApprovals()
	s.routeCosts()
	s.routeExpiry()
	s.routeWebhooks()
	s.routeOwnBackups()
	s.routeAudit()
	s.routeReview()
	s.routeBackups()
	return s
}

func (s *Server) routeOpen() {
	reading := []string{http.MethodGet, http.MethodHead}
	s.router.Match(reading, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	s.router.Match(reading, static.Prefix+"*", serveStatic)
	s.router.Match(reading, "/", func(c echo.Context) error { return redirect(c, home) })
	s.router.GET("/setup", s.anyone(s.showSetup))
	s.router.POST("/setup", s.anyone(s.claim))
	s.router.GET("/sign-in", s.anyone(s.showSignIn))
	s.router.POST("/sign-in", s.anyone(s.signIn))
}

func (s *Server) get(path string, h handler) { s.router.GET(path, s.signedIn(h, 0)) }

func (s *Server) post(path string, h handler) { s.router.POST(path, s.signedIn(h, maxFormBytes)) }

func (s *Server) routeSignedIn() {
	get, post := s.get, s.post
	post("/sign-out", s.signOut)

	get("/accounts", s.listAccounts)
	get("/accounts/new", s.showNewAccount)
	post("/accounts/new", s.addAccount)
	get("/accounts/:name", s.showAccount)
	post("/accounts/:name/token", s.replaceToken)
	post("/accounts/:name/grant", s.grantAccount)
	post("/accounts/:name/remove", s.removeAccount)
	post("/accounts/:name/delivery", s.setDelivery)
	s.routeHosts()
	get("/accounts/:name/orphans", s.listOrphans)
	get(eventsPrefix+"/accounts/:name/orphans", s.streamOrphans)
	get("/accounts/:name/orphans/:kind/:id", s.showOrphan)
	post("/accounts/:name/orphans/:kind/:id", s.deleteOrphan)

	get("/clusters", s.listClusters)
	get(eventsPrefix+"/clusters", s.streamClusters)
	for _, tab := range views.Tabs() {
		get(tab.URL(":name"), s.showCluster(tab))
		get(eventsPrefix+tab.URL(":name"), s.streamCluster(tab))
	}
	for _, path := range []string{"/clusters/new", "/clusters/:name/edit"} {
		get(path, s.showEditor)
		s.router.POST(path, s.signedIn(s.submitEditor, maxEditorBytes))
	}
	get("/quick-start", s.showQuickStart)
	post("/quick-start", s.submitQuickStart)
	get("/clusters/:name/upgrade", s.showUpgrade)
	post("/clusters/:name/upgrade", s.startUpgrade)
	post("/clusters/:name/pause", s.pauseCluster)
	post("/clusters/:name/retry", s.retryCluster)
	s.routeNodes()
	get("/clusters/:name/outputs/download", s.downloadOutputs)
	get("/clusters/:name/delete", s.showDeletion)
	post("/clusters/:name/delete", s.deleteCluster)
	post("/clusters/:name/forget", s.forgetCluster)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSecurityHeaders(w.Header())
	if s.publicHTTPS() {
		w.Header().Set("Strict-Transport-Security", strictTransport)
	}
	if s.api != nil && strings.HasPrefix(r.URL.Path, apiPrefix) {
		s.api.ServeHTTP(w, r)
		return
	}
	s.router.ServeHTTP(w, r)
}

// EndStreams ends every event stream, which would otherwise hold up a shutdown.
func (s *Server) EndStreams() { s.endStreams() }

func isStream(c echo.Context) bool { return strings.HasPrefix(c.Request().URL.Path, eventsPrefix+"/") }

func serveStatic(c echo.Context) error {
	file, found := static.Find(c.Request().URL.Path)
	if !found {
		return echo.ErrNotFound
	}
	file.ServeHTTP(c.Response(), c.Request())
	return nil
}
