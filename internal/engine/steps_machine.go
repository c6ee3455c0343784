package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
)

// addNodes stores each missing node's name, role and host key before anything is ordered.
func (r *runner) addNodes(ctx context.Context, c *cluster.Cluster) error {
	// Volumes are listed seldom, and one that was attached just now decides where a successor goes.
	if slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool { return plan.AwaitsSuccessor(n) && n.Reached(cluster.Joined) && !n.Gone }) {
		if _, err := r.project.Recount(ctx); err != nil {
			return err
		}
	}
	if _, err := r.project.Catalogue(ctx); err != nil {
		return err
	}
	var lacking cluster.Problems
	_, err := r.update(func(c *cluster.Cluster) error {
		lacking = r.staff(c)
		return nil
	})
	if err == nil && len(lacking) > 0 {
		return &blockedError{message: lacking[0].Message, advice: "Edit the spec, or retry once the account has what it asks for."}
	}
	return err
}

func (r *runner) staff(c *cluster.Cluster) cluster.Problems {
	observed := r.observe()
	observed.Kube = plan.Presume(c, observed)
	return plan.Staff(c, observed, plan.Chance{
		Suffix:  func() string { return cluster.RandomName(cluster.NodeSuffixLength) },
		HostKey: r.firstHostKey,
	})
}

// claim has the provider check a machine and lend it. One that nobody named gives way to another if it fails.
func (r *runner) claim(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	order, _ := plan.MachineOrder(c, &n, r.project.Provider().Listing())
	machine, refusal := r.project.Provider().CreateMachine(ctx, order)
	if refusal == nil {
		_, err := r.updateNode(n.Name, func(c *cluster.Cluster, n *cluster.Node) { plan.Assign(c, n, machine) })
		return err
	}
	if errors.Is(refusal, cloud.ErrSoldOut) {
		refusal = &blockedError{message: "Another cluster has taken " + n.Host + ".", advice: "Release it there and retry, or edit the spec."}
	}
	if _, err := r.project.Catalogue(ctx); err != nil || !final(refusal) {
		return refusal
	}
	moved := false
	if _, err := r.updateNode(n.Name, func(c *cluster.Cluster, _ *cluster.Node) { moved = plan.TakeAnotherHost(c, n.Name, r.observe()) }); err != nil || !moved {
		return cmp.Or(err, refusal)
	}
	r.journal.add(cluster.LogWarning, refusal.Error()+" Taking another host")
	return nil
}

// createMachine tries each of the node's choices once.
func (r *runner) createMachine(ctx context.Context, name string) error {
	catalogue, err := r.project.Catalogue(ctx)
	if err != nil {
		return err
	}
	c, err := r.updateNode(name, func(c *cluster.Cluster, n *cluster.Node) {
		if n.MachineID == "" {
			plan.Aim(c, n, catalogue)
		}
	})
	if err != nil {
		return err
	}
	n := c.Node(name)
	if n == nil || n.Discarded {
		return errOvertaken
	}
	order, possible := plan.MachineOrder(c, n, r.project.Provider().Listing())
	if !possible || n.MachineID != "" {
		return errOvertaken
	}
	if n.OnWindows() {
		order.Windows = r.windowsSetup(n)
	} else if order.UserData, err = node.UserData(&c.Spec, n, n.Release, r.project.Account().Mirror, r.secrets); err != nil {
		return err
	}
	order.LoginKey = r.secrets.LoginKey().Public()
	choices := plan.Choices(c, n, catalogue)
	var overQuota []string
	var quota error
	for _, order.Choice = range choices {
		if slices.Contains(overQuota, order.ServerType) {
			continue
		}
		machine, err := r.project.Provider().CreateMachine(ctx, order)
		switch {
		case errors.Is(err, cloud.ErrSoldOut):
			continue
		case errors.Is(err, cloud.ErrFamilyLimit):
			overQuota, quota = append(overQuota, order.ServerType), cmp.Or(quota, err)
			continue
		case errors.Is(err, cloud.ErrGroupFull) && order.PlacementGroup.Owner == "":
			return &blockedError{
				message: fmt.Sprintf("The placement group %s is full, so %s cannot be ordered.", order.PlacementGroup.Name, c.ShortName(name)),
				advice:  "Make room in it and retry, or name another. A replacement is added before its node is removed.",
			}
		case errors.Is(err, cloud.ErrGroupFull):
			return r.regroup(ctx, n, err)
		case err != nil:
			return err
		case machine.Choice() != n.Wanted:
			r.journal.add(cluster.LogWarning, plan.FallbackNote(c.Spec.Can(), catalogue, n.Image, n.Wanted, machine.Choice(), []string{c.ShortName(name)}))
		}
		// A machine that vanishes before a listing has shown it must still count as lost.
		_, err = r.updateNode(name, func(c *cluster.Cluster, n *cluster.Node) { plan.Assign(c, n, machine) })
		return err
	}
	return cmp.Or(quota, soldOut(c, n, choices, catalogue))
}

func soldOut(c *cluster.Cluster, n *cluster.Node, tried []cluster.Choice, catalogue *cluster.Catalogue) error {
	group, ok := c.Spec.GroupOf(n)
	if !ok {
		return errOvertaken
	}
	if n.Anchor != "" {
		return &blockedError{
			message: fmt.Sprintf("%s has to be in %s, where its pods' volumes are, and %s cannot be had there.", c.ShortName(n.Name), n.Anchor, cluster.Either(group.ServerTypes)),
			advice:  fmt.Sprintf("Add a type that %s has to %s, or retry later.", n.Anchor, group.Title()),
		}
	}
	message := fmt.Sprintf("%s cannot be ordered: %s is sold out in %s.",
		c.ShortName(n.Name), strings.Join(group.ServerTypes, " as well as "), cluster.All(group.Locations))
	if len(tried) == 0 {
		message = fmt.Sprintf("%s cannot be ordered: the catalogue no longer offers %s in %s.",
			c.ShortName(n.Name), cluster.Either(group.ServerTypes), cluster.Either(group.Locations))
	}
	return &blockedError{
		message: message,
		advice:  fmt.Sprintf("%s Add a type or a location to %s, or retry later.", plan.Suggest(&c.Spec, group, catalogue), group.Title()),
	}
}

// regroup moves a node on from a placement group that someone else has filled.
func (r *runner) regroup(ctx context.Context, full *cluster.Node, cause error) error {
	listing, err := r.project.Recount(ctx)
	if err != nil {
		return err
	}
	_, err = r.updateNode(full.Name, func(c *cluster.Cluster, n *cluster.Node) {
		n.PlacementGroup = ""
		n.PlacementGroup = plan.FreePlacementGroup(c, n.Pool, listing)
	})
	return errors.Join(cause, err)
}

// replaceLost orders another machine, under a new name, for one that vanished before it joined.
func (r *runner) replaceLost(ctx context.Context, lost cluster.Node) error {
	if gone, err := r.machineGone(ctx, lost); !gone {
		return err
	}
	if lost.Replaces >= plan.MostReplacements {
		return &blockedError{
			message: fmt.Sprintf("%d orders for a node of pool %s were accepted, and each machine vanished.", lost.Replaces+1, lost.Pool),
			advice:  "Look at the project's activity in " + r.latest.Load().Spec.Can().Console + ". Retry later, or add another type or location.",
		}
	}
	if _, err := r.project.Catalogue(ctx); err != nil {
		return err
	}
	_, err := r.updateNode(lost.Name, func(c *cluster.Cluster, n *cluster.Node) {
		if !c.Replaceable(n) {
			return
		}
		if n.Role == cluster.RoleNAT {
			c.Forget(lost.Name)
			_ = r.staff(c) // The NAT machine can always be named.
			c.NAT.Replaces = lost.Replaces + 1
			return
		}
		n.Discarded = true
		before := len(c.Nodes)
		_ = r.staff(c) // What cannot be had is reported when the next pass tries again.
		if i := slices.IndexFunc(c.Nodes[before:], func(added cluster.Node) bool { return added.Pool == lost.Pool }); i >= 0 {
			c.Nodes[before+i].Replaces = lost.Replaces + 1
		}
		c.Forget(lost.Name)
	})
	return err
}
