package cluster

import "slices"

// UpgradeRoute lists the release under way and those that follow. It is empty if no upgrade is.
func (c *Cluster) UpgradeRoute() []Version {
	behind := slices.ContainsFunc(c.Nodes, func(n Node) bool { return !n.Discarded && n.Release != "" && n.Release != c.Version })
	if !behind && len(c.Route) == 0 {
		return nil
	}
	return append([]Version{c.Version}, c.Route...)
}
