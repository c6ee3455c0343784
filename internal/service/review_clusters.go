package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/plan"
)

const reviewResume audit.Action = "review.resume"

// Resumption is how a restored cluster is taken up.
type Resumption struct {
	// SSHKeys are the fingerprints of those that stay in its spec.
	SSHKeys []string
	// Paused leaves it in an owner's pause, in which its spec can be edited.
	Paused bool
}

// decideOn looks at one waiting cluster afresh, and audits a decision that is refused.
func (s *Service) decideOn(ctx context.Context, actor Actor, action audit.Action, name string, decide func(ClusterReview) error) error {
	if err := s.requireReviewer(actor, action, name); err != nil {
		return err
	}
	s.review.deciding.Lock()
	defer s.review.deciding.Unlock()
	c, err := s.store.Cluster(name)
	if err != nil {
		return missing(err, "cluster", name)
	} else if !c.Unreviewed {
		return refuse(Conflict, "%s is not waiting for a review.", name)
	}
	restoration, err := s.store.Restoration()
	if err != nil {
		return err
	}
	review, err := s.reviewCluster(ctx, c, s.freshListing(ctx, c.Spec.Account), restoration)
	if err != nil {
		return err
	}
	if err = decide(review); kindOf(err) != 0 {
		s.record(actor, audit.Entry{Action: action, Team: c.Spec.Team, Target: name, Refused: true, Detail: err.Error()})
	}
	return err
}

// ResumeRestored has a cluster's record follow the cluster, and hands it to the engine.
func (s *Service) ResumeRestored(ctx context.Context, actor Actor, name string, how Resumption) error {
	return s.decideOn(ctx, actor, reviewResume, name, func(review ClusterReview) error {
		if err := requireKeysAmong(how.SSHKeys, review); err != nil {
			return err
		}
		return s.resume(actor, review, how)
	})
}

// ResumeMatching resumes every cluster that is as its record says, and names them.
func (s *Service) ResumeMatching(ctx context.Context, actor Actor, sshKeys []string) (resumed []string, err error) {
	if err := s.requireReviewer(actor, reviewResume, ""); err != nil {
		return nil, err
	}
	s.review.deciding.Lock()
	defer s.review.deciding.Unlock()
	whole, err := s.RestoreReview(ctx, actor)
	if err == nil {
		err = requireKeysAmong(sshKeys, whole.Clusters...)
	}
	if err != nil {
		return nil, err
	}
	for _, review := range whole.Clusters {
		if review.Outcome != plan.Matches {
			continue
		}
		if err := s.resume(actor, review, Resumption{SSHKeys: sshKeys}); err != nil {
			return resumed, err
		}
		resumed = append(resumed, review.Name)
	}
	return resumed, nil
}

// requireKeysAmong keeps a slip of the pen from costing someone their key.
func requireKeysAmong(fingerprints []string, reviews ...ClusterReview) error {
	var known []string
	for _, review := range reviews {
		for _, key := range review.SSHKeys {
			known = append(known, key.Fingerprint)
		}
	}
	var ps cluster.Problems
	checkAmong(&ps, "sshKeys", "SSH key", fingerprints, known)
	return ps.Err()
}

func reasonsFor(outcome plan.Outcome, differences []plan.Difference) string {
	var reasons []string
	for _, difference := range differences {
		if difference.Outcome == outcome {
			reasons = append(reasons, difference.Text)
		}
	}
	return strings.Join(reasons, " ")
}

func (s *Service) resume(actor Actor, review ClusterReview, how Resumption) error {
	var before cluster.Spec
	var assessed plan.Review
	c, _, err := s.store.UpdateClusterAs(actor.Name, review.Name, func(c *cluster.Cluster) error {
		if c.ID != review.restored.ID || !c.Unreviewed {
			return errRaced
		}
		switch assessed = plan.Assess(c, review.sighting); {
		case assessed.Outcome == plan.Held:
			return refuse(Conflict, "%s cannot be resumed. %s", c.Name(), reasonsFor(plan.Held, assessed.Differences))
		case assessed.Outcome == plan.NeedsPause && !how.Paused:
			return refuse(Conflict, "%s can be taken over only paused. %s", c.Name(), reasonsFor(plan.NeedsPause, assessed.Differences))
		}
		before, *c = c.Spec, *assessed.Record
		c.Spec.SSHKeys = slices.DeleteFunc(c.Spec.SSHKeys, func(key string) bool { return !slices.Contains(how.SSHKeys, inventory.Fingerprint(key)) })
		c.NoteKeyOwner("")
		c.Paused, c.PausedByOwner = c.Paused || how.Paused, c.PausedByOwner || how.Paused
		if specDiff(&before, &c.Spec) != "" {
			c.Generation++
		}
		return nil
	})
	if err != nil {
		return missing(err, "cluster", review.Name)
	}
	var lines []cluster.LogLine
	for _, difference := range assessed.Differences {
		lines = append(lines, cluster.LogLine{Time: now(), Level: cluster.LogWarning, Text: difference.Text})
	}
	d := deed{action: reviewResume, text: "resumed the cluster after k3yard's restore, with " + cluster.Count(len(lines), "difference")}
	if c.Paused {
		d.text += ", and left it paused"
	}
	return errors.Join(s.giveUpLeases(c, assessed.Released), s.store.AppendLog(c.ID, lines...), s.announce(actor, c, d, &before))
}

// giveUpLeases touches no host. Each is marked as not cleaned, and cleaning spares an installation that is not its lease's.
func (s *Service) giveUpLeases(c *cluster.Cluster, machineIDs []string) error {
	project, err := s.engine.Project(c.Spec.Account)
	if err != nil {
		return err
	}
	if provider, lends := project.Provider().(forgetter); lends {
		for _, id := range machineIDs {
			err = errors.Join(err, provider.Forget(id))
		}
	}
	return err
}

// ConfirmRestoredHostKey trusts the key that a machine presents, if it has that fingerprint.
func (s *Service) ConfirmRestoredHostKey(ctx context.Context, actor Actor, name string, key PresentedKey) error {
	const action audit.Action = "review.host-key"
	key.Fingerprint = strings.TrimSpace(key.Fingerprint)
	return s.decideOn(ctx, actor, action, name, func(review ClusterReview) error {
		if !slices.Contains(review.HostKeys, key) {
			return refuse(Conflict, "No machine %s of %s presents an unconfirmed host key with that fingerprint.", cluster.Quote(key.Machine), name)
		}
		if err := s.store.ConfirmHostKey(key.Machine, review.sighting.Knocks[key.Machine].Presented); err != nil {
			return err
		}
		s.record(actor, audit.Entry{Action: action, Team: review.Team, Target: name, Detail: fmt.Sprintf("confirmed %s for %s", key.Fingerprint, key.Machine)})
		return nil
	})
}

// ForgetRestored drops the record of a cluster that cannot be resumed. Nothing is deleted in its account.
func (s *Service) ForgetRestored(ctx context.Context, actor Actor, name, confirm string) error {
	const action audit.Action = "review.forget"
	return s.decideOn(ctx, actor, action, name, func(review ClusterReview) error {
		c, listing := review.restored, review.sighting.Cloud
		switch {
		case review.Outcome != plan.Held:
			return refuse(Conflict, "%s still runs. Resume it, and then delete it if it is not wanted.", name)
		case !listing.Known && (actor.Reviewer || !errors.Is(listing.Err, cloud.ErrCredentials)):
			// A token that was replaced since is refused too, and only an admin who has signed in can enter the new one.
			return refuse(Conflict, "%s may still run. Look again once its account can be listed.", name)
		case len(review.HostKeys) > 0:
			return refuse(Conflict, "%s may still run. Confirm a host key, so that k3yard can look.", name)
		case slices.ContainsFunc(plan.Owned(c, listing), func(r cloud.Resource) bool { return r.Kind == cloud.Machine && r.Host == "" }):
			return refuse(Conflict, "%s still has machines, and forgetting it would erase their keys. Let k3yard reach them, or delete them at the provider first.", name)
		case strings.TrimSpace(confirm) != name:
			return problem("confirm", "That is not the cluster's name. Type %s.", name)
		}
		farewell := &cluster.Farewell{ID: c.ID, Name: name, Team: c.Spec.Team, Account: c.Spec.Account, DeletedBy: actor.Name, DeletedAt: now()}
		var leases []string
		for _, r := range plan.Owned(c, listing) {
			if r.Host != "" {
				leases = append(leases, r.ID)
			} else {
				farewell.Left = append(farewell.Left, cluster.Leftover{Resource: string(r.Kind), Name: r.Name, Reason: "The cluster was forgotten. This is among the account's orphans."})
			}
		}
		if err := s.giveUpLeases(c, leases); err != nil {
			return err
		}
		s.record(actor, audit.Entry{Action: action, Team: c.Spec.Team, Target: name, Detail: c.ID + ": " + reasonsFor(plan.Held, review.Differences)})
		return s.engine.Forget(farewell)
	})
}
