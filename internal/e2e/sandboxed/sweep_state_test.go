package sandboxed

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

// endState is what an operation has to leave, however it was disturbed.
type endState struct {
	servers, workers int
	// ordered counts every machine that was ever made, so that a duplicate shows even after it is deleted.
	ordered   int
	snapshots int
	version   string
	notes     []string
	gone      []string
	deleted   bool
}

func (j *journey) assertEndState() {
	j.t.Helper()
	assert.Equal(j.t, j.want.ordered, j.serversOrdered(), "machines ever made")
	assert.Len(j.t, j.storedKeys(), j.want.snapshots, "objects in S3")
	assert.Zero(j.t, must(j.box.S3().Contents(s3.Bucket))(j.world).Uploads, "unfinished uploads")
	if j.want.deleted {
		assert.Empty(j.t, j.project.Resources())
		return
	}
	assert.Empty(j.t, j.box.Machines().Incidents())
	c := j.get()
	require.Len(j.t, c.pool("control"), j.want.servers)
	require.Len(j.t, c.pool("web"), j.want.workers)
	for _, name := range j.want.gone {
		assert.NotContains(j.t, c.nodeNames(), name)
	}
	j.assertNothingLeftOver(c)
	j.assertEveryNodeRuns(c, j.want.version)
	assert.ElementsMatch(j.t, j.want.notes, j.memories())
	assert.ElementsMatch(j.t, each(c.pool("control"), func(n scenario.Node) string { return n.PrivateIP }),
		each(j.box.Hetzner().Topology().Balancers[0].Targets, func(target hetzner.Target) string { return target.IP.String() }))
	j.assertMachinesMatch(c, must(j.k3yard.Snapshots(j.ctx, shop))(j.world))
}

func (j *journey) assertMachinesMatch(c cluster, snapshots []scenario.Snapshot) {
	j.t.Helper()
	assert.ElementsMatch(j.t, j.storedKeys(), each(snapshots, func(s scenario.Snapshot) string { return s.Key }))
	for _, name := range c.nodeNames() {
		assert.Contains(j.t, j.shell(name, "k3s --version"), j.want.version, name)
		assert.Equal(j.t, j.shell(name, "cat /etc/ssh/k3yard_next_host_key"), j.shell(name, "cat /etc/ssh/ssh_host_ed25519_key"), "%s has kept its first host key", name)
		var recorded []string
		for _, snapshot := range snapshots {
			if snapshot.Node == name {
				recorded = append(recorded, snapshotFolder+"/"+snapshot.File)
			}
		}
		assert.ElementsMatch(j.t, recorded, j.filesBelow(name, snapshotFolder), "snapshots on %s", name)
	}
}

const snapshotFolder = "/var/lib/rancher/k3s/server/db/snapshots"

func (w *world) filesBelow(name string, folders ...string) []string {
	w.t.Helper()
	return strings.Fields(w.shell(name, `walk() {
	for file in "$1"/*; do
		if [ -d "$file" ]; then walk "$file"; elif [ -f "$file" ]; then echo "$file"; fi
	done
}
for folder in `+strings.Join(folders, " ")+`; do walk "$folder"; done`))
}
