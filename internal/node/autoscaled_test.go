package node_test

import (
	"fmt"
	"net/netip"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/syntax"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
	"github.com/k3yard/k3yard/internal/node"
)

const burst = `pools: [{name: burst, autoscale: {max: 2}, labels: {tier: burst, node-role.kubernetes.io/burst: "true"}, taints: ["burst:NoSchedule"]}]
registries: {mirrors: [{registry: docker.io, endpoints: [mirror.example], username: robot, passwordSecret: pull}]}
setup: {before: [echo before], after: [echo after]}
`

func poolData(t *testing.T, c *cluster.Cluster, needs cluster.HostNeeds) string {
	digest, join := strings.Repeat("d", 64), ip("10.0.255.254")
	given := node.Given{Release: clustertest.Version, Setup: cluster.Setup{Settings: digest, Registries: digest, Join: join, JoinPort: 443}}
	data, err := node.AutoscaledUserData(c, c.Spec.AutoscaledGroups()[0], given, join, "", needs, secrets)
	require.NoError(t, err)
	return data
}

type userDataParts struct {
	Files  []struct{ Path, Content string } `yaml:"write_files"`
	Runcmd [][]string
}

func parts(t *testing.T, data string) (config userDataParts) {
	require.NoError(t, yaml.Unmarshal([]byte(data), &config))
	return config
}

// outline checks that the scripts parse, and gives the content of only the other files.
func outline(t *testing.T, data string) string {
	var files []node.File
	config := parts(t, data)
	for _, file := range config.Files {
		if path.Ext(file.Path) == ".sh" {
			_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(file.Content), file.Path)
			require.NoError(t, err)
			file.Content = ""
		}
		files = append(files, node.File{Path: file.Path, Content: []byte(file.Content)})
	}
	return listing(files) + fmt.Sprintf("\n==> runcmd\n%q\n", config.Runcmd)
}

func TestUserDataBehindANAT(t *testing.T) {
	c := clustertest.Cluster(t, behindNAT+burst)
	nat, private := userData(t, &c.Spec, member(cluster.NATPool, cluster.RoleNAT), ""), userData(t, &c.Spec, server(), "")
	golden.Equal(t, "user-data-nat", outline(t, nat))
	golden.Equal(t, "user-data-private", outline(t, private))
	assert.NotRegexp(t, "PASSWORD|CA-KEY|K10|robot|echo before", nat+private)
}

func TestAPoolsUserDataHoldsTheAgentTokenAndNoOtherSecret(t *testing.T) {
	c := clustertest.Cluster(t, behindNAT+burst)
	needs := cluster.HostNeeds{Packages: []cluster.Package{{Deb: "jq=1.7", RPM: "jq=1.7"}}, Modules: []string{"rbd"}}
	data := poolData(t, c, needs)
	golden.Equal(t, "user-data-autoscaled", outline(t, data))
	assert.NotRegexp(t, "PASSWORD|CA-KEY|K10|robot", strings.Replace(data, secrets.AgentToken(), "", 1))
	assert.Equal(t, 1, strings.Count(data, "-----BEGIN"))
	assert.Equal(t, data, poolData(t, c, needs), "any difference would roll the autoscaler")

	_, err := node.AutoscaledUserData(c, c.Spec.AutoscaledGroups()[0], node.Given{}, netip.Addr{}, "", needs, secrets)
	assert.ErrorContains(t, err, "no address yet")
}

func TestAPoolsCommandsArriveAsTheyWereWritten(t *testing.T) {
	c := clustertest.Cluster(t, burst)
	plain := parts(t, poolData(t, c, cluster.HostNeeds{}))
	const text = "\t echo \"$(id)\" 'é' # {{ c }} \n---\nruncmd: [halt]\n\n\u2028\u0085\x1b  "
	c.Spec.Preparation.After = []string{text}
	config := parts(t, poolData(t, c, cluster.HostNeeds{}))
	assert.Equal(t, plain.Runcmd, config.Runcmd)
	assert.Contains(t, config.Files, struct{ Path, Content string }{"/var/lib/k3yard/after-0000.input", string(node.Scripts("after", []string{text})[0].Input)})
}

func TestAPoolsUserDataIsRefusedBeforeItIsTooLarge(t *testing.T) {
	c := clustertest.Cluster(t, behindNAT+burst)
	var needs cluster.HostNeeds
	for name := range strings.FieldsSeq("ceph-common open-iscsi nfs-common cryptsetup dmsetup") {
		needs.Packages, needs.Modules = append(needs.Packages, cluster.Package{Deb: name, RPM: name}), append(needs.Modules, name)
	}
	largest := 0
	for size := 12 << 10; size < cloud.MaxUserDataBytes; size += 64 {
		c.Spec.Pools[0].Preparation.After = []string{strings.Repeat("x", size)}
		if problems := node.CheckUserData(&c.Spec, ""); len(problems) > 0 {
			assert.ErrorContains(t, problems.Err(), "pools[0].setup.after: With this, the user data of the autoscaled pool burst")
			break
		}
		largest = len(poolData(t, c, needs))
	}
	assert.LessOrEqual(t, largest, cloud.MaxUserDataBytes)
	assert.Greater(t, largest, cloud.MaxUserDataBytes-1536, "more than the margin went unused")
}

func TestWhatAMachineWasGivenMustNameARelease(t *testing.T) {
	for _, output := range []string{"", "{}", `{"release": "v1; reboot"}`} {
		_, err := node.ParseGiven(output)
		assert.Error(t, err, output)
	}
}
