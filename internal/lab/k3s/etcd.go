//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
)

// etcdMember and etcdStatus are messages of etcd's JSON gateway.
type etcdMember struct {
	ID        string   `json:"ID,omitempty"`
	Name      string   `json:"name,omitempty"`
	PeerURLs  []string `json:"peerURLs,omitempty"`
	IsLearner bool     `json:"isLearner,omitempty"`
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

// startEtcd returns once this server's member votes. It joins through peerEtcd, if that is set.
func (s *server) startEtcd(ctx context.Context, peerEtcd string) error {
	config, err := trusting(s.cas.EtcdServer.CertPEM, s.leaves["etcd/client"])
	if err != nil {
		return err
	}
	s.etcd = newREST(localEtcdURL, config)
	name, err := keepValue(memberNameFile, fmt.Sprintf("%s-%x", s.name, rand.Text()[:4]))
	if err != nil {
		return err
	}
	cluster, state := []string{name + "=" + s.peerURL()}, "new"
	if peerEtcd != "" {
		others, err := s.addLearner(ctx, newREST(peerEtcd, config))
		if err != nil {
			return err
		}
		cluster, state = append(cluster, others...), "existing"
	}
	if err := s.launch(ctx, "etcd", s.etcdFlags(name, cluster, state)...); err != nil {
		return err
	}
	return until(ctx, "for etcd", 500*time.Millisecond, func(ctx context.Context) error {
		status, err := s.etcdStatus(ctx)
		if err == nil && (status.IsLearner || status.Leader == "") {
			return errors.New("this member does not vote yet")
		}
		return err
	})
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
			if cut := strings.LastIndex(member.Name, "-"); cut >= 0 && member.Name[:cut] == s.name {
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

// promoteLearners fails for as long as a learner lags behind.
func (s *server) promoteLearners(ctx context.Context) error {
	members, err := listMembers(ctx, s.etcd)
	for _, member := range members {
		if member.IsLearner {
			err = errors.Join(err, s.etcd.post(ctx, "/v3/cluster/member/promote", etcdMember{ID: member.ID}, nil))
		}
	}
	return err
}

func listMembers(ctx context.Context, etcd rest) ([]etcdMember, error) {
	var list struct {
		Members []etcdMember `json:"members"`
	}
	err := etcd.post(ctx, "/v3/cluster/member/list", struct{}{}, &list)
	return list.Members, err
}

func (s *server) etcdStatus(ctx context.Context) (etcdStatus, error) {
	var status etcdStatus
	err := s.etcd.post(ctx, "/v3/maintenance/status", struct{}{}, &status)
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
