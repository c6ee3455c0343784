package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

const waitsForResume = "The cluster is paused and stays so. This happens only once it is resumed."

// PreviewNodeAction says what an action would do, or refuses it as ActOnNode would.
func (s *Service) PreviewNodeAction(ctx context.Context, actor Actor, name, nodeName string, action cluster.NodeAction) (cluster.Consequences, error) {
	audited := NodeRequest{Node: nodeName, Action: action}.deed().action
	c, err := s.changeable(actor, name, audited)
	if err != nil {
		return cluster.Consequences{}, err
	}
	future, err := rehearse(c, nodeName, action)
	if err == nil && action == cluster.ReplaceNode {
		if err = s.prepareOrder(ctx, actor, c, audited); err == nil {
			err = s.affordReplacement(ctx, name, nodeName)
		}
	}
	if err != nil {
		return cluster.Consequences{}, err
	}
	f := forecast{Cluster: c, node: c.Node(nodeName), marked: future.Node(nodeName)}
	f.Volumes = lostVolumes(f.node, action)
	if evicts := f.tell(action); evicts && !c.Spec.Blind() {
		f.tellOfPods(s.readNode(ctx, c, f.node), action == cluster.ForceNode)
	}
	f.tellOfPause(action)
	return f.Consequences, nil
}

// forecast words what an action does to a node.
type forecast struct {
	*cluster.Cluster
	cluster.Consequences
	// marked is the node with the action's mark.
	node, marked *cluster.Node
}

func (f *forecast) say(format string, args ...any) {
	f.Effects = append(f.Effects, fmt.Sprintf(f.Spec.Distribution().Reword(format), args...))
}

func (f *forecast) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(f.Spec.Distribution().Reword(format), args...))
}

// word chooses between what is said of a cloud's machine and of an existing host.
func (f *forecast) word(ofMachine, ofHost string) string {
	if f.Spec.Can().Inventory {
		return ofHost
	}
	return ofMachine
}

func (f *forecast) tell(action cluster.NodeAction) (evicts bool) {
	if f.node.Role == cluster.RoleNAT {
		f.tellOfNAT(action)
		return false
	}
	switch action {
	case cluster.CordonNode:
		f.say("No new pods are scheduled on the node until it is uncordoned. Those that run there stay.")
	case cluster.UncordonNode:
		f.say("New pods can be scheduled on the node again. Pods that have moved away do not come back by themselves.")
	case cluster.DrainNode:
		f.tellOfDrain()
		f.say("The machine keeps running, and the node stays cordoned until you uncordon it.")
		return true
	case cluster.RebootNode:
		return f.tellOfReboot()
	case cluster.ReplaceNode:
		if f.node.Host != "" {
			return f.tellOfHostReplacement()
		}
		return f.tellOfReplacement()
	case cluster.ForgetNode:
		f.tellOfForgetting()
	case cluster.ForceNode:
		f.tellOfForce()
		return true
	case cluster.ConfirmNodeVolumes:
		f.say("The removal goes on: the node is drained, and %s.",
			f.word("its machine is destroyed with all that is on its disk", f.Spec.Distribution().Title()+" is uninstalled from its host, with the local volumes"))
	case cluster.WithdrawNode:
		f.tellOfWithdrawal()
	}
	return false
}

func (f *forecast) tellOfNAT(action cluster.NodeAction) {
	switch action {
	case cluster.RebootNode:
		f.say("The NAT machine is rebooted at once.")
	case cluster.ReplaceNode:
		f.say("The NAT machine is destroyed at once, and a new one is ordered. The nodes then reach the internet from another address.")
	default:
		f.say("The reboot is called off.")
		return
	}
	f.warn("Until it is up, the nodes cannot reach the internet and k3yard cannot reach them. Load balancers keep serving.")
}

func (f *forecast) tellOfDrain() {
	if f.Spec.Blind() {
		if f.marked.Departure != nil {
			f.warn("%s", plan.NotDrained)
		} else {
			f.warn("Nothing is drained, since k3yard has no kubeconfig. The node's pods are down until it is back.")
		}
		return
	}
	f.say("The node is cordoned and its pods are evicted, as their disruption budgets allow. Data in their emptyDir volumes is lost.")
	f.say("If pods are left after %s, k3yard names them and offers to force the drain.", cluster.FormatDuration(f.Spec.Drain.Limit()))
	if len(f.node.LocalVolumes) > 0 && f.marked.Departure == nil {
		f.warn("The pods that use %s can run only on this node, and are down while it is cordoned.", cluster.All(f.node.LocalVolumes))
	}
	if f.alone() && f.marked.Departure == nil {
		f.warn("This is the only node, so its pods have nowhere to go.")
	}
}

func (f *forecast) tellOfReboot() (evicts bool) {
	reset := f.marked.Ailment != nil && f.marked.Ailment.Asked
	switch {
	case reset:
		f.say("The node is not known to be Ready, so it is not drained and does not wait for its turn.")
		f.warn("%s", f.word("The machine is reset at once, as if its power were cut. What it has not written to disk is lost.",
			"The host is rebooted at once, over SSH. k3yard cannot switch its power, so one that does not answer needs a person."))
	case f.Spec.Blind():
		f.tellOfDrain()
		f.say("The machine is rebooted.")
	case f.alone():
		f.say("The machine is rebooted. It is not drained, since there is no other node.")
		f.warn("Every pod is down until it is back.")
	case f.node.Cordoned:
		f.tellOfDrain()
		f.say("The machine is rebooted. The node stays cordoned, as it is now.")
	default:
		f.tellOfDrain()
		f.say("The machine is rebooted, and the node is uncordoned once it is Ready again.")
	}
	if server := f.node.Role == cluster.RoleControlPlane; server && len(f.RunningServers()) == 1 {
		f.warn("This is the only server, so the Kubernetes API is down until it is back.")
	} else if server && !reset {
		f.say("The reboot waits until etcd can spare this server.")
	}
	return !reset && !f.alone()
}

// alone is true of a node whose pods have no other to go to. An external control plane may have more than k3yard knows.
func (f *forecast) alone() bool { return len(f.Nodes) == 1 && !f.Spec.External() }

func (f *forecast) tellOfReplacement() (evicts bool) {
	if f.marked.Discarded {
		f.say("The machine of %s is destroyed at once, and a new one is ordered under another name.", f.node.Name)
		return false
	}
	if f.node.Autoscaled {
		f.say("The autoscaler makes another machine if pods need one, or the pool falls below its least. They may have to wait for it.")
	} else {
		f.say("A new machine is ordered under another name. Both are billed until the old one has gone.")
	}
	f.tellOfDrain()
	if f.node.Role == cluster.RoleControlPlane {
		f.say("The control plane changes one member at a time, after a snapshot.")
	}
	f.say("The machine of %s (%s in %s) is destroyed, with its addresses and all that is on its disk.", f.node.Name, f.node.ServerType, f.node.Location)
	if f.node.Role == cluster.RoleControlPlane && !f.Spec.HasBalancer() {
		if f.Spec.Network.APIAddress == "" {
			f.warn("The API endpoint moves to the new machine, so direct kubeconfigs have to be downloaded again.")
		} else {
			f.warn("%s", newServerAddress(&f.Spec))
		}
		f.say("k3s is restarted on each worker, to point it there. Pods keep running.")
	}
	f.tellOfSoleCopies()
	return true
}

func (f *forecast) tellOfSoleCopies() {
	if sole := plan.SoleCopies(f.Cluster, f.node.Name); len(sole) > 0 {
		f.warn("The only copy of snapshot %s goes with this %s.", cluster.All(sole), f.word("machine", "node"))
	}
}

func (f *forecast) tellOfForce() {
	for _, block := range f.Status.Blocks {
		if block.Node == f.node.Name && block.Offer == cluster.ForceDrain {
			f.say("%s", block.Message)
		}
	}
	f.warn("The pods that are left are deleted whatever their disruption budgets say, which can take a service down.")
	f.say("The work on the node then goes on.")
}

func (f *forecast) tellOfWithdrawal() {
	if f.node.Departure != nil {
		f.say("The node stays. %s", f.word("A machine that was ordered to succeed it is deleted.", "A host that was taken to succeed it is released."))
	} else {
		f.say("The drain, reboot or renewal is called off.")
	}
	f.say("Pods that were evicted do not come back by themselves. k3yard lifts its own cordon, and leaves a person's.")
}

func (f *forecast) tellOfPods(reading NodeReading, forced bool) {
	if reading.Detail == nil {
		f.warn("The node's pods cannot be listed just now. %s", reading.Trouble)
		return
	}
	var bare []string
	for _, pod := range reading.Detail.Pods {
		// A drain leaves alone the pods of DaemonSets, static pods, and those that have finished.
		if slices.Contains([]string{"DaemonSet", "Node"}, pod.OwnerKind) || slices.Contains([]string{"Succeeded", "Failed"}, pod.Phase) {
			continue
		}
		f.Pods = append(f.Pods, pod.Namespace+"/"+pod.Name)
		if pod.OwnerKind == "" {
			bare = append(bare, pod.Namespace+"/"+pod.Name)
		}
	}
	if len(bare) > 0 && forced {
		f.warn("Nothing will make %s again.", cluster.All(bare))
	} else if len(bare) > 0 {
		f.warn("Nothing would make %s again, so the drain ends only if you force it.", cluster.All(bare))
	}
}

func (f *forecast) tellOfPause(action cluster.NodeAction) {
	switch {
	case !f.Paused, action == cluster.CordonNode, action == cluster.UncordonNode:
	case action == cluster.ReplaceNode:
		f.warn("The cluster is paused. This resumes it.")
	case action == cluster.ForgetNode:
		f.warn("The cluster is paused and stays so. The host is forgotten at once, and the rest waits until it is resumed.")
	default:
		f.warn(waitsForResume)
	}
}
