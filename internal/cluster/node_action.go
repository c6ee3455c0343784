package cluster

// NodeAction is something that a person can ask for one node. It ends the address that asks for it.
type NodeAction string

// The actions.
const (
	CordonNode   NodeAction = "cordon"
	UncordonNode NodeAction = "uncordon"
	DrainNode    NodeAction = "drain"
	RebootNode   NodeAction = "reboot"
	ReplaceNode  NodeAction = "replace"
	// ForceNode, ConfirmNodeVolumes and ForgetNode take up what a block offers.
	ForceNode          = NodeAction(ForceDrain)
	ConfirmNodeVolumes = NodeAction(ConfirmVolumes)
	ForgetNode         = NodeAction(ForgetHost)
	// WithdrawNode takes back a drain, a reboot or a replacement.
	WithdrawNode NodeAction = "withdraw"
)

// NodeActions lists them all.
func NodeActions() []NodeAction {
	return []NodeAction{CordonNode, UncordonNode, DrainNode, RebootNode, WithdrawNode, ForceNode, ConfirmNodeVolumes, ReplaceNode, ForgetNode}
}

// Consequences is what an action would do, for a person to read before asking for it.
type Consequences struct {
	// Effects are sentences, in the order of events. Warnings tell of outages and losses.
	Effects  []string `json:"effects"`
	Warnings []string `json:"warnings,omitempty"`
	// Pods are those that leave the node, and Volumes the local volumes that are destroyed, as namespace/name.
	Pods    []string `json:"pods,omitempty"`
	Volumes []string `json:"volumes,omitempty"`
}
