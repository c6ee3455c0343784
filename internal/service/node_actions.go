package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/plan"
)

// NodeRequest asks for an action on a node.
type NodeRequest struct {
	Node   string
	Action cluster.NodeAction
	// Volumes repeats the local volumes that the action destroys.
	Volumes []string
}

func (r NodeRequest) deed() deed {
	text := fmt.Sprintf(map[cluster.NodeAction]string{
		cluster.CordonNode:         "cordoned %s",
		cluster.UncordonNode:       "uncordoned %s",
		cluster.DrainNode:          "asked to drain %s",
		cluster.RebootNode:         "asked to reboot %s",
		cluster.ReplaceNode:        "asked to replace %s",
		cluster.ForceNode:          "forced the drain of %s",
		cluster.ConfirmNodeVolumes: "confirmed the removal of %s",
		cluster.ForgetNode:         "forgot the host of %s, which is left as not cleaned",
		cluster.WithdrawNode:       "withdrew what was asked for %s",
	}[r.Action], r.Node)
	if len(r.Volumes) > 0 {
		text += ", and accepted the loss of " + cluster.All(r.Volumes)
	}
	return deed{action: audit.Action("cluster." + r.Action + "-node"), text: text}
}

// ActOnNode cordons and forgets at once, and marks anything else for the engine. Only a replacement resumes a paused cluster.
func (s *Service) ActOnNode(ctx context.Context, actor Actor, name string, request NodeRequest) error {
	request.Volumes = tidyNames(request.Volumes)
	d := request.deed()
	c, err := s.changeable(actor, name, d.action)
	if err != nil {
		return err
	}
	switch request.Action {
	case cluster.CordonNode, cluster.UncordonNode:
		err = s.setCordon(ctx, actor, c, request)
	case cluster.ReplaceNode:
		err = s.replaceNode(ctx, actor, c, request)
	case cluster.ForgetNode:
		err = s.forgetHost(ctx, actor, c, request)
	default:
		_, err = s.update(actor, c, d, request.mark)
	}
	s.recordRefusal(actor, c, d, err)
	return err
}

// recordRefusal audits a deed that the state of things did not allow.
func (s *Service) recordRefusal(actor Actor, c *cluster.Cluster, d deed, err error) {
	if kindOf(err) == Conflict {
		s.record(actor, audit.Entry{Action: d.action, Team: c.Spec.Team, Target: c.Name(), Refused: true, Detail: err.Error()})
	}
}

func tidyNames(names []string) []string {
	var tidy []string
	for _, name := range names {
		if name = strings.ToLower(strings.TrimSpace(name)); name != "" {
			tidy = append(tidy, name)
		}
	}
	slices.Sort(tidy)
	return slices.Compact(tidy)
}

// mark puts the request into the record, or refuses it. Cordoning and forgetting leave no mark.
func (r NodeRequest) mark(c *cluster.Cluster) error {
	n, err := nodeOf(c, r.Node)
	if err != nil {
		return err
	}
	if err := r.checkVolumes(n); err != nil {
		return err
	}
	switch r.Action {
	case cluster.CordonNode, cluster.UncordonNode:
		return mayCordon(c, n, r.Action == cluster.CordonNode)
	case cluster.DrainNode:
		return asConflict(plan.AskToDrain(c, r.Node, now()))
	case cluster.RebootNode:
		return asConflict(plan.AskToReboot(c, r.Node, now()))
	case cluster.ReplaceNode:
		return asConflict(plan.AskToReplace(c, r.Node, r.Volumes, now()))
	case cluster.ForceNode:
		return asConflict(plan.ForceDrain(c, r.Node))
	case cluster.ConfirmNodeVolumes:
		return asConflict(plan.ConfirmVolumes(c, r.Node, r.Volumes))
	case cluster.ForgetNode:
		return asConflict(plan.MayForget(c, r.Node))
	case cluster.WithdrawNode:
		return asConflict(plan.Withdraw(c, r.Node))
	}
	return refuse(NotFound, "There is no action %s.", cluster.Quote(string(r.Action)))
}

func asConflict(err error) error {
	if refusal, ok := errors.AsType[plan.Refusal](err); ok {
		return refuse(Conflict, "%v", refusal)
	}
	return err
}

// lostVolumes lists the local volumes that a request for the action has to name.
func lostVolumes(n *cluster.Node, action cluster.NodeAction) []string {
	return map[cluster.NodeAction][]string{cluster.ReplaceNode: n.LocalVolumes, cluster.ConfirmNodeVolumes: n.UnconfirmedVolumes()}[action]
}

// checkVolumes refuses a name that the request cannot mean, since it may be meant for another node.
func (r NodeRequest) checkVolumes(n *cluster.Node) error {
	destroys := r.Action == cluster.ReplaceNode || r.Action == cluster.ConfirmNodeVolumes
	for _, name := range r.Volumes {
		if !destroys || !slices.Contains(n.LocalVolumes, name) {
			return problem("volumes", "This destroys no local volume %s.", cluster.Quote(name))
		}
	}
	return nil
}

func mayCordon(c *cluster.Cluster, n *cluster.Node, on bool) error {
	switch {
	case c.Spec.Blind():
		return errBlind
	case c.Deletion != nil:
		return refuse(Conflict, "The cluster is being deleted.")
	case !n.Reached(cluster.Joined) || n.Discarded:
		return refuse(Conflict, "The node is not part of the cluster.")
	case !on && keptCordoned(n):
		return refuse(Conflict, "k3yard keeps the node cordoned for the work on it. Withdraw that, or wait for its end.")
	}
	return nil
}

func keptCordoned(n *cluster.Node) bool {
	if d := n.Departure; d != nil && n.Leaving() {
		return d.Stage != cluster.Yielding || d.Cause == cluster.Surplus
	}
	return n.Visit != nil && n.Visit.Drained
}

func (s *Service) setCordon(ctx context.Context, actor Actor, c *cluster.Cluster, request NodeRequest) error {
	if err := request.mark(c); err != nil {
		return err
	}
	err := s.askKube(ctx, c, func(ctx context.Context, client *kube.Client) error {
		return client.SetCordon(ctx, request.Node, request.Action == cluster.CordonNode)
	})
	if err != nil {
		return err
	}
	return s.announce(actor, c, request.deed(), &c.Spec)
}

// rehearse returns a copy of the record with the action's mark, as if every volume had been confirmed.
func rehearse(c *cluster.Cluster, nodeName string, action cluster.NodeAction) (*cluster.Cluster, error) {
	n, err := nodeOf(c, nodeName)
	if err != nil {
		return nil, err
	}
	future, err := copyOf(c)
	if err != nil {
		return nil, err
	}
	return future, NodeRequest{Node: nodeName, Action: action, Volumes: lostVolumes(n, action)}.mark(future)
}

func copyOf(c *cluster.Cluster) (*cluster.Cluster, error) {
	encoded, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	clone := new(cluster.Cluster)
	return clone, json.Unmarshal(encoded, clone)
}

// Allows reports whether an action on a node makes sense now. It says nothing of the actor's rights.
func (c ClusterInfo) Allows(nodeName string, action cluster.NodeAction) bool {
	n := c.Node(nodeName)
	if n == nil {
		return false
	}
	pointless := map[cluster.NodeAction]bool{
		cluster.CordonNode:         n.Cordoned,
		cluster.UncordonNode:       !n.Cordoned,
		cluster.ReplaceNode:        n.Departure != nil && n.Departure.Cause == cluster.Asked,
		cluster.ForceNode:          n.Departure != nil && n.Departure.Force || n.Visit != nil && n.Visit.Force,
		cluster.ConfirmNodeVolumes: len(n.UnconfirmedVolumes()) == 0,
	}
	if pointless[action] {
		return false
	}
	_, err := rehearse(c.Cluster, nodeName, action)
	return err == nil
}
