package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
)

// Server is how one control-plane server answered just now.
type Server struct {
	engine.ServerState
	LocalVolumes []string
	// Host is empty for a cloud's machine. Named says that the spec names it.
	Host  string
	Named bool
}

func (s Server) lost() bool     { return s.Gone || !s.Reachable }
func (s Server) survived() bool { return !s.lost() && s.HasData }

// ailing is true of a server that a person might bring back.
func (s Server) ailing() bool { return !s.Gone && (!s.Reachable || s.HasData && !s.Running) }

// Way is one of the ways back to a working control plane.
type Way string

// The ways, from the one that loses least.
const (
	MendServers     Way = "mend"
	UseSurvivor     Way = "recover"
	RestoreSnapshot Way = "restore"
)

// RecoveryOption is a way, and whether it is open.
type RecoveryOption struct {
	Way      Way
	Possible bool
	// Advice says what the way takes and loses, or why it is closed.
	Advice string
	// Servers are those to mend, or the survivors to choose from.
	Servers []string
	// Snapshot is the default of those that are within reach.
	Snapshot cluster.Snapshot
}

// Recovery is the guide for a control plane that does not answer.
type Recovery struct {
	Servers []Server
	// Healthy says that the API answers. There are then no options.
	Healthy bool
	// Options are in the order of what they lose. Recommended is the first that is possible, if any is.
	Options     []RecoveryOption
	Recommended Way
}

// Recovery asks each server how it stands, and says what would lose least.
func (s *Service) Recovery(ctx context.Context, actor Actor, name string) (Recovery, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return Recovery{}, err
	}
	servers := s.surveys.join(ctx, c.ID, func(ctx context.Context) []Server { return withVolumes(c, s.engine.Survey(ctx, c)) })
	return advise(servers, c.Snapshots), ctx.Err()
}

func withVolumes(c *cluster.Cluster, states []engine.ServerState) []Server {
	var servers []Server
	for _, state := range states {
		n := c.Node(state.Name)
		_, named := c.Spec.GroupNaming(n.Host)
		servers = append(servers, Server{ServerState: state, LocalVolumes: n.LocalVolumes, Host: n.Host, Named: named})
	}
	return servers
}

func advise(servers []Server, snapshots []cluster.Snapshot) Recovery {
	r := Recovery{Servers: servers, Healthy: apiAnswers(servers)}
	if r.Healthy {
		return r
	}
	r.Options = []RecoveryOption{adviseMending(servers), adviseSurvivor(servers), adviseSnapshot(servers, snapshots)}
	if i := slices.IndexFunc(r.Options, func(o RecoveryOption) bool { return o.Possible }); i >= 0 {
		r.Recommended = r.Options[i].Way
	}
	return r
}

func adviseMending(servers []Server) RecoveryOption {
	o := RecoveryOption{Way: MendServers, Servers: serverNames(servers, Server.ailing)}
	majority := len(servers)/2 + 1
	switch left := len(serverNames(servers, func(s Server) bool { return s.ailing() || s.survived() })); {
	case left < majority:
		o.Advice = fmt.Sprintf("etcd needs %d of its %s, and too few are left.", majority, cluster.Count(len(servers), "member"))
	case len(o.Servers) == 0:
		o.Advice = "Kubernetes runs on every server that is left. If it has only just started, wait a few minutes; otherwise a server's log says why the API does not answer."
	default:
		o.Possible = true
		where := ", from its page here or in the cloud's console"
		if onHosts(servers) {
			where = ""
		}
		o.Advice = fmt.Sprintf("Nothing is lost. Power on or mend %s%s. The API returns by itself once Kubernetes runs on %s.",
			cluster.All(o.Servers), where, cluster.Count(majority, "server"))
	}
	return o
}

func adviseSurvivor(servers []Server) RecoveryOption {
	o := RecoveryOption{Way: UseSurvivor, Advice: "No server that answers holds etcd data."}
	// One on which k3s still runs has followed the cluster for longest.
	o.Servers = slices.Concat(
		serverNames(servers, func(s Server) bool { return s.survived() && s.Running }),
		serverNames(servers, func(s Server) bool { return s.survived() && !s.Running }))
	if o.Possible = len(o.Servers) > 0; o.Possible {
		o.Advice = "Only changes that had not reached the survivor are lost. " + fateOfSilent(servers)
	}
	return o
}

func adviseSnapshot(servers []Server, snapshots []cluster.Snapshot) RecoveryOption {
	if snapshot, found := cluster.DefaultSnapshot(snapshots, func(s cluster.Snapshot) bool { return withinReach(s, servers) }); found {
		return RecoveryOption{
			Way: RestoreSnapshot, Possible: true, Snapshot: snapshot,
			Advice: "Everything since " + snapshotTime(snapshot) + " is lost. " + fateOfSilent(servers),
		}
	}
	return RecoveryOption{Way: RestoreSnapshot, Advice: "No snapshot is in S3 or on a server that answers."}
}

func onHosts(servers []Server) bool {
	return slices.ContainsFunc(servers, func(s Server) bool { return s.Host != "" })
}

func fateOfSilent(servers []Server) string {
	if onHosts(servers) {
		return "Servers that do not answer are given up, and other hosts have to take their place."
	}
	return "Servers that do not answer are deleted and replaced."
}

func withinReach(snapshot cluster.Snapshot, servers []Server) bool {
	return snapshot.Stored() || slices.ContainsFunc(servers, func(s Server) bool { return s.Name == snapshot.Node && !s.lost() })
}

func apiAnswers(servers []Server) bool {
	return slices.ContainsFunc(servers, func(s Server) bool { return s.APIReady })
}

func serverNames(servers []Server, wanted func(Server) bool) []string {
	var names []string
	for _, server := range servers {
		if wanted(server) {
			names = append(names, server.Name)
		}
	}
	return names
}
