package console

import (
	"context"

	"github.com/k3yard/k3yard/internal/client"
)

// choices are for a shell's completion: each is a word, a tab and a description.
func choices[T any](items []T, describe func(T) (word, about string)) []string {
	var all []string
	for _, item := range items {
		word, about := describe(item)
		all = append(all, oneLine(word)+"\t"+oneLine(about))
	}
	return all
}

// ClusterChoices completes a cluster's name.
func ClusterChoices(ctx context.Context, api *client.Client) ([]string, error) {
	clusters, err := api.Clusters(ctx)
	return choices(clusters, func(c client.Whole[client.Cluster]) (string, string) {
		return c.Known.Spec.Name, phaseOf(c.Known.Status)
	}), err
}

// NodeChoices completes the name of a cluster's node.
func NodeChoices(ctx context.Context, api *client.Client, name string) ([]string, error) {
	c, err := api.Cluster(ctx, name)
	return choices(c.Status.Nodes, func(n client.Node) (string, string) { return n.Name, string(n.Phase) }), err
}

// SnapshotChoices completes the id of a cluster's snapshot.
func SnapshotChoices(ctx context.Context, api *client.Client, name string) ([]string, error) {
	snapshots, err := api.Snapshots(ctx, name)
	return choices(snapshots, func(s client.Whole[client.Snapshot]) (string, string) {
		return s.Known.ID, s.Known.Kind + ", " + moment(s.Known.TakenAt)
	}), err
}

// UpgradeChoices completes a release that a cluster can be brought to.
func UpgradeChoices(ctx context.Context, api *client.Client, name string) ([]string, error) {
	upgrades, err := api.Upgrades(ctx, name)
	return choices(upgrades, func(u client.Upgrade) (string, string) { return u.Version, "" }), err
}
