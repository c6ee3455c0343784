package node

import (
	"fmt"
	"path"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	restoreDir = stateDir + "/restore"
	// ResetDone is what k3s logs after a reset that succeeded.
	ResetDone = "membership has been reset"
)

func line(text string) []byte { return []byte(text + "\n") }

// SaveSnapshot has k3s take a snapshot of that name, unless it has, and prints what ParseFile reads.
func (d Distribution) SaveSnapshot(name string) Command {
	return Command{Input: line(name), Script: `set -eu
read -r name
look() {
	file=
	for candidate in ` + d.snapshotDir() + `/"$name"-*[0-9]; do
		[ ! -f "$candidate" ] || file=$candidate
	done
}
look
if [ -z "$file" ]; then
	` + alone + d.Binary + ` etcd-snapshot save --name "$name" >&2
	look
fi
if [ -z "$file" ]; then
	echo "` + d.Name.Title() + ` left no file in ` + d.snapshotDir() + `" >&2
	exit 1
fi
` + describeFile}
}

const describeFile = `wc -c <"$file"
sha256sum "$file"`

// ParseFile reads a snapshot's size, checksum and file name.
func ParseFile(output string) (cluster.Snapshot, error) {
	var snapshot cluster.Snapshot
	if _, err := fmt.Sscan(output, &snapshot.Size, &snapshot.SHA256, &snapshot.File); err != nil || snapshot.Size <= 0 {
		return snapshot, fmt.Errorf("the snapshot's file is empty or unreadable: %s", cluster.Quote(strings.TrimSpace(output)))
	}
	if snapshot.File = path.Base(snapshot.File); strings.Trim(snapshot.File, "./") == "" {
		return cluster.Snapshot{}, fmt.Errorf("the snapshot's file has no name: %s", cluster.Quote(strings.TrimSpace(output)))
	}
	return snapshot, nil
}

// ReadSnapshot prints a snapshot's file.
func (d Distribution) ReadSnapshot(file string) Command {
	return Command{Input: line(file), Script: `set -eu
read -r name
cat "` + d.snapshotDir() + `/$name"`}
}

// DeleteSnapshot goes through k3s, which then drops the file from its own list.
func (d Distribution) DeleteSnapshot(file string) Command {
	return Command{Input: line(file), Script: `set -eu
read -r name
[ ! -e "` + d.snapshotDir() + `/$name" ] || ` + alone + d.Binary + ` etcd-snapshot delete "$name" 2>&1
[ ! -e "` + d.snapshotDir() + `/$name" ]`}
}

// StageOwnSnapshot copies a file to where a restore reads it, out of reach of
// k3s's pruning, and prints what ParseFile reads.
func (d Distribution) StageOwnSnapshot(file string) Command {
	return stage(file, `"`+d.snapshotDir()+`/$name" `)
}

// StageSnapshot is StageOwnSnapshot for a file that follows the command's input.
func StageSnapshot(file string) Command { return stage(file, "") }

func stage(file, source string) Command {
	return Command{Input: line(file), Script: `set -eu
umask 077
read -r name
file=` + restoreDir + `/$name
rm -rf ` + restoreDir + `
mkdir -p ` + restoreDir + `
cat ` + source + `>"$file"
` + describeFile}
}

// DropStaged removes the staged file.
func DropStaged() Command { return Command{Script: `rm -rf ` + restoreDir} }

// ResetEtcd makes a stopped server the only member, with the staged snapshot's data, or
// with its own if no file is named. k3s keeps what it replaces, in db/etcd-old-<time>.
func (d Distribution) ResetEtcd(file string) Command {
	return Command{Input: line(file), Script: `set -eu
read -r name
set -- --cluster-reset
[ -z "$name" ] || set -- "$@" "--cluster-reset-restore-path=` + restoreDir + `/$name"
` + alone + `rm -f ` + d.serverDir() + `/db/reset-flag
status=0
` + d.aloneToReset() + d.Binary + ` server "$@" >` + lastOutput + ` 2>&1 || status=$?
cat ` + lastOutput + `
` + d.afterReset() + `exit "$status"`}
}

// aloneToReset keeps the lock from the pods that a reset starts, which would hold it until they are killed.
func (d Distribution) aloneToReset() string {
	if d.KillAll == "" {
		return alone
	}
	return strings.Replace(alone, "flock", "flock -o", 1)
}

// afterReset ends the static pods that a reset has left running.
func (d Distribution) afterReset() string {
	if d.KillAll == "" {
		return ""
	}
	return d.halt(cluster.RoleControlPlane) + "\n"
}

// WipeEtcd lets a stopped server join as if it were new. Its snapshots and its volumes stay.
func (d Distribution) WipeEtcd() Command {
	return Command{Script: `set -eu
` + d.halt(cluster.RoleControlPlane) + `
rm -rf ` + d.serverDir() + `/db/etcd ` + d.serverDir() + `/db/reset-flag ` + d.tlsDir() + ` ` + d.serverDir() + `/cred
sync`}
}

// CheckEtcdData succeeds on a server that has the data of a member of etcd.
func (d Distribution) CheckEtcdData() Command {
	return Command{Script: `[ -e ` + d.serverDir() + `/db/etcd/member/wal ] && [ ! -e ` + d.serverDir() + `/db/etcd/tombstone ]`}
}

// CheckRunning succeeds while the unit is up.
func (d Distribution) CheckRunning(role cluster.Role) Command {
	return Command{Script: `systemctl is-active ` + d.Unit(role)}
}
