package service

import (
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// replaceNode orders a machine, so it is held to the team's grant and budget.
func (s *Service) replaceNode(ctx context.Context, actor Actor, c *cluster.Cluster, request NodeRequest) error {
	if err := s.prepareOrder(ctx, actor, c, request.deed().action); err != nil {
		return err
	}
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	if err := s.affordReplacement(ctx, c.Name(), request.Node); err != nil {
		return err
	}
	_, err := s.update(actor, c, request.deed(), func(c *cluster.Cluster) error {
		if err := request.mark(c); err != nil {
			return err
		}
		plan.Resume(c, now())
		return nil
	})
	return err
}

// prepareOrder checks that the actor may order in the cluster's account, and that its prices are known.
func (s *Service) prepareOrder(ctx context.Context, actor Actor, c *cluster.Cluster, action audit.Action) error {
	project, err := s.engine.Project(c.Spec.Account)
	if err != nil {
		return err
	}
	if !actor.Admin && !project.Account().GrantedTo(c.Spec.Team) {
		return s.deny(actor, audit.Entry{Action: action, Team: c.Spec.Team, Target: c.Name()},
			"Account %s is no longer granted to team %s, so only an admin can order a machine in it.", c.Spec.Account, c.Spec.Team)
	}
	if project.LastCatalogue() == nil {
		_, err = readCatalogue(ctx, project)
	}
	return err
}

// affordReplacement prices a cluster with one node ordered anew, or sees that a host is free for it.
func (s *Service) affordReplacement(ctx context.Context, name, nodeName string) error {
	c, err := s.store.Cluster(name)
	if err != nil {
		return missing(err, "cluster", name)
	}
	future, err := rehearse(c, nodeName, cluster.ReplaceNode)
	if err != nil {
		return err
	}
	if c.Spec.Can().Inventory {
		return s.requireSuccessor(ctx, future, future.Node(nodeName))
	}
	if n := future.Node(nodeName); n != nil {
		n.Discarded = true // What counts is the cluster once the old machine has gone.
	}
	_, allowance, err := s.allowance(c.Spec.Team, c, future, &c.Spec, nil)
	if err == nil && len(allowance.Overruns) > 0 {
		return refuse(Conflict, "The new machine may be of a dearer type. %s Name cheaper types, or ask an admin for a larger budget.", strings.Join(allowance.Overruns, " "))
	}
	return err
}

// requireSuccessor passes a node that goes at once, is gone or is named in the spec: its own host can follow it.
func (s *Service) requireSuccessor(ctx context.Context, future *cluster.Cluster, leaving *cluster.Node) error {
	if _, named := future.Spec.GroupNaming(leaving.Host); named || leaving.Discarded || leaving.Gone {
		return nil
	}
	err := s.requireHosts(ctx, future, &future.Spec, future.Target())
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return refuse(Conflict, "Another host has to join before %s can leave. %s", leaving.Host, problems[0].Message)
	}
	return err
}
