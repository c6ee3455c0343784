package k3s

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
)

const (
	etcdClientPort = 2379
	etcdPeerPort   = 2380
)

var (
	errRemoved   = errors.New("this node has been removed from the cluster - please restart k3s to rejoin the cluster")
	errUnhealthy = errors.New("etcdserver: unhealthy cluster")
	errNoCluster = errors.New("the machine is part of no cluster")
)

type member struct {
	Name    string     `json:"name"`
	Machine int64      `json:"machine"`
	IP      netip.Addr `json:"ip"`
	// Version is the release that last wrote its data.
	Version string `json:"version"`
}

func newMemberName(node string) string { return fmt.Sprintf("%s-%08x", node, rand.Uint32()) }

func (d *daemon) asMember() member {
	return member{Name: d.member, Machine: d.machine(), IP: d.ip, Version: d.version}
}

func (c *cluster) memberOn(machine int64) (member, bool) {
	for _, m := range c.Members {
		if m.Machine == machine {
			return m, true
		}
	}
	return member{}, false
}

// removeMember refuses, as etcd does, to give up a voter that quorum depends on.
func (c *cluster) removeMember(name, address string) error {
	if !c.hasQuorum() {
		return errNoQuorum
	}
	for node, m := range c.Members {
		if m.Name != name || m.IP.String() != address {
			continue
		}
		if live := c.running[node]; live != nil {
			if 2*(len(c.running)-1) <= len(c.Members)-1 {
				return errUnhealthy
			}
			if live.product == k3sconfig.RKE2 && live.world.pods[m.Machine] == nil && 2*(len(c.running)-1) <= len(c.Members) {
				// A running RKE2 ends its etcd on seeing the request. In life that races the removal; here it always comes first.
				return errNoQuorum
			}
			live.stop(errRemoved)
			if pods := live.world.pods[m.Machine]; pods != nil {
				pods.kill()
			}
		}
		delete(c.Members, node)
		delete(c.running, node)
	}
	return c.publish()
}

// Member is a member of etcd.
type Member struct {
	// Name is Node with a suffix that is new at each join.
	Name    string     `json:"name"`
	Node    string     `json:"node"`
	Address netip.Addr `json:"address"`
	Learner bool       `json:"learner"`
	Running bool       `json:"running"`
}

func (c *cluster) listMembers() []Member {
	var all []Member
	for node, m := range c.Members {
		all = append(all, Member{Name: m.Name, Node: node, Address: m.IP, Running: c.running[node] != nil})
	}
	if d := c.learner; d != nil && c.running[d.name] != d {
		all = append(all, Member{Name: d.member, Node: d.name, Address: d.ip, Learner: true, Running: true})
	}
	slices.SortFunc(all, func(a, b Member) int { return cmp.Compare(a.Node, b.Node) })
	return all
}

// Members lists those of the cluster that a machine was last part of.
func (w *World) Members(machine int64) ([]Member, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.home(machine); c != nil {
		return c.listMembers(), nil
	}
	return nil, errNoCluster
}

// memberInfo is etcd's own form.
type memberInfo struct {
	ID         uint64   `json:"ID,omitempty"`
	Name       string   `json:"name"`
	PeerURLs   []string `json:"peerURLs"`
	ClientURLs []string `json:"clientURLs"`
	IsLearner  bool     `json:"isLearner,omitempty"`
}

func (m Member) info() memberInfo {
	urls := func(port uint16) []string { return []string{"https://" + netip.AddrPortFrom(m.Address, port).String()} }
	digest := sha256.Sum256([]byte(m.Name))
	return memberInfo{
		ID: binary.BigEndian.Uint64(digest[:]), Name: m.Name,
		PeerURLs: urls(etcdPeerPort), ClientURLs: urls(etcdClientPort), IsLearner: m.Learner,
	}
}

// serveMembers answers /db/info. When etcd cannot be asked, it still answers
// 200, with this member alone and no ID.
func (s *supervisor) serveMembers(w http.ResponseWriter, r *http.Request) {
	var reply struct {
		Members []memberInfo `json:"members"`
	}
	var etcd, allowed bool
	s.world.locked(func() {
		user, password, _ := r.BasicAuth()
		etcd, allowed = s.cluster.Etcd, viaLoopback(r) || user == "server" && password == s.cluster.Passwords.Server
		if !s.cluster.hasQuorum() {
			reply.Members = []memberInfo{Member{Name: s.member, Address: s.ip}.info()}
			reply.Members[0].ID = 0
			return
		}
		for _, m := range s.cluster.listMembers() {
			reply.Members = append(reply.Members, m.info())
		}
	})
	switch {
	case !etcd:
		s.cluster.api.ServeHTTP(w, r)
	case !allowed:
		http.Error(w, "not authorized", http.StatusUnauthorized)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func viaLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.AddrPort().Addr().Unmap() == network.Loopback
}
