// Package service is what a person may do. Every call takes the acting person,
// and this is the only place that checks permissions. Errors are
// cluster.Problems for faults in fields, *Error for refusals, and anything
// else for faults of k3yard's own.
package service

import (
	"log/slog"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/store"
)

// Service carries out people's requests.
type Service struct {
	store   *store.Store
	engine  *engine.Engine
	broker  *events.Broker
	connect cloud.Connector
	log     *slog.Logger

	// setupToken lives only as long as the process that printed it.
	setupToken string
	publicURL  string
	// metricsToken is empty if there is none.
	metricsToken auth.TokenHash
	attempts     attemptLimits
	// accounts orders changes to accounts with the engine's view of them.
	accounts sync.Mutex

	access        accessState
	checks        *hostChecks
	backups       backupState
	books         booksState
	notifications notifyState
	review        reviewState
	sso           ssoState
	surveys       sharedSurveys
}

// New returns the service.
func New(db *store.Store, eng *engine.Engine, broker *events.Broker, connect cloud.Connector, log *slog.Logger) *Service {
	return &Service{
		store: db, engine: eng, broker: broker, connect: connect, log: log,
		setupToken: auth.NewToken(), attempts: newAttemptLimits(), checks: newHostChecks(),
	}
}

// Subscribe signals changes to one cluster, or to all if the name is empty. A
// signal says nothing by itself: reading the state is what needs permission.
func (s *Service) Subscribe(clusterName string) (changed <-chan struct{}, cancel func()) {
	return s.broker.Subscribe(clusterName)
}

func now() time.Time { return time.Now().UTC() }
