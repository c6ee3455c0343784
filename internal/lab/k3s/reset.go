//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	resetFlagFile = serverDir + "/db/reset-flag"
	// During a reset etcd has no certificates yet, and serves this machine alone.
	resetEtcdURL = "http://127.0.0.1:2399"
	resetPeerURL = "http://127.0.0.1:2400"
)

// reset is what --cluster-reset and --cluster-reset-restore-path ask for.
type reset struct {
	wanted   bool
	snapshot string
}

// cutReset returns the other arguments too.
func cutReset(args []string) (r reset, others []string) {
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		switch {
		case args[i] == "--cluster-reset":
			r.wanted = true
		case name == "--cluster-reset-restore-path" && hasValue:
			r.snapshot = value
		case name == "--cluster-reset-restore-path" && i+1 < len(args):
			i++
			r.snapshot = args[i]
		default:
			others = append(others, args[i])
		}
	}
	return r, others
}

func (r reset) check(config *k3sconfig.Config) error {
	switch {
	case !r.wanted:
		return errors.New("invalid flag use; --cluster-reset required with --cluster-reset-restore-path")
	case config.Role != k3sconfig.Server:
		return errors.New("flag provided but not defined: -cluster-reset")
	case config.Server != nil:
		return errors.New("cannot perform cluster-reset while server URL is set - remove server from configuration before resetting")
	case r.snapshot != "" && !exists(r.snapshot):
		return fmt.Errorf("etcd: snapshot path does not exist: %s", r.snapshot)
	case r.snapshot == "" && exists(resetFlagFile):
		return fmt.Errorf("cluster membership was previously reset: start k3s normally, or first delete %s", resetFlagFile)
	}
	return nil
}

// resetCluster makes this server etcd's only member, with a snapshot's data or with its own.
func (n *node) resetCluster(ctx context.Context, r reset) error {
	token, err := serverToken(n.config)
	if err := errors.Join(r.check(n.config), err); err != nil {
		return err
	}
	// As with k3s, this port is all that stops a reset beside a running server.
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(":", apiPort))
	if err != nil {
		return err
	}
	defer port.Close()

	s := &server{node: n, member: n.newMemberName()}
	if r.snapshot != "" {
		if err := s.restoreSnapshot(ctx, r.snapshot); err != nil {
			return err
		}
	}
	if err := writeFiles(map[string][]byte{memberNameFile: []byte(s.member), resetFlagFile: nil}); err != nil {
		return err
	}
	stored, err := s.standAlone(ctx)
	if err != nil {
		return err
	}
	b, err := openBootstrap(stored, token.Password)
	if err != nil {
		return err
	}
	if err := errors.Join(setAside(k3sconfig.TLSDir, "-"), b.save()); err != nil {
		return err
	}
	say("info", "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now.")
	return nil
}

// memberFlags describe a cluster of this server alone.
func (s *server) memberFlags() []string {
	return []string{
		"--name=" + s.member, "--data-dir=" + etcdDir,
		"--initial-cluster=" + s.member + "=" + s.peerURL(), "--initial-advertise-peer-urls=" + s.peerURL(),
	}
}

// restoreSnapshot has put the old data aside even if the file turns out to be broken.
func (s *server) restoreSnapshot(ctx context.Context, path string) error {
	if err := errors.Join(os.MkdirAll(serverDir+"/db", 0o700), setAside(etcdDir, "-old-")); err != nil {
		return err
	}
	return runToEnd(ctx, "etcdctl", append([]string{"snapshot", "restore", path}, s.memberFlags()...)...)
}

// standAlone runs etcd until it has forgotten its peers, and returns the sealed bootstrap data.
func (s *server) standAlone(ctx context.Context) (stored []etcdPair, err error) {
	flags := append(s.memberFlags(), "--force-new-cluster", "--logger=zap", "--listen-peer-urls="+resetPeerURL,
		"--listen-client-urls="+resetEtcdURL, "--advertise-client-urls="+resetEtcdURL)
	if err := s.launch(ctx, "etcd", flags...); err != nil {
		return nil, err
	}
	etcd := newREST(resetEtcdURL, nil)
	err = until(ctx, "for etcd to stand alone", 200*time.Millisecond, func(ctx context.Context) (err error) {
		if stored, err = readKeys(ctx, etcd, bootstrapPrefix); err != nil {
			return err
		}
		members, err := listMembers(ctx, etcd)
		if err != nil || len(members) != 1 {
			return errors.Join(err, errors.New("it still has other members"))
		}
		return etcd.post(ctx, "/v3/cluster/member/update", etcdMember{ID: members[0].ID, PeerURLs: []string{s.peerURL()}}, nil)
	})
	return stored, err
}

// setAside renames a folder, if it exists, after the present time.
func setAside(dir, infix string) error {
	if !exists(dir) {
		return nil
	}
	return os.Rename(dir, fmt.Sprint(dir, infix, time.Now().UnixNano()))
}
