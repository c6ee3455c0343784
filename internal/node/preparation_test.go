package node_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

func TestProvideWaitsForAptsLockAndInstallsOnlyWhatIsMissing(t *testing.T) {
	d := newDisk(t)
	for _, tool := range []string{"dpkg", "sleep"} {
		d.put("/tools/"+tool, "#!/bin/sh\n")
	}
	d.put("/tools/dpkg-query", `#!/bin/sh
case $5 in
jq | curl) printf 'installed\ninstalled 1.6\n' ;;
removed) printf 'config-files\nconfig-files 1.0\n' ;;
*) exit 1 ;;
esac`)
	d.put("/tools/apt-get", `#!/bin/sh
case $* in
*update) echo update >>calls && [ "$(wc -l <calls)" -lt 3 ] && echo "E: Could not get lock" && exit 100 ;;
*typo) echo "E: Unable to locate package typo" && exit 100 ;;
*) all=$* && echo "${all#*-- }" >>calls ;;
esac
exit 0`)
	provide := func(names ...string) node.Command {
		var needs cluster.HostNeeds
		for _, name := range names {
			needs.Packages = append(needs.Packages, cluster.Package{Deb: name, RPM: "other"})
		}
		return node.Provide(needs)
	}
	d.must(provide("jq", "curl=1.6"))
	assert.Empty(t, d.files())

	d.must(provide("jq=1.7", "curl", "removed", "g++"))
	calls, err := os.ReadFile(d.root + "/calls")
	require.NoError(t, err)
	assert.Equal(t, "update\nupdate\nupdate\njq=1.7 removed g++\n", string(calls))

	output, err := d.run(provide("jq", "typo"))
	require.Error(t, err)
	assert.Equal(t, "E: Unable to locate package typo\nThese packages could not be installed: typo\n", output)
}

func TestScriptsRunOnceWhateverIsPutAroundThem(t *testing.T) {
	g := newSite(t, "").order("worker", cluster.RoleWorker, "10.0.0.2", ubuntu)
	note := func(word string) string { return "echo " + word + " >>/root/ran" }
	runAll := func(stage string, scripts ...string) {
		for _, command := range node.Scripts(stage, scripts) {
			assert.Empty(t, g.run(command))
		}
	}
	runAll("before", note("a"), note("b"), note("a"))
	runAll("before", note("c"), note("b"), note("a"), note("a"))
	runAll("after", note("a"), "#!/bin/bash\n[[ $PWD == / ]] && "+note("bash"))

	failing := node.Scripts("after", []string{"echo trying\ncat /root/missing\n" + note("mended")})[0]
	output, err := g.try(failing)
	require.Error(t, err)
	assert.Regexp(t, "^trying\ncat: .*missing", output)
	g.sh("touch /root/missing")
	_, err = g.try(node.Command{Script: failing.Script, Input: failing.Input[:len(failing.Input)-1]})
	require.Error(t, err, "the connection broke")
	g.run(failing)
	assert.Equal(t, []string{"a", "b", "a", "c", "a", "bash", "mended"}, strings.Fields(g.sh("cat /root/ran")))
}
