//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	localEtcdURL   = "https://127.0.0.1:2379"
	etcdDir        = serverDir + "/db/etcd"
	memberNameFile = etcdDir + "/name"
	tombstoneFile  = etcdDir + "/tombstone"
	removalNotice  = "the member has been permanently removed from the cluster"
)

// etcdMember and etcdStatus are messages of etcd's JSON gateway.
type etcdMember struct {
	ID         string   `json:"ID,omitempty"`
	Name       string   `json:"name,omitempty"`
	PeerURLs   []string `json:"peerURLs,omitempty"`
	ClientURLs []string `json:"clientURLs,omitempty"`
	IsLearner  bool     `json:"isLearner,omitempty"`
}

type etcdStatus struct {
	Header struct {
		MemberID string `json:"member_id"`
	} `json:"header"`
	Leader    string `json:"leader"`
	IsLearner bool   `json:"isLearner"`
}

func (s *server) etcdURL() string { return "https://" + netip.AddrPortFrom(s.ip, 2379).String() }
func (s *server) peerURL() string { return "https://" + netip.AddrPortFrom(s.ip, 2380).String() }

func (n *node) newMemberName() string { return fmt.Sprintf("%s-%x", n.name, rand.Text()[:4]) }

// leaveTombstone lets a removed member start afresh, as its configuration says.
func leaveTombstone() error {
	if !exists(tombstoneFile) {
		return nil
	}
	slog.Info("tombstone file has been detected, removing data dir to rejoin the cluster")
	return setAside(etcdDir, "-old-")
}

func (s *server) prepareEtcd() error {
	config, err := trusting(s.cas.EtcdServer.CertPEM, s.leaves["etcd/client"])
	if err != nil {
		return err
	}
	s.etcd = newREST(localEtcdURL, config)
	s.member, err = keepValue(memberNameFile, s.newMemberName())
	return err
}

// startEtcd returns once this server's member votes. It joins through peerEtcd, if that is set.
func (s *server) startEtcd(ctx context.Context, peerEtcd string) error {
	cluster, state := []string{s.member + "=" + s.peerURL()}, "new"
	if peerEtcd != "" {
		peer := s.etcd
		peer.url = peerEtcd
		others, err := s.addLearner(ctx, peer)
		if err != nil {
			return err
		}
		cluster, state = append(cluster, others...), "existing"
	}
	if err := s.launchThen(ctx, buryIfRemoved, "etcd", s.etcdFlags(s.member, cluster, state)...); err != nil {
		return err
	}
	return until(ctx, "for etcd", 500*time.Millisecond, s.checkMembership)
}

func buryIfRemoved(etcdLog []byte) error {
	if !bytes.Contains(etcdLog, []byte(removalNotice)) {
		return nil
	}
	return errors.Join(errors.New(removalNotice), writeFiles(map[string][]byte{tombstoneFile: nil}))
}

func (s *server) checkMembership(ctx context.Context) error {
	status, err := statusOf(ctx, s.etcd)
	if err != nil {
		return err
	}
	if status.IsLearner || status.Leader == "" {
		return errors.New("this member does not vote yet")
	}
	members, err := listMembers(ctx, s.etcd)
	if err == nil && !slices.ContainsFunc(members, func(m etcdMember) bool { return m.Name == s.member && slices.Contains(m.PeerURLs, s.peerURL()) }) {
		return fmt.Errorf("this server is not a member of the etcd cluster. Found %v, expect: %s=%s", members, s.member, s.peerURL())
	}
	return err
}

// addLearner waits its turn, as etcd takes one learner at a time, and returns
// the other members as name=url.
func (s *server) addLearner(ctx context.Context, peer rest) ([]string, error) {
	var others []string
	var duplicate bool
	err := until(ctx, "to be admitted to etcd", time.Second, func(ctx context.Context) error {
		members, err := listMembers(ctx, peer)
		if err != nil {
			return err
		}
		others = nil
		added := false
		for _, member := range members {
			if cut := strings.LastIndex(member.Name, "-"); cut >= 0 && member.Name[:cut] == s.name && member.Name != s.member {
				duplicate = true
				return nil
			} else if slices.Contains(member.PeerURLs, s.peerURL()) {
				added = true
			} else {
				others = append(others, member.Name+"="+member.PeerURLs[0])
			}
		}
		if added {
			return nil
		}
		// The members may change at any moment before this one is added, so list them again.
		learner := etcdMember{PeerURLs: []string{s.peerURL()}, IsLearner: true}
		return errors.Join(errors.New("not a member yet"), peer.post(ctx, "/v3/cluster/member/add", learner, nil))
	})
	if duplicate {
		return nil, errors.New("duplicate node name found, please use a unique name for this node")
	}
	return others, err
}

func listMembers(ctx context.Context, etcd rest) ([]etcdMember, error) {
	var list struct {
		Members []etcdMember `json:"members"`
	}
	err := etcd.post(ctx, "/v3/cluster/member/list", struct{}{}, &list)
	return list.Members, err
}

func statusOf(ctx context.Context, etcd rest) (etcdStatus, error) {
	var status etcdStatus
	err := etcd.post(ctx, "/v3/maintenance/status", struct{}{}, &status)
	return status, err
}

func (s *server) etcdFlags(name string, cluster []string, state string) []string {
	return append([]string{
		"--name=" + name, "--data-dir=" + etcdDir, "--logger=zap",
		"--initial-cluster=" + strings.Join(cluster, ","), "--initial-cluster-state=" + state,
		"--listen-client-urls=" + localEtcdURL + "," + s.etcdURL(), "--advertise-client-urls=" + s.etcdURL(),
		"--listen-peer-urls=" + s.peerURL(), "--initial-advertise-peer-urls=" + s.peerURL(),
		"--client-cert-auth", "--trusted-ca-file=" + tlsFile("etcd/server-ca.crt"),
		"--cert-file=" + tlsFile("etcd/server-client.crt"), "--key-file=" + tlsFile("etcd/server-client.key"),
		"--peer-client-cert-auth", "--peer-trusted-ca-file=" + tlsFile("etcd/peer-ca.crt"),
		"--peer-cert-file=" + tlsFile("etcd/peer-server-client.crt"), "--peer-key-file=" + tlsFile("etcd/peer-server-client.key"),
		"--heartbeat-interval=500", "--election-timeout=5000",
		// Cutting a lab machine's power loses no write, and the host's disk may be busy.
		"--unsafe-no-fsync",
	}, s.extraFlags("etcd-arg")...)
}

// keepValue returns what a file holds, after storing `first` if there is no such file.
func keepValue(path, first string) (string, error) {
	if kept, err := os.ReadFile(path); err == nil {
		return string(kept), nil
	}
	return first, writeFiles(map[string][]byte{path: []byte(first)})
}
