package rescue

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Aftermath is what detaching does to one cluster, a sentence for each thing.
type Aftermath struct{ Stops, Stays []string }

// AftermathOf names only what the cluster has.
func AftermathOf(c *cluster.Cluster) Aftermath {
	var a Aftermath
	stops := func(applies bool, text string) {
		if applies {
			a.Stops = append(a.Stops, text)
		}
	}
	stays := func(applies bool, text string) {
		if applies {
			a.Stays = append(a.Stays, text)
		}
	}
	own, lent, title := !c.Spec.External(), c.Spec.Can().Inventory, c.Spec.Distribution().Title()
	stored := slices.ContainsFunc(c.Snapshots, cluster.Snapshot.Stored)

	stops(true, "Repair, scaling, upgrades and reboots by k3yard.")
	stops(c.NAT != nil, "Replacing the NAT machine, without which the nodes reach no internet.")
	stops(own, "k3yard's snapshots and their copies to S3. The snapshots that "+title+" takes on the servers go on.")
	stops(own, "Renewal of certificates. They last a year, and "+title+" renews them when it is restarted in their last 120 days.")
	stops(own, "The gateway, and with it every personal kubeconfig.")
	stops(true, "Costs, budgets, expiry and notifications. The name is free for another cluster.")

	stays(!lent, "Every machine and all else with the label "+cloud.OwnerLabel+"="+c.ID+". It goes on billing until you delete it in "+c.Spec.Can().Console+".")
	stays(lent, "The hosts, as they are. No other cluster gets them.")
	stays(own, "All workloads and add-ons.")
	stays(len(c.Spec.AutoscaledGroups()) > 0, "The autoscaler, which goes on adding and removing machines.")
	stays(addon.HoldsToken(&c.Spec), "The token of the account "+c.Spec.Account+", in the Secret kube-system/hcloud. k3yard no longer rotates it, so put in one of your own.")
	stays(own, "People's role bindings, and direct kubeconfigs until they expire.")
	stays(!lent, "People's SSH keys on the nodes, even when they leave the team.")
	stays(len(c.Secrets) > 0, "The team's secrets that the spec names, with the values that they have now.")
	stays(c.Registration != nil, "Its registration in Rancher.")
	stays(stored, "Its snapshots in S3, which k3yard no longer lists or prunes.")
	return a
}
