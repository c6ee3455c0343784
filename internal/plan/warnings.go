package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// lateBy is how far past twice its interval the last good snapshot may be before it counts as old.
	lateBy = time.Minute
	// reconnectsWithin is how long after a server's restart its API may still be unseen.
	reconnectsWithin = 2 * time.Minute
)

// warnings lists what a person should see to.
func (s situation) warnings() []cluster.Warning {
	if s.Deletion != nil {
		return nil
	}
	var warnings []cluster.Warning
	add := func(topic cluster.Topic, texts []string) {
		for _, text := range texts {
			warnings = append(warnings, cluster.Warning{Topic: topic, Text: text})
		}
	}
	add(cluster.AboutImages, s.pullWarnings())
	if add(cluster.AboutRepair, s.repairWarnings()); s.SettledGeneration == 0 {
		return warnings
	}
	if !s.Spec.External() {
		add(cluster.AboutRecovery, s.recoveryWarnings())
	}
	for _, n := range s.members() {
		if !n.Discarded && n.Checkup.Refusal != "" {
			add(cluster.AboutAccess, []string{"k3yard cannot work on " + s.ShortName(n.Name) + ": " + n.Checkup.Refusal + "."})
		}
	}
	add(cluster.AboutAccess, s.openings())
	add(cluster.AboutStrangers, s.strangerWarnings())
	add(cluster.AboutAddons, s.addonWarnings())
	add(cluster.AboutRancher, s.rancherWarnings())
	add(cluster.AboutBackups, s.backupWarnings())
	add(cluster.AboutCertificates, s.certificateWarnings())
	if waiting := s.shortNames(func(n *cluster.Node) bool { return n.Checkup.RebootRequired }); len(waiting) > 0 {
		add(cluster.AboutReboots, []string{"The system asks for a reboot on " + subjects(waiting) + "."})
	}
	if s.NAT != nil && s.NAT.Checkup.RebootRequired {
		add(cluster.AboutReboots, []string{"The system asks for a reboot on the NAT machine. k3yard leaves that to you, since it cuts the nodes off for a moment."})
	}
	if s.Catalogue != nil {
		add(cluster.AboutRetirement, retirements(&s.Spec, s.Catalogue))
	}
	return warnings
}

func (s situation) shortNames(match func(*cluster.Node) bool) []string {
	var names []string
	for _, n := range s.nodes(match) {
		names = append(names, s.ShortName(n.Name))
	}
	return names
}

func (s situation) recoveryWarnings() []string {
	restarting := s.some(func(n *cluster.Node) bool {
		return isServer(n) && n.Visit.Begun() && !n.Visit.Failed && (n.Visit.Stage == cluster.Working || s.Now.Sub(n.RestartedAt) < reconnectsWithin)
	})
	if s.Kube.Err == nil || s.Restore.Underway() || restarting || !s.connected() {
		return nil
	}
	return []string{"The control plane does not answer, so nothing is repaired. If it has lost its quorum, it can be recovered."}
}

func (s situation) repairWarnings() []string {
	if !s.Cloud.Known && s.Cloud.Err != nil && s.SettledGeneration > 0 {
		return []string{"The cloud project cannot be read, so nothing is repaired."}
	}
	var reasons []string
	affected := map[string][]string{}
	for _, n := range s.nodes(mendable) {
		reason := s.whyNotRepair(n)
		if reason == "" && s.repairingAnother(n) {
			reason = "it repairs one node at a time, and is at work on another"
		}
		if reason != "" {
			reasons = union(reasons, []string{reason})
			affected[reason] = append(affected[reason], s.ShortName(n.Name))
		}
	}
	for i, reason := range reasons {
		reasons[i] = "k3yard does not repair " + subjects(affected[reason]) + ": " + reason + "."
	}
	return reasons
}

func (s situation) backupWarnings() []string {
	if s.Spec.External() {
		return nil
	}
	var warnings []string
	good, where := usable(s.Cluster, func(cluster.Snapshot) bool { return true }), ""
	stored := usable(s.Cluster, cluster.Snapshot.Stored)
	if s.Spec.Backups.Storage != "" {
		good, where = stored, " in S3"
	}
	last := s.CreatedAt
	if len(good) > 0 {
		last = good[0].TakenAt
	}
	if interval := s.Spec.Backups.Interval(); interval > 0 && s.Now.Sub(last) > 2*interval+lateBy {
		if len(good) == 0 {
			warnings = append(warnings, "There is no good snapshot"+where+".")
		} else {
			warnings = append(warnings, "The last good snapshot"+where+" is old: it is from "+last.Format("2006-01-02 15:04 MST")+".")
		}
	}
	for _, snapshot := range slices.Backward(s.Snapshots) {
		if snapshot.Failure != "" {
			warnings = append(warnings, fmt.Sprintf("Snapshot %s: %s.", snapshot.ID, snapshot.Failure))
			break
		}
	}
	if s.Spec.Template == "production" && len(stored) == 0 {
		warnings = append(warnings, "No snapshot is stored off the cluster, so losing the servers would lose the cluster. Name a storage in backups.storage.")
	}
	return warnings
}

func (s situation) certificateWarnings() []string {
	expiring := s.nodes(s.expiring)
	if len(expiring) == 0 {
		return nil
	}
	first := slices.MinFunc(expiring, func(a, b *cluster.Node) int {
		return a.Checkup.CertificatesExpire.Compare(b.Checkup.CertificatesExpire)
	})
	return []string{fmt.Sprintf("Certificates on %s expire from %s. A restart renews them, which k3yard does while the cluster is healthy and not paused.",
		subjects(s.shortNames(s.expiring)), first.Checkup.CertificatesExpire.Format(time.DateOnly))}
}

// retirements names the spec's types and images that will not be there to replace a machine with.
func retirements(spec *cluster.Spec, catalogue *cluster.Catalogue) []string {
	var warnings []string
	retiring := func(what string, at time.Time) {
		warnings = union(warnings, []string{what + " is being retired, and cannot be ordered after " + at.Format(time.DateOnly) + "."})
	}
	for _, group := range spec.Groups() {
		for _, name := range group.ServerTypes {
			t, offered := catalogue.ServerType(name)
			if i := slices.IndexFunc(t.Offers, func(o cluster.Offer) bool {
				return !o.RetiresAt.IsZero() && slices.Contains(group.Locations, o.Location)
			}); i >= 0 {
				retiring(name+" in "+t.Offers[i].Location, t.Offers[i].RetiresAt)
			}
			switch image, built := catalogue.Image(group.Image, t.Arch); {
			case !offered:
				warnings = union(warnings, []string{name + " can no longer be ordered."})
			case !built:
				warnings = union(warnings, []string{group.Image + " can no longer be ordered."})
			case !image.RetiresAt.IsZero():
				retiring(image.Name, image.RetiresAt)
			}
		}
	}
	return warnings
}
