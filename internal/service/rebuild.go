package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
)

const rebuildAction audit.Action = "archive.rebuild"

// RebuildRequest asks for a new cluster with the state of a deleted one.
type RebuildRequest struct {
	// Snapshot is the default one if it is empty.
	Snapshot string
	// Spec is what the archive suggests if it is nil.
	Spec *cluster.Document
}

// RebuildPreview is the preview of a new cluster, and the snapshot that it starts from.
type RebuildPreview struct {
	Preview
	Snapshot cluster.Snapshot
}

// origin is what a rebuilt cluster takes over from an archive.
type origin struct {
	archive  *storage.Archive
	snapshot cluster.Snapshot
	secrets  *pki.Secrets
	// teamExists says that the archive's team has not been deleted.
	teamExists bool
}

// PreviewRebuild checks and prices a rebuild as it would any new cluster.
func (s *Service) PreviewRebuild(ctx context.Context, actor Actor, id string, request RebuildRequest) (RebuildPreview, error) {
	o, doc, err := s.findOrigin(actor, id, request)
	if err != nil {
		return RebuildPreview{}, err
	}
	p, err := s.PreviewCluster(ctx, actor, doc, Precondition{MustBeNew: true})
	if err == nil {
		o.check(&p)
	}
	return RebuildPreview{Preview: p, Snapshot: o.snapshot}, err
}

// Rebuild creates a cluster that begins by restoring an archive's snapshot. The archive stays.
func (s *Service) Rebuild(ctx context.Context, actor Actor, id string, request RebuildRequest) (ClusterInfo, error) {
	o, doc, err := s.findOrigin(actor, id, request)
	if err != nil {
		return ClusterInfo{}, err
	}
	if o.secrets, err = s.store.ArchiveSecrets(id); err != nil {
		return ClusterInfo{}, missing(err, "archive", id)
	}
	expect := Precondition{MustBeNew: true}
	p, err := s.previewToApply(ctx, actor, doc, expect)
	if err == nil {
		o.check(&p)
	}
	if err := cmp.Or(err, p.Problems.Err()); err != nil {
		return ClusterInfo{}, err
	}
	p.origin = o
	c, err := s.saveWithinLimits(ctx, actor, &p, expect)
	if err != nil {
		return ClusterInfo{}, err
	}
	s.record(actor, audit.Entry{
		Action: rebuildAction, Team: o.archive.Spec.Team, Target: o.archive.Spec.Name,
		Detail: fmt.Sprintf("snapshot %s of archive %s, as %s", o.snapshot.ID, id, c.Name()),
	})
	return s.describe(actor, c)
}

func (s *Service) findOrigin(actor Actor, id string, request RebuildRequest) (*origin, cluster.Document, error) {
	a, err := s.archive(actor, id, rebuildAction)
	if err != nil {
		return nil, cluster.Document{}, err
	}
	wanted := strings.TrimSpace(request.Snapshot)
	snapshot, found := cluster.DefaultSnapshot(a.Snapshots, func(snapshot cluster.Snapshot) bool { return wanted == "" || wanted == snapshot.ID })
	if !found {
		return nil, cluster.Document{}, missing(store.ErrNotFound, "usable snapshot", wanted)
	}
	doc := cluster.Document{Spec: a.SuggestedSpec()}
	if request.Spec != nil {
		doc = *request.Spec
	}
	// The suggested spec comes back as text, in which what it had emptied is left out.
	if doc.Spec.NamesStoredTemplate() && doc.Spec.WithDefaults().Template == a.Spec.Template {
		doc.Spec = doc.Spec.Explicit()
	}
	if _, err = s.store.Team(a.Spec.Team); err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, doc, err
	}
	return &origin{archive: a, snapshot: snapshot, teamExists: err == nil}, doc, nil
}

// check adds to a preview what a new cluster must have in common with its snapshot.
func (o *origin) check(p *Preview) {
	if p.Spec.External() {
		p.fail(cluster.ExternalPath, "A snapshot is restored on servers of k3yard's own. Leave this out.")
		return
	}
	if former := o.archive.Spec.Team; o.teamExists && p.team != nil && p.team.Name != former {
		p.forbid("team", "This must be %s: its owners can read the archive's token, which would let them administer the new cluster.", former)
	}
	same := func(location, before, after string) {
		if before != after {
			p.fail(location, "This must be %s, as it is in the snapshot.", before)
		}
	}
	former := &o.archive.Spec
	same("kubernetes.distribution", string(former.Distribution()), string(p.Spec.Distribution()))
	if former.Distribution() == cluster.RKE2 && p.Spec.Distribution() == cluster.RKE2 { // Its plugin is among the snapshot's objects.
		same("network.cni.plugin", string(former.Plugin()), string(p.Spec.Plugin()))
	}
	same("network.pods", o.archive.Spec.Network.Pods, p.Spec.Network.Pods)
	same("network.services", o.archive.Spec.Network.Services, p.Spec.Network.Services)
	same("network.domain", domainOf(&o.archive.Spec), domainOf(&p.Spec))
	o.checkProvider(p)
	switch taken := cmp.Or(o.snapshot.Release, o.archive.Release).Minor(); {
	case p.Version == "":
	case p.Version.Minor() < taken:
		p.fail("kubernetes.version", "The snapshot is of Kubernetes 1.%d, which %s cannot restore. Use that minor or a later one.", taken, p.Version)
	case p.Version.Minor() > taken+1:
		p.Warnings = append(p.Warnings, fmt.Sprintf("The snapshot is of Kubernetes 1.%d, and Kubernetes supports a step of one minor only. It is safer to rebuild with v1.%[1]d and then upgrade.", taken))
	}
	p.Warnings = append(p.Warnings, fmt.Sprintf("The cluster starts with the Kubernetes objects of %s. %s", snapshotTime(o.snapshot), volumesNotCovered),
		fmt.Sprintf("The tokens and certificate authorities of the former %s work in the new cluster. Whoever kept a token or a certificate can use it there.", o.archive.Spec.Name))
}

func domainOf(spec *cluster.Spec) string {
	return cmp.Or(strings.Join(spec.SettingsOf(spec.Groups()[0])["cluster-domain"], ","), "cluster.local")
}

func (o *origin) checkProvider(p *Preview) {
	former := &o.archive.Spec
	if !p.Spec.Can().Controllers && (former.Addons.CloudController.On() || former.Addons.CSI.On()) {
		p.fail("account", "The snapshot holds the controllers of %s, which work only there. Name an account of that provider.", former.Can().Title)
	}
	if former.Can().Inventory && former.Distribution().HasLocalVolumes() {
		p.Warnings = append(p.Warnings, "Local volumes that were kept are in "+node.KeptVolumesDir+" on their hosts. k3yard does not move them back.")
	}
}

// bequeath gives a new record the archive's authorities and tokens. Its SSH keys stay its own.
func (o *origin) bequeath(c *cluster.Cluster, secrets *pki.Secrets) {
	inherited := *o.secrets
	inherited.LoginSeed, inherited.HostKeySeed = secrets.LoginSeed, secrets.HostKeySeed
	*secrets = inherited
	plan.Rebuild(c, o.snapshot, o.archive.Nodes)
}
