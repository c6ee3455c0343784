package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/store"
)

// recordDeadUse notes a refused credential, but not each time: clients retry without end.
func (s *Service) recordDeadUse(ctx context.Context, credential string, actor Actor, entry audit.Entry) {
	if s.attempts.noted.Attempt("credential "+credential) == 0 {
		entry.Refused = true
		s.record(actor.within(ctx), entry)
	}
}

// noteDeadKubeconfig audits the use of a kubeconfig that gives no access, if k3yard knows whose it was.
func (s *Service) noteDeadKubeconfig(ctx context.Context, hash auth.TokenHash, from string) {
	k, err := s.store.Kubeconfig(hash)
	if errors.Is(err, store.ErrNotFound) {
		k, err = s.store.EndedKubeconfig(hash)
	}
	if err != nil {
		return
	}
	reason := "was revoked, or its holder has lost access"
	if !k.Expires.After(now()) {
		reason = "has expired"
	}
	entry := audit.Entry{Action: "kubernetes.request", Target: k.Cluster, Detail: "The kubeconfig " + k.ID + " " + reason + "."}
	if c, err := s.store.Cluster(k.Cluster); err == nil && c.ID == k.ClusterID {
		entry.Team = c.Spec.Team
	}
	s.recordDeadUse(ctx, k.ID, Actor{ID: cmp.Or(k.Holder.UserID, k.Holder.TokenID), Name: k.HolderName, From: from}, entry)
}

// noteDeadToken audits the use of an API token that is stored, but gives no access.
func (s *Service) noteDeadToken(ctx context.Context, token *auth.APIToken, from string) {
	actor := Actor{ID: cmp.Or(token.UserID, token.ID), Name: "token:" + token.Name, From: from}
	if token.Team != "" {
		actor.Name = "token:" + token.Team + "/" + token.Name
	} else if user, err := s.store.User(token.UserID); err == nil {
		actor.Name = user.Email
	}
	s.recordDeadUse(ctx, token.ID, actor, audit.Entry{
		Action: "token.use", Team: token.Team, Target: token.Name, Detail: "The token has expired, or its holder has lost access.",
	})
}
