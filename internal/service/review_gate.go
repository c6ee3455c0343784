package service

import (
	"context"
	"crypto/subtle"
	"sync"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
)

var errSuspended = refuse(Unavailable, "k3yard has been restored from a backup. Sign-ins, tokens and kubeconfigs are suspended until an admin has "+
	"reviewed it, with the link or the token that k3yard printed when it started.")

// ReviewKeys prove access to k3yard's machine. They work for the review alone, while access is suspended.
type ReviewKeys struct{ LinkToken, APIToken string }

// reviewState lives only as long as the process that printed its keys.
type reviewState struct {
	mu   sync.Mutex
	keys ReviewKeys
	// session is that of the browser which has used the link.
	session string
	// deciding orders the review's decisions.
	deciding sync.Mutex
}

// ReviewKeys is for whoever starts the process. They are empty unless access is suspended.
func (s *Service) ReviewKeys() (ReviewKeys, error) {
	restoration, err := s.store.Restoration()
	if !restoration.Suspended {
		return ReviewKeys{}, err
	}
	s.review.mu.Lock()
	defer s.review.mu.Unlock()
	if s.review.keys.APIToken == "" {
		s.review.keys = ReviewKeys{LinkToken: auth.NewToken(), APIToken: auth.NewToken()}
	}
	return s.review.keys, nil
}

// requireUnsuspended comes before any credential is looked at.
func (s *Service) requireUnsuspended() error {
	restoration, err := s.store.Restoration()
	if restoration.Suspended {
		return errSuspended
	}
	return err
}

// awaitReview reports false if the context ends while access is suspended.
func (s *Service) awaitReview(ctx context.Context) bool {
	changed, unsubscribe := s.broker.Subscribe(accessTopic)
	defer unsubscribe()
	for s.requireUnsuspended() != nil && ctx.Err() == nil {
		rest(ctx, watchIdle, changed)
	}
	return ctx.Err() == nil
}

// reviewer has no id, and so may do nothing that does not ask for Reviewer.
func reviewer(ctx context.Context, from string) Actor {
	return Actor{Name: "restore reviewer", Reviewer: true, From: from}.within(ctx)
}

func sameSecret(given, held string) bool {
	return held != "" && subtle.ConstantTimeCompare([]byte(given), []byte(held)) == 1
}

// actorWhileSuspended knows no API token but the review's. The refusal is requireUnsuspended's.
func (s *Service) actorWhileSuspended(ctx context.Context, token, from string, refusal error) (Actor, error) {
	if keys, _ := s.ReviewKeys(); sameSecret(token, keys.APIToken) {
		return reviewer(ctx, from), nil
	}
	return Actor{}, refusal
}

var errDeadReviewLink = refuse(Forbidden, "This is not the review's link, or it has been used. k3yard prints another at each start, for as long as access is suspended.")

// CheckReviewLink refuses any token but that of the unused link.
func (s *Service) CheckReviewLink(_ context.Context, token string) error {
	keys, err := s.ReviewKeys()
	if err == nil && !sameSecret(token, keys.LinkToken) {
		return errDeadReviewLink
	}
	return err
}

// UseReviewLink spends the link, and returns the secret that stands for the reviewer's browser.
func (s *Service) UseReviewLink(ctx context.Context, token, from string) (string, error) {
	if err := s.CheckReviewLink(ctx, token); err != nil {
		return "", err
	}
	s.review.mu.Lock()
	defer s.review.mu.Unlock()
	if s.review.session != "" {
		return "", errDeadReviewLink
	}
	s.review.keys.LinkToken, s.review.session = "", auth.NewToken()
	s.record(reviewer(ctx, from), audit.Entry{Action: "review.enter", Detail: "With the review's link."})
	return s.review.session, nil
}

// ReviewerForSession reports whether the secret is that of the reviewer's browser.
func (s *Service) ReviewerForSession(ctx context.Context, secret, from string) (Actor, bool) {
	restoration, _ := s.store.Restoration()
	s.review.mu.Lock()
	defer s.review.mu.Unlock()
	if !restoration.Suspended || !sameSecret(secret, s.review.session) {
		return Actor{}, false
	}
	return reviewer(ctx, from), true
}

func (s *Service) requireReviewer(actor Actor, action audit.Action, target string) error {
	if actor.Reviewer {
		return nil
	}
	return s.requireAdmin(actor, action, target)
}

func requireReviewed(c *cluster.Cluster) error {
	if c.Unreviewed {
		return refuse(Conflict, "%s came from a backup, and cannot be changed until an admin has reviewed it.", c.Name())
	}
	return nil
}
