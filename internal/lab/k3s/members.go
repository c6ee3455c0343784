//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	etcdRoleLabel     = "node-role.kubernetes.io/etcd"
	memberNameKey     = "etcd.k3s.cattle.io/node-name"
	memberAddressKey  = "etcd.k3s.cattle.io/node-address"
	removeKey         = "etcd.k3s.cattle.io/remove"
	removedKey        = "etcd.k3s.cattle.io/removed-node-name"
	nodeFinalizer     = "wrangler.cattle.io/managed-etcd-controller"
	voterCondition    = "EtcdIsVoter"
	passwordSuffix    = ".node-password.k3s"
	learnerStallLimit = 5 * time.Minute
)

// markNode keeps on this server's Node what ties it to its etcd member.
func (s *server) markNode(ctx context.Context) error {
	var own kubeNode
	if err := s.kube.get(ctx, nodePath(s.name), &own); err != nil {
		return err
	}
	has := own.Metadata.Annotations
	if own.hasEtcdRole() && has[memberNameKey] == s.member && has[memberAddressKey] == s.ip.String() {
		return nil
	}
	return s.patchNode(ctx, own, metadataPatch{
		Labels:      map[string]string{"node-role.kubernetes.io/control-plane": "true", etcdRoleLabel: "true"},
		Annotations: map[string]*string{memberNameKey: &s.member, memberAddressKey: new(s.ip.String())},
	})
}

func (n kubeNode) hasEtcdRole() bool {
	_, labelled := n.Metadata.Labels[etcdRoleLabel]
	return labelled
}

func (s *server) patchNode(ctx context.Context, n kubeNode, patch metadataPatch) error {
	patch.ResourceVersion = n.Metadata.ResourceVersion
	return s.kube.call(ctx, http.MethodPatch, nodePath(n.Metadata.Name), struct {
		Metadata metadataPatch `json:"metadata"`
	}{patch}, nil)
}

// followNodes removes the members and passwords that Nodes no longer claim.
func (s *server) followNodes(ctx context.Context) error {
	var nodes list[kubeNode]
	err := s.kube.get(ctx, nodesPath, &nodes)
	for _, n := range nodes.Items {
		err = errors.Join(err, s.followNode(ctx, n))
	}
	return err
}

func (s *server) followNode(ctx context.Context, n kubeNode) error {
	has := n.Metadata.Annotations
	deleted, held := n.Metadata.DeletionTimestamp != "", slices.Contains(n.Metadata.Finalizers, nodeFinalizer)
	switch {
	case deleted && held:
		return s.releaseNode(ctx, n)
	case !deleted && !held:
		return s.patchNode(ctx, n, metadataPatch{Finalizers: []string{nodeFinalizer}})
	case deleted, !n.hasEtcdRole(), has[removeKey] == "":
		return nil
	case has[removedKey] != "" && has[memberNameKey] != "" && has[memberNameKey] != has[removedKey]:
		// The server has joined again as another member.
		return s.patchNode(ctx, n, metadataPatch{Annotations: map[string]*string{removedKey: nil, removeKey: new("false")}})
	case has[removedKey] != "" || !strings.EqualFold(has[removeKey], "true"):
		return nil
	}
	if err := s.removeMemberOf(ctx, n); err != nil {
		return err
	}
	return s.patchNode(ctx, n, metadataPatch{Annotations: map[string]*string{
		removedKey: new(has[memberNameKey]), memberNameKey: nil, memberAddressKey: nil,
	}})
}

func (s *server) releaseNode(ctx context.Context, n kubeNode) error {
	if n.hasEtcdRole() && n.Metadata.Annotations[removedKey] == "" {
		if err := s.removeMemberOf(ctx, n); err != nil {
			return err
		}
	}
	if err := s.kube.remove(ctx, secretsPath("kube-system")+"/"+n.Metadata.Name+passwordSuffix); err != nil {
		return err
	}
	return s.patchNode(ctx, n, metadataPatch{DropFinalizers: []string{nodeFinalizer}})
}

// removeMemberOf needs both the name and the address to match. No match is no error.
func (s *server) removeMemberOf(ctx context.Context, n kubeNode) error {
	name, named := n.Metadata.Annotations[memberNameKey]
	address, addressed := n.Metadata.Annotations[memberAddressKey]
	if !named || !addressed {
		return fmt.Errorf("node name or address annotation for node %s not found", n.Metadata.Name)
	}
	members, err := listMembers(ctx, s.etcd)
	for _, member := range members {
		if member.Name == name && slices.Contains(member.PeerURLs, "https://"+net.JoinHostPort(address, "2380")) {
			return s.removeMember(ctx, member)
		}
	}
	return err
}

func (s *server) removeMember(ctx context.Context, member etcdMember) error {
	slog.Info("Removing a member from etcd", "name", member.Name, "peers", member.PeerURLs)
	return s.etcd.post(ctx, "/v3/cluster/member/remove", etcdMember{ID: member.ID}, nil)
}

// promoteLearners fails for as long as a learner lags behind, and in the end removes it.
func (s *server) promoteLearners(ctx context.Context) error {
	members, err := listMembers(ctx, s.etcd)
	i := slices.IndexFunc(members, func(m etcdMember) bool { return m.IsLearner })
	if i < 0 {
		return err
	}
	if learner := members[i]; learner.ID != s.learner {
		s.learner, s.learnerSince = learner.ID, time.Now()
	} else if time.Since(s.learnerSince) > learnerStallLimit {
		return s.removeMember(ctx, learner)
	}
	return s.etcd.post(ctx, "/v3/cluster/member/promote", etcdMember{ID: s.learner}, nil)
}

// reportVoters keeps each server's EtcdIsVoter condition.
func (s *server) reportVoters(ctx context.Context) error {
	members, err := listMembers(ctx, s.etcd)
	if err != nil {
		return err
	}
	var nodes list[kubeNode]
	err = s.kube.get(ctx, nodesPath+"?labelSelector="+etcdRoleLabel, &nodes)
	for _, n := range nodes.Items {
		status, reason := s.standing(ctx, members, n.Metadata.Annotations[memberNameKey])
		if n.condition(voterCondition).Reason == reason {
			continue
		}
		now := time.Now().UTC().Format(time.RFC3339)
		patch := kubeNode{Status: nodeStatus{Conditions: []condition{{
			Type: voterCondition, Status: status, Reason: reason, LastHeartbeatTime: now, LastTransitionTime: now,
		}}}}
		err = errors.Join(err, s.kube.call(ctx, http.MethodPatch, nodePath(n.Metadata.Name)+"/status", patch, nil))
	}
	return err
}

func (s *server) standing(ctx context.Context, members []etcdMember, name string) (status, reason string) {
	i := slices.IndexFunc(members, func(m etcdMember) bool { return m.Name == name && len(m.ClientURLs) > 0 })
	if i < 0 {
		return "False", "NotAMember"
	}
	if members[i].IsLearner {
		return "False", "MemberIsLearner"
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	peer := s.etcd
	peer.url = members[i].ClientURLs[0]
	if _, err := statusOf(ctx, peer); err != nil {
		return "False", "Unhealthy"
	}
	return "True", "MemberNotLearner"
}

// listedMember is a member as k3s prints it: unlike etcd's gateway, with a number for an id.
type listedMember struct {
	etcdMember

	ID json.Number `json:"ID,omitempty"`
}

// serveMembers answers /db/info. Without quorum it names only this server.
func (s *server) serveMembers(w http.ResponseWriter, r *http.Request) {
	caller, _ := netip.ParseAddrPort(r.RemoteAddr)
	if !caller.Addr().IsLoopback() && !s.signedIn(r, serverUser) {
		http.Error(w, "not authorized", http.StatusUnauthorized)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	// k3s's newer etcd asks the quorum for the list. Debian's does so only for keys.
	_, quorumErr := readKeys(ctx, s.etcd, "/health")
	members, err := listMembers(ctx, s.etcd)
	if quorumErr != nil || err != nil {
		members = []etcdMember{{Name: s.member, PeerURLs: []string{s.peerURL()}, ClientURLs: []string{s.etcdURL()}}}
	}
	var info struct {
		Members []listedMember `json:"members"`
	}
	for _, member := range members {
		info.Members = append(info.Members, listedMember{member, json.Number(member.ID)})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(info) // fails only if the caller has left
}
