package engine

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
)

func askConsent(c *cluster.Cluster, n cluster.Node) error {
	return &blockedError{
		message: fmt.Sprintf("%s holds local volumes whose loss nobody has confirmed: %s.", c.ShortName(n.Name), cluster.All(n.UnconfirmedVolumes())),
		advice:  "Move their data, or confirm that it may go with the machine.",
		offer:   cluster.ConfirmVolumes,
	}
}

// drain evicts round after round, until the node is empty or the spec's timeout has passed.
func (r *runner) drain(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	name := step.Node.Name
	drainCtx, cancel := context.WithTimeout(ctx, step.Timeout)
	defer cancel()
	begun := step.HomelessSince.IsZero()
	err := poll(drainCtx, func() error {
		client, err := r.kube.awaitClient(drainCtx)
		if err != nil {
			return err
		}
		if err := client.Hold(drainCtx, name); err != nil {
			return err
		}
		if !begun {
			if err := client.AwaitPlacement(drainCtx, step.HomelessSince); err != nil {
				return err
			}
			begun = true
		}
		if err := client.Drain(drainCtx, name, step.Force); err != nil || step.Node.Visit == nil || !step.Node.Visit.DrainOnly {
			return err
		}
		return client.SetCordon(drainCtx, name, true)
	})
	if stuck, ok := errors.AsType[*kube.DrainError](err); ok && ctx.Err() == nil {
		return &blockedError{
			message: fmt.Sprintf("%s could not be drained within %s: %v.", c.ShortName(name), cluster.FormatDuration(step.Timeout), stuck),
			advice:  "Make room for these pods and retry, or force the drain, which deletes them.",
			offer:   cluster.ForceDrain,
		}
	} else if err != nil {
		return err
	}
	_, err = r.updateNode(name, func(_ *cluster.Cluster, n *cluster.Node) { plan.Drained(n) })
	return err
}

// removeMember lets a server's machine go only once etcd no longer lists it.
func (r *runner) removeMember(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	vote, err := r.countVotes(ctx, c, n)
	if err != nil {
		return err
	}
	if vote.answering <= vote.others/2 {
		return fmt.Errorf("only %d of the %d members that would remain answer", vote.answering, vote.others)
	}
	stopUnit, votesOn := r.distribution.StopAndKeepVoting()
	stopFirst := votesOn && n.Reached(cluster.Started) && !n.Gone && vote.answering <= (vote.others+1)/2
	if stopFirst {
		// RKE2 ends its own etcd on seeing the request, removed or not, and the others need its vote to remove it.
		if err := r.tryOn(ctx, n, stopUnit); err != nil {
			r.journal.add(cluster.LogWarning, fmt.Sprintf("%s could not be stopped before it leaves etcd: %v", c.ShortName(n.Name), err))
		}
	}
	err = r.throughServer(vote.witness, func(client *kube.Client) error {
		remove := func() error {
			return client.RemoveMember(ctx, n.Name, memberAddress(c, r.project.Provider().Listing(), n))
		}
		if err := poll(ctx, remove); err != nil || n.Reached(cluster.Started) && !stopFirst || n.Gone {
			return err
		}
		// One that is still trying to join could add itself after all. If it does not answer, it cannot.
		// One that was stopped first still has its API server's pod.
		_ = r.tryOn(ctx, n, r.distribution.Stop(n.Role))
		return poll(ctx, remove)
	})
	if err != nil {
		return err
	}
	_, err = r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) {
		n.Discarded = n.Departure != nil && n.Departure.Stage == cluster.Parting
	})
	return err
}

// tryOn runs a command on a machine that may not answer, unless its installation is no longer k3yard's.
func (r *runner) tryOn(ctx context.Context, n cluster.Node, command node.Command) error {
	ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	if err := r.requireOwner(ctx, n); err != nil {
		return err
	}
	_, err := r.exec(ctx, n, command)
	return err
}

// memberAddress is invalid once the cloud has given a lost server's address to another that may be a member.
func memberAddress(c *cluster.Cluster, listing cloud.Listing, n cluster.Node) netip.Addr {
	if plan.StrangerAt(c, listing, n) || slices.ContainsFunc(c.Servers(), func(other cluster.Node) bool {
		return other.Name != n.Name && other.PrivateIP == n.PrivateIP && other.Reached(cluster.Configured)
	}) {
		return netip.Addr{}
	}
	return n.PrivateIP
}

// confirmLost asks by id, since a listing can skip a machine.
func (r *runner) confirmLost(ctx context.Context, n cluster.Node) error {
	gone, err := r.machineGone(ctx, n)
	if err != nil {
		return err
	}
	_, err = r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) {
		if n.Gone = gone; n.Ailment != nil {
			n.Ailment.Sought = true
		}
	})
	return err
}
