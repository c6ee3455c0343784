package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// etcdBridge is the first release whose etcd can be upgraded to the one in Kubernetes 1.34.
func etcdBridge(d cluster.Distribution) cluster.Version {
	if d == cluster.RKE2 {
		return "v1.33.7+rke2r3"
	}
	return "v1.33.7+k3s3"
}

// oldestServerRelease is the newest that a node may be given without leading an API server.
func oldestServerRelease(c *cluster.Cluster) cluster.Version {
	oldest := c.Version
	for _, n := range c.Servers() {
		if n.Release != "" && n.Release.Compare(oldest) < 0 {
			oldest = n.Release
		}
	}
	return oldest
}

// NewestRelease is the newest that any node runs or may be starting, below which the
// cluster cannot go. A release that failed to come up does not count.
func NewestRelease(c *cluster.Cluster) cluster.Version {
	var releases []cluster.Version
	for i := range c.Nodes {
		n := &c.Nodes[i]
		if n.Release != "" {
			releases = append(releases, n.Release)
		}
		if seen, ok := c.Spec.Distribution().ParseRelease(n.Version); ok {
			releases = append(releases, seen)
		}
		if n.Visit.Begun() && !n.Visit.Failed {
			releases = append(releases, n.Visit.Release)
		}
	}
	if len(releases) == 0 {
		return c.Version
	}
	return slices.MaxFunc(releases, cluster.Version.Compare)
}

// reached is how far k3yard has brought the cluster. A node that someone else took further does not move it.
func reached(c *cluster.Cluster) cluster.Version {
	return slices.MinFunc([]cluster.Version{NewestRelease(c), c.Version}, cluster.Version.Compare)
}

func latestOf(channels []cluster.Channel, minor int) (cluster.Version, bool) {
	i := slices.IndexFunc(channels, func(c cluster.Channel) bool {
		return c.Name == fmt.Sprintf("v1.%d", minor) && c.Latest.Minor() == minor
	})
	if i < 0 {
		return "", false
	}
	return channels[i].Latest, true
}

// Route lists the releases that lead to the target, which is the last: the latest of each minor on the way.
func Route(c *cluster.Cluster, target cluster.Version, channels []cluster.Channel) ([]cluster.Version, error) {
	if newest := NewestRelease(c); target.Compare(newest) < 0 {
		return nil, refusef("%s is older than %s, which the cluster runs, and Kubernetes cannot be downgraded.", target, newest)
	}
	from, bridge := reached(c), etcdBridge(c.Spec.Distribution())
	first := from.Minor() + 1
	crossesBridge := from.Compare(bridge) < 0 && target.Minor() > bridge.Minor()
	if crossesBridge {
		first = min(first, bridge.Minor())
	}
	var route []cluster.Version
	for minor := first; minor < target.Minor(); minor++ {
		latest, ok := latestOf(channels, minor)
		if !ok {
			return nil, refusef("The way to %s leads through Kubernetes 1.%d, and its channel names no release. Upgrade to a release of 1.%d first.", target, minor, minor)
		}
		if crossesBridge && minor == bridge.Minor() && latest.Compare(bridge) < 0 {
			return nil, refusef("etcd needs %s or a later 1.%d before %s, and the channel has only %s.", bridge, minor, target, latest)
		}
		route = append(route, latest)
	}
	return append(route, target), nil
}

// Upgrades lists the latest release of the cluster's minor and of each later one that it can reach, oldest first.
func Upgrades(c *cluster.Cluster, channels []cluster.Channel) []cluster.Version {
	if WhyNoUpgrade(&c.Spec) != "" {
		return nil
	}
	var available []cluster.Version
	for _, channel := range channels {
		latest, _ := latestOf(channels, channel.Latest.Minor())
		if _, err := Route(c, latest, channels); err == nil && latest.Compare(c.Target()) > 0 {
			available = append(available, latest)
		}
	}
	slices.SortFunc(available, cluster.Version.Compare)
	return slices.Compact(available)
}

// UpgradeChanges lists what following a route does, in order.
func UpgradeChanges(c *cluster.Cluster, route []cluster.Version) []Change {
	var changes []Change
	for _, release := range route {
		behind := survey(c, &Observation{}).nodes(func(n *cluster.Node) bool { return !departing(n) && n.Release.Compare(release) < 0 })
		if len(behind) > 0 && !c.Spec.External() {
			changes = append(changes, Change{Action: ChangeCreate, Resource: "snapshot", Name: "before " + string(release)})
		}
		for _, n := range behind {
			detail := "to " + string(release)
			if !isServer(n) {
				detail += ", after a drain"
			}
			changes = append(changes, Change{Action: ChangeRestart, Resource: "node", Name: c.ShortName(n.Name), Detail: detail})
		}
	}
	return changes
}

// reroute first finishes, or takes back, the release that is under way.
func reroute(c *cluster.Cluster, route []cluster.Version) {
	c.Version = reached(c)
	c.Route = slices.DeleteFunc(slices.Clone(route), func(release cluster.Version) bool { return release.Compare(c.Version) <= 0 })
	for _, n := range c.Nodes {
		if n.Visit != nil && n.Visit.Release.Compare(c.Version) > 0 {
			n.Visit.Release = n.Release
		}
	}
}

// readyForNextRelease is true when the whole cluster is healthy at the present one.
func (s situation) readyForNextRelease() bool {
	return len(s.Route) > 0 && s.sighted() && s.Restore == nil && s.controlPlaneWhole() && s.complete(cluster.RoleWorker, cluster.Joined) &&
		!s.some(func(n *cluster.Node) bool {
			return !s.inFlux(n) && (n.Release.Compare(s.Version) < 0 || !s.healthy(n) || n.Visit != nil)
		})
}

func (s situation) advanceUpgrade() {
	if s.readyForNextRelease() && s.safeguarded() {
		s.Version, s.Route, s.Safeguard = s.Route[0], s.Route[1:], ""
	}
}

func (s situation) patchSteps() []Step {
	opened, open := s.Spec.Upgrades.Window.OpenSince(s.Now)
	if !open || !s.Spec.Upgrades.AppliesPatches() || !s.PatchSoughtAt.Before(opened) || !s.settled() || s.Status.Phase != cluster.Ready {
		return nil
	}
	return []Step{step(SeekPatch, "")}
}

// TakePatch starts an upgrade to the latest release of the cluster's minor, and reports whether there is one.
func TakePatch(c *cluster.Cluster, channels []cluster.Channel, now time.Time) bool {
	if c.Busy || c.Paused || !c.Spec.Upgrades.AppliesPatches() {
		return false
	}
	c.PatchSoughtAt = now
	latest, ok := latestOf(channels, c.Version.Minor())
	if ok = ok && latest.Compare(c.Version) > 0; ok {
		c.Route = []cluster.Version{latest}
	}
	return ok
}
