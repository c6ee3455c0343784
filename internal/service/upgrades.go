package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/release"
	"github.com/k3yard/k3yard/internal/template"
)

// Upgrade is a release that a cluster can be brought to.
type Upgrade struct {
	Version cluster.Version
	// Route holds the releases on the way, and ends with Version.
	Route []cluster.Version
}

// UpgradeRequest asks for an upgrade.
type UpgradeRequest struct {
	// Version is a channel or a release.
	Version string
	// Concurrency is nil to keep the spec's.
	Concurrency *int
}

// Upgrades lists the releases that a cluster can be brought to, oldest first.
func (s *Service) Upgrades(ctx context.Context, actor Actor, name string) ([]Upgrade, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return nil, err
	}
	releases, err := s.releasesOf(c)
	if err != nil {
		return nil, err
	}
	channels, err := releases.Channels(ctx)
	if err != nil {
		return nil, refuse(Unavailable, "k3yard cannot %v.", err)
	}
	return upgradesOf(c, channels), nil
}

func upgradesOf(c *cluster.Cluster, channels []cluster.Channel) []Upgrade {
	var upgrades []Upgrade
	for _, version := range slices.SortedFunc(slices.Values(plan.Upgrades(c, channels)), cluster.Version.Compare) {
		if route, err := plan.Route(c, version, channels); err == nil && addon.RancherRefusal(&c.Spec, version) == "" {
			upgrades = append(upgrades, Upgrade{Version: version, Route: route})
		}
	}
	return upgrades
}

// KnownUpgrades is Upgrades by the channels as they were last read, for a page that must not wait for them.
func (s *Service) KnownUpgrades(c ClusterInfo) []Upgrade {
	releases, err := s.releasesOf(c.Cluster)
	if err != nil {
		return nil
	}
	return upgradesOf(c.Cluster, releases.Known())
}

func (s *Service) releasesOf(c *cluster.Cluster) (*release.Source, error) {
	project, err := s.engine.Project(c.Spec.Account)
	if err != nil {
		return nil, missing(err, "cluster", c.Name())
	}
	return project.Releases(c.Spec.Distribution()), nil
}

// PreviewUpgrade is PreviewCluster for the edit that UpgradeCluster would make.
func (s *Service) PreviewUpgrade(ctx context.Context, actor Actor, name string, wanted UpgradeRequest, expect Precondition) (Preview, error) {
	doc, expect, err := s.upgradeEdit(ctx, actor, name, wanted, expect)
	if err != nil {
		return Preview{}, err
	}
	p, err := s.PreviewCluster(ctx, actor, doc, expect)
	p.Problems = inUpgradeTerms(p.Problems)
	return p, err
}

// UpgradeCluster starts an upgrade as an edit of the present spec. Unlike any other
// edit, it follows a channel that the spec already names to where it points now.
func (s *Service) UpgradeCluster(ctx context.Context, actor Actor, name string, wanted UpgradeRequest, expect Precondition) (ClusterInfo, error) {
	for range applyAttempts {
		doc, based, err := s.upgradeEdit(ctx, actor, name, wanted, expect)
		if err != nil {
			return ClusterInfo{}, err
		}
		c, err := s.ApplyCluster(ctx, actor, doc, based)
		if problems, ok := errors.AsType[cluster.Problems](err); ok {
			return c, inUpgradeTerms(problems)
		} else if kindOf(err) != PreconditionFailed {
			return c, err
		}
	}
	return ClusterInfo{}, errRaced
}

// upgradeEdit writes an upgrade as an edit of the generation that it has read.
func (s *Service) upgradeEdit(ctx context.Context, actor Actor, name string, wanted UpgradeRequest, expect Precondition) (cluster.Document, Precondition, error) {
	c, err := s.changeable(actor, name, "cluster.upgrade")
	if err == nil {
		err = s.CheckPrecondition(ctx, actor, name, expect)
	}
	if err != nil {
		return cluster.Document{}, expect, err
	}
	if why := plan.WhyNoUpgrade(&c.Spec); why != "" {
		return cluster.Document{}, expect, refuse(Conflict, "%s", why)
	}
	spec := c.Spec.Explicit()
	if wanted.Concurrency != nil && *wanted.Concurrency != spec.Upgrades.AtOnce() {
		spec.Upgrades.Concurrency = wanted.Concurrency
	}
	expect.Generation = cmp.Or(expect.Generation, c.Generation)
	spec.Kubernetes.Version, expect.release, err = s.nameRelease(ctx, actor, c, wanted.Version)
	return cluster.Document{Spec: spec}, expect, err
}

// nameRelease finds the release that was asked for, and the text that the spec gets for it. That is
// what was asked for, unless the template allows the same release only under a channel's name.
func (s *Service) nameRelease(ctx context.Context, actor Actor, c *cluster.Cluster, asked string) (text string, version cluster.Version, err error) {
	tidied := cluster.Spec{Kubernetes: cluster.Kubernetes{Version: asked}}
	text = tidied.WithDefaults().Kubernetes.Version
	releases, err := s.releasesOf(c)
	if err != nil {
		return "", "", err
	}
	version, exact := c.Spec.Distribution().ParseRelease(text)
	if !exact && !cluster.IsChannel(text) {
		return "", "", problem("version", "Name a channel such as stable, or a release such as %s.", c.Version)
	} else if !exact {
		channel, err := findChannel(ctx, releases, text, addon.NewestMinor)
		if err != nil {
			return "", "", problem("version", "%v", err)
		}
		version = channel.Latest
	}
	p, err := s.begin(ctx, actor, c.Spec, Precondition{})
	allowed := func(name string) bool {
		return name == c.Spec.Kubernetes.Version || p.Rules.Lock(template.Version) == "" && p.Rules.Bound(template.Version).Lists(name)
	}
	if err != nil || allowed(text) {
		return text, version, err
	}
	channels, _ := releases.Channels(ctx) // Without them the template refuses what was asked for.
	if i := slices.IndexFunc(channels, func(channel cluster.Channel) bool { return channel.Latest == version && allowed(channel.Name) }); i >= 0 {
		text = channels[i].Name
	}
	return text, version, nil
}

// inUpgradeTerms points at the fields of an UpgradeRequest, in place of the spec's.
func inUpgradeTerms(problems cluster.Problems) cluster.Problems {
	for i := range problems {
		switch problems[i].Location {
		case versionField:
			problems[i].Location = "version"
		case "upgrades.concurrency":
			problems[i].Location = "concurrency"
		}
	}
	return problems
}

// keepChannels reads the channels of each account that has a cluster, for KnownUpgrades.
func (s *Service) keepChannels(ctx context.Context) {
	const readEvery, retryAfter = time.Hour, 5 * time.Minute
	due := map[string]time.Time{}
	s.watchClusters(ctx, func(clusters []*cluster.Cluster) time.Duration {
		for _, c := range clusters {
			releases, err := s.releasesOf(c)
			if err != nil || now().Before(due[c.Spec.Account]) {
				continue
			}
			due[c.Spec.Account] = now().Add(retryAfter)
			if _, err := releases.Channels(ctx); err == nil {
				due[c.Spec.Account] = now().Add(readEvery)
			}
		}
		return watchIdle
	})
}
