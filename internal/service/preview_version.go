package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/release"
)

const versionField = "kubernetes.version"

// resolveVersion turns the spec's channel or release into a release that exists.
func (p *Preview) resolveVersion(ctx context.Context, releases *release.Source) (warnings []string) {
	asked := p.Spec.Kubernetes.Version
	if p.Spec.Distribution() == cluster.Kubeadm { // It has no channels, and validation has asked for a release.
		p.Version, _ = cluster.Kubeadm.ParseRelease(asked)
		return nil
	}
	if p.Spec.External() && asked == "" {
		return nil // No default suits a control plane that k3yard does not know.
	}
	if pinned, ok := p.Spec.Distribution().ParseRelease(asked); ok {
		if p.Version = pinned; releases.Missing(ctx, pinned) {
			p.fail(versionField, "%s has no release %s.", pinned.Distribution().Title(), pinned)
		}
		return p.checkSupport()
	}
	channel, err := findChannel(ctx, releases, asked, addon.NewestMinorFor(&p.Spec))
	if err != nil {
		p.fail(versionField, "%v", err)
		return nil
	}
	p.Spec.Kubernetes.Version, p.Version = channel.Name, channel.Latest
	return p.checkSupport()
}

// findChannel takes the default channel for an empty name. Its error is a sentence for people.
func findChannel(ctx context.Context, releases *release.Source, name string, newestMinor int) (cluster.Channel, error) {
	channels, err := releases.Channels(ctx)
	if err != nil {
		return cluster.Channel{}, refuse(Unavailable, "k3yard cannot %v. Try again, or pin a release such as %s.", err, releases.Distribution().FirstBuild(fmt.Sprintf("v1.%d.5", addon.NewestMinor)))
	}
	i := slices.IndexFunc(channels, func(c cluster.Channel) bool {
		// Minors come newest first, so this is the newest that the add-ons support.
		isDefault := c.Name == fmt.Sprintf("v1.%d", c.Latest.Minor()) && c.Latest.Minor() <= newestMinor
		return c.Name == name || name == "" && isDefault
	})
	if i >= 0 {
		return channels[i], nil
	}
	var names []string
	for _, c := range channels[:min(len(channels), 7)] {
		names = append(names, c.Name)
	}
	return cluster.Channel{}, refuse(NotFound, "No such channel has a release. Use %s.", cluster.Either(append(names, "an exact release")))
}

// routeUpgrade finds the way to the release of an edit. A version whose text is unchanged is
// left alone: its channel may have moved on, or a patch may have taken the cluster past it.
func (p *Preview) routeUpgrade(ctx context.Context, releases *release.Source, settled cluster.Version) (warnings []string) {
	p.Version = p.current.Target()
	switch {
	case settled != "":
		p.Version = settled
		warnings = p.checkSupport()
	case p.Spec.Kubernetes.Version != p.current.Spec.Kubernetes.Version:
		warnings = p.resolveVersion(ctx, releases)
	}
	if p.Version == p.current.Target() || p.Version == "" || plan.WhyNoUpgrade(&p.current.Spec) != "" {
		return nil
	}
	// Only a way over several minors needs the channels.
	channels, unread := releases.Channels(ctx)
	route, err := plan.Route(p.current, p.Version, channels)
	switch {
	case err != nil && unread != nil && p.Version.Minor() > p.current.Version.Minor()+1:
		p.fail(versionField, "k3yard cannot %v. Try again, or upgrade one minor version at a time.", unread)
	case err != nil:
		p.fail(versionField, "%v", err)
	}
	for _, hop := range route {
		if releases.Missing(ctx, hop) {
			p.fail(versionField, "The upgrade needs %s, which is not among the releases that the account's machines can download.", hop)
		}
	}
	p.Route = route
	return warnings
}

func (p *Preview) checkSupport() (warnings []string) {
	version := p.Version
	if version.Minor() < cluster.OldestMinor {
		p.fail(versionField, "k3yard needs Kubernetes 1.%d or later.", cluster.OldestMinor)
		return nil
	}
	if minor := version.Minor(); p.Spec.External() || minor >= addon.OldestMinor && minor <= addon.NewestMinor {
		return nil
	}
	return []string{fmt.Sprintf("The pinned add-ons support Kubernetes 1.%d to 1.%d, and may not work on %s.", addon.OldestMinor, addon.NewestMinor, version)}
}

// checkAutoscalerVersion goes by the release that the cluster has now, since the autoscaler starts before any upgrade ends.
func (p *Preview) checkAutoscalerVersion() {
	version := cmp.Or(p.current.Version, p.Version)
	for _, group := range p.Spec.AutoscaledGroups() {
		if version != "" && version.Minor() < addon.OldestAutoscaledMinor {
			p.fail(group.Path+".autoscale", "The autoscaler needs Kubernetes 1.%d or later, and the cluster has %s.", addon.OldestAutoscaledMinor, version)
		}
	}
}
