package service

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

// RestoreRequest names either a snapshot, or the survivor whose own data is to be kept.
type RestoreRequest struct {
	Snapshot, Survivor string
	// Abandon must name every server that still exists and does not answer.
	Abandon   []string
	Confirmed bool
	// ClusterID, unless empty, is the cluster that the person was shown.
	ClusterID string
}

func (r RestoreRequest) action() audit.Action {
	if r.Survivor != "" {
		return "cluster.recover"
	}
	return "cluster.restore"
}

// RestorePreview is what a restore or a recovery would do.
type RestorePreview struct {
	// Snapshot has no ID for a recovery.
	Snapshot cluster.Snapshot
	Survivor string
	// Lost are the servers that are gone or do not answer. They are given up, and other machines take their place.
	Lost []Server
	// Consequences are sentences for the person who confirms.
	Consequences []string
}

// Silent names the lost servers whose machines still exist.
func (p RestorePreview) Silent() []string {
	return serverNames(p.Lost, func(server Server) bool { return !server.Gone })
}

func (p RestorePreview) restore() cluster.Restore {
	return cluster.Restore{Snapshot: p.Snapshot, Seed: p.Survivor, Abandoned: serverNames(p.Lost, Server.lost)}
}

// PreviewRestore asks each server how it stands, and changes nothing.
func (s *Service) PreviewRestore(ctx context.Context, actor Actor, name string, request RestoreRequest) (RestorePreview, error) {
	c, err := s.ownersCluster(actor, name, request.action())
	if err != nil {
		return RestorePreview{}, err
	}
	return s.previewRestore(ctx, c, request)
}

// Restore starts a restore or a recovery. The engine does the rest.
func (s *Service) Restore(ctx context.Context, actor Actor, name string, request RestoreRequest) (RestorePreview, error) {
	c, err := s.ownersCluster(actor, name, request.action())
	if err != nil {
		return RestorePreview{}, err
	}
	p, err := s.previewRestore(ctx, c, request)
	if err == nil {
		err = p.checkConsent(c, request)
	}
	if err != nil {
		if kindOf(err) == Conflict {
			s.record(actor, audit.Entry{Action: request.action(), Team: c.Spec.Team, Target: name, Refused: true, Detail: err.Error()})
		}
		return p, err
	}
	return p, s.startRestore(actor, c, request.action(), p)
}

// startRestore reads the snapshot again, which may have been stored or deleted while the servers were asked.
func (s *Service) startRestore(actor Actor, surveyed *cluster.Cluster, action audit.Action, p RestorePreview) error {
	_, err := s.update(actor, surveyed, deed{action: action, text: p.deedText()}, func(c *cluster.Cluster) error {
		if !slices.Equal(serversOf(c), serversOf(surveyed)) {
			return errRaced
		}
		restore := p.restore()
		if id := p.Snapshot.ID; id != "" {
			snapshot := c.Snapshot(id)
			if snapshot == nil {
				return refuse(Conflict, "Snapshot %s has just been deleted. Choose another.", id)
			}
			restore.Snapshot = *snapshot
		}
		return conflictIfRefused(plan.AskToRestore(c, restore, now()))
	})
	return err
}

// WithdrawRestore gives up a restore that has not stopped anything yet.
func (s *Service) WithdrawRestore(_ context.Context, actor Actor, name string) error {
	const action = "cluster.withdraw-restore"
	c, err := s.ownersCluster(actor, name, action)
	if err != nil {
		return err
	}
	_, err = s.update(actor, c, deed{action: action, text: "withdrew the restore"}, func(c *cluster.Cluster) error {
		return conflictIfRefused(plan.WithdrawRestore(c))
	})
	return err
}

func serversOf(c *cluster.Cluster) []string {
	var names []string
	for _, server := range c.Servers() {
		names = append(names, server.Name)
	}
	return names
}

func (s *Service) previewRestore(ctx context.Context, c *cluster.Cluster, request RestoreRequest) (RestorePreview, error) {
	p := RestorePreview{Survivor: strings.TrimSpace(request.Survivor)}
	switch id := strings.TrimSpace(request.Snapshot); {
	case p.Survivor != "" && id != "":
		return p, problem("snapshot", "Name a snapshot or a survivor, not both.")
	case p.Survivor != "":
		if !slices.Contains(serversOf(c), p.Survivor) {
			return p, missing(store.ErrNotFound, "server", p.Survivor)
		}
	case id == "":
		return p, problem("snapshot", "Name the snapshot to restore.")
	case c.Snapshot(id) == nil:
		return p, missing(store.ErrNotFound, "snapshot", id)
	default:
		p.Snapshot = *c.Snapshot(id)
	}
	servers := withVolumes(c, s.engine.SurveyToRestore(ctx, c))
	if err := ctx.Err(); err != nil {
		return p, err // A survey that was cut short says nothing about the servers.
	}
	p.Lost = slices.DeleteFunc(slices.Clone(servers), func(server Server) bool { return !server.lost() })
	if err := p.checkSource(c, servers); err != nil {
		return p, err
	}
	p.Consequences = p.consequences(c, servers)
	return p, tryRestore(c, p.restore())
}

// tryRestore asks the planner on a copy of the record.
func tryRestore(c *cluster.Cluster, restore cluster.Restore) error {
	var trial cluster.Cluster
	record, err := json.Marshal(c)
	if err == nil {
		err = json.Unmarshal(record, &trial)
	}
	if err != nil {
		return fmt.Errorf("copy the record of %s: %w", c.Name(), err)
	}
	return conflictIfRefused(plan.AskToRestore(&trial, restore, now()))
}

func (p RestorePreview) checkSource(c *cluster.Cluster, servers []Server) error {
	switch {
	case p.Survivor == "" && p.Snapshot.Usable() && !withinReach(p.Snapshot, servers):
		return refuse(Conflict, "The only copy of snapshot %s is on %s, which does not answer. Bring that server back, or choose a snapshot in S3.", p.Snapshot.ID, p.Snapshot.Node)
	case p.Survivor == "":
		return nil
	case apiAnswers(servers):
		return refuse(Conflict, "The API of %s is healthy, so there is no quorum to recover. To go back in time, restore a snapshot.", c.Name())
	case !slices.Contains(serverNames(servers, Server.survived), p.Survivor):
		return refuse(Conflict, "%s does not answer, or holds no etcd data. Choose another server, or restore a snapshot.", p.Survivor)
	}
	return nil
}

func (p RestorePreview) checkConsent(c *cluster.Cluster, request RestoreRequest) error {
	unnamed := slices.DeleteFunc(p.Silent(), func(name string) bool { return slices.Contains(request.Abandon, name) })
	switch {
	case request.ClusterID != "" && request.ClusterID != c.ID:
		return refuse(Conflict, "This is a newer cluster than the one that the page showed. Check what happens, and confirm again.")
	case !request.Confirmed:
		return refuse(Conflict, "This needs a confirmation. %s", strings.Join(p.Consequences, " "))
	case len(unnamed) > 0 && onHosts(p.Lost):
		return refuse(Conflict, "No answer comes from %s. A server that does not answer is given up with its data, so bring it back first, or name it as one to abandon.", cluster.All(unnamed))
	case len(unnamed) > 0:
		return refuse(Conflict, "No answer comes from %s. A server that does not answer is deleted with its disk, so bring it back first, or name it as one to abandon.", cluster.All(unnamed))
	}
	return nil
}

func (p RestorePreview) deedText() string {
	text := "asked to restore snapshot " + p.Snapshot.ID
	if p.Survivor != "" {
		text = "asked to recover from the data of " + p.Survivor
	}
	if silent := p.Silent(); len(silent) > 0 {
		text += ", and to abandon " + cluster.All(silent)
	}
	return text
}

const volumesNotCovered = "A snapshot does not cover the contents of volumes. They stay as they are now, and a volume that has been deleted does not come back."

func (p RestorePreview) consequences(c *cluster.Cluster, servers []Server) []string {
	var all []string
	say := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	if c.Restore.Underway() {
		say("This takes the place of the restore that is under way.")
	}
	if p.Survivor != "" {
		say("%s becomes the only member of etcd, with the data that it holds. Changes that had not reached it are lost.", p.Survivor)
		say("The contents of volumes stay as they are.")
	} else {
		say("Every Kubernetes object goes back to %s. Everything that was created or changed since then is lost.", snapshotTime(p.Snapshot))
		if apiAnswers(servers) {
			say("A snapshot of the present state is taken first, so that you can return to it. If that fails, the restore goes on without one.")
		} else {
			say("The API does not answer, so no snapshot of the present state can be taken first.")
		}
		say(volumesNotCovered)
	}
	say("The Kubernetes API stops meanwhile. The other servers lose their etcd data and join again, and %s restarts on every worker.", c.Spec.Distribution().Title())
	if node.Of(c.Spec.Distribution()).KillAll != "" {
		say("Every pod on the servers is killed, since etcd runs among them.")
	}
	for _, server := range p.Lost {
		all = append(all, server.fate())
	}
	if !c.Spec.HasBalancer() && len(p.Lost) > 0 {
		say("%s", newServerAddress(&c.Spec))
	}
	return all
}

func snapshotTime(snapshot cluster.Snapshot) string {
	return snapshot.TakenAt.UTC().Format("2 Jan 2006, 15:04:05 MST")
}

func (s Server) fate() string {
	text := s.Name + " does not answer. It is deleted, and a new machine takes its place."
	if s.Host != "" {
		text = s.fateOfHost()
	} else if s.Gone {
		text = s.Name + " is gone. A new machine takes its place."
	}
	if len(s.LocalVolumes) > 0 {
		text += " Its local volumes are lost: " + cluster.All(s.LocalVolumes) + "."
	}
	return text
}

func (s Server) fateOfHost() string {
	text := s.Name + " does not answer, and is given up. Host " + s.Host + " is released once it answers, or you can forget it."
	if s.Gone {
		text = "The cluster no longer holds host " + s.Host + ", so " + s.Name + " is given up."
	}
	if s.Named {
		return text + " The spec names that host, so name another in its place. Otherwise the cluster waits until " + s.Host + " has been released, cleaned or installed anew."
	}
	return text + " A free host of the account takes its place."
}
