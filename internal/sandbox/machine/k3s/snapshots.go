package k3s

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const (
	snapshotDir       = serverDir + "/db/snapshots"
	snapshotInterval  = 12 * time.Hour
	reconcileInterval = 10 * time.Minute
)

// snapshotCommand is `k3s etcd-snapshot`, which only asks the running server.
func (d *daemon) snapshotCommand(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("name=", 1)
	if err != nil {
		return errors.New("only the flag --name is simulated")
	}
	if err := p.Speed.Sleep(ctx, snapshotTime); err != nil {
		return err
	}
	switch verb, names := flags.Operands[0], flags.Operands[1:]; {
	case verb == "save" && len(names) == 0:
		return d.world.withSnapshots(d.machine(), func(s *supervisor) error {
			file, err := s.saveSnapshot(flags.Value("name", "on-demand"))
			if err == nil {
				d.log("info", "Snapshot %s saved.", path.Base(file))
			}
			return err
		})
	case verb == "delete" && len(names) > 0:
		return d.world.withSnapshots(d.machine(), func(s *supervisor) error { return d.deleteSnapshots(s, names) })
	}
	return errors.New("only save and delete NAME are simulated")
}

// withSnapshots runs do under the lock, if the machine's server can work on snapshots.
func (w *World) withSnapshots(machine int64, do func(*supervisor) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch s := w.serving[machine]; {
	case s == nil:
		return errors.New(`failed to get CA certs: Get "https://127.0.0.1:6443/cacerts": dial tcp 127.0.0.1:6443: connect: connection refused`)
	case !s.cluster.Etcd:
		return errors.New("etcd datastore disabled")
	case !s.cluster.hasQuorum():
		return errors.New("see server log for details: etcdserver: no leader")
	case s.config.Flag("etcd-s3") || s.config.Flag("etcd-snapshot-compress") || s.config.Text("etcd-snapshot-dir", s.at(snapshotDir)) != s.at(snapshotDir):
		return errors.New("etcd-s3, etcd-snapshot-compress and etcd-snapshot-dir are not simulated")
	default:
		return do(s)
	}
}

// deleteSnapshots takes bare names, and only warns about one that it lacks.
func (d *daemon) deleteSnapshots(s *supervisor, names []string) error {
	for _, name := range names {
		file := d.at(snapshotDir) + "/" + name
		if path.Base(file) != name || !d.process.Disk.Exists(file) || d.process.Disk.IsDir(file) {
			d.log("warning", "Snapshot %s not found.", name)
			continue
		}
		if err := d.process.Disk.RemoveAll(file); err != nil {
			return err
		}
		d.log("info", "Snapshot %s deleted.", name)
	}
	return s.publishSnapshots()
}

func (s *supervisor) saveSnapshot(prefix string) (string, error) {
	c := s.cluster
	if strings.Contains(prefix, "/") {
		return "", errors.New("see server log for details: invalid snapshot name")
	}
	hash := sha256.Sum256([]byte(c.Passwords.Server))
	taken := kubeapi.Snapshot{Node: s.name, Path: s.nextSnapshot(prefix), TokenHash: fmt.Sprintf("%x", hash[:6])}
	taken.Created = stampOf(taken.Path, time.Now())
	if s.trouble().FailedSnapshot {
		taken.Failure = fmt.Sprintf("write %s.part: no space left on device", taken.Path)
		s.log("error", "Failed to take etcd snapshot: %s", taken.Failure)
		return "", errors.Join(errors.New("see server log for details: "+taken.Failure), c.api.AddSnapshot(taken))
	}
	file, err := contents{bootstrap: c.bootstrap, Version: s.version, Objects: c.api.Dump()}.seal()
	if err != nil {
		return "", err
	}
	if err := s.process.Disk.Put(map[string]disk.File{taken.Path: {Mode: 0o600, Data: file}}); err != nil {
		return "", err
	}
	taken.Size = int64(len(file))
	return taken.Path, errors.Join(c.api.AddSnapshot(taken), s.publishSnapshots())
}

// nextSnapshot is later than every other of its prefix, even within a second of the clock.
func (s *supervisor) nextSnapshot(prefix string) string {
	second := time.Now().Unix()
	for _, file := range s.snapshots(prefix + "-" + s.name + "-") {
		second = max(second, file.Created.Unix()+1)
	}
	return fmt.Sprintf("%s/%s-%s-%d", s.at(snapshotDir), prefix, s.name, second)
}

func stampOf(name string, fallback time.Time) time.Time {
	second, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
	if err != nil {
		return fallback
	}
	return time.Unix(second, 0)
}

// snapshots lists the files whose names have a prefix, oldest first.
func (s *supervisor) snapshots(prefix string) []kubeapi.Snapshot {
	var files []kubeapi.Snapshot
	entries, _ := s.process.Disk.ReadDir(s.at(snapshotDir)) // missing before the first
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() && strings.HasPrefix(info.Name(), prefix) {
			files = append(files, kubeapi.Snapshot{
				Node: s.name, Path: path.Join(s.at(snapshotDir), info.Name()), Size: info.Size(), Created: stampOf(info.Name(), info.ModTime()),
			})
		}
	}
	slices.SortStableFunc(files, func(a, b kubeapi.Snapshot) int { return a.Created.Compare(b.Created) })
	return files
}

func (s *supervisor) publishSnapshots() error {
	return s.cluster.api.SyncSnapshots(s.name, s.snapshots(""))
}

// TakeScheduledSnapshot saves one of a server's own snapshots, and prunes the oldest.
func (w *World) TakeScheduledSnapshot(machine int64) (file string, err error) {
	err = w.withSnapshots(machine, func(s *supervisor) error {
		prefix := s.config.Text("etcd-snapshot-name", "etcd-snapshot")
		keep, err := strconv.Atoi(s.config.Text("etcd-snapshot-retention", "5"))
		if err != nil {
			return err
		}
		if file, err = s.saveSnapshot(prefix); err != nil || keep < 1 {
			return err
		}
		all := s.snapshots(prefix)
		for _, old := range all[:max(len(all)-keep, 0)] {
			err = errors.Join(err, s.process.Disk.RemoveAll(old.Path))
		}
		return errors.Join(err, s.publishSnapshots())
	})
	return file, err
}

// tendSnapshots keeps a server's schedule, counted from its start, until ctx ends.
func (d *daemon) tendSnapshots(ctx context.Context) {
	interval := d.process.Speed.Real(snapshotInterval)
	for due := time.Now().Add(interval); d.process.Speed.Sleep(ctx, reconcileInterval) == nil; {
		d.reconcileSnapshots()
		if time.Now().Before(due) || d.config.Flag("etcd-disable-snapshots") {
			continue
		}
		due = time.Now().Add(interval)
		if _, err := d.world.TakeScheduledSnapshot(d.machine()); err != nil {
			d.log("error", "Failed to take scheduled snapshot: %v", err)
		}
	}
}

func (d *daemon) reconcileSnapshots() {
	_ = d.world.withSnapshots(d.machine(), (*supervisor).publishSnapshots) // the next round tries again
}
