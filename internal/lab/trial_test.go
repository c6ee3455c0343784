//go:build linux && lab

package lab

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	trialName = "years"
	// stageLimit is several times what the longest stage takes on idle cores.
	stageLimit = 10 * time.Minute
)

// trial is one cluster in a lab of its own, which a test takes through several stages.
type trial struct {
	ctx       context.Context
	lab       *Lab
	api       *scenario.Client
	dashboard *scenario.Dashboard
	account   scenario.Account
	// desk is where kubectl runs.
	desk scenario.Place
	// cluster is as it was when last Ready.
	cluster scenario.Cluster
	kubectl scenario.Kubectl
	// nat is the one machine that is no node, if the cluster is private.
	nat *scenario.Node
}

func startTrial(t *testing.T) *trial {
	ctx := testContext(t)
	l := startLab(ctx, t)
	dashboard := startDashboard(ctx, t, l)
	r := &trial{ctx: ctx, lab: l, api: dashboard.Client, dashboard: dashboard, account: l.Account(), desk: l.Place()}
	require.NoError(t, r.api.AddAccount(ctx, r.account))
	return r
}

// addStorage starts the S3 server, and gives it to k3yard as the storage "lab".
func (r *trial) addStorage(t *testing.T) {
	bucket, err := r.lab.StartS3(r.ctx)
	require.NoError(t, err)
	require.NoError(t, r.api.AddStorage(r.ctx, scenario.Storage{
		Name: "lab", Endpoint: bucket.Endpoint, Bucket: bucket.Name, AccessKey: bucket.AccessKey, SecretKey: bucket.SecretKey,
	}))
}

// stage ends the test if it fails, since the next one builds on it.
func (r *trial) stage(t *testing.T, name string, play func(*testing.T)) {
	whole := r.ctx
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(whole, stageLimit)
	defer func() { cancel(); r.ctx = whole }()
	if !t.Run(name, play) {
		t.FailNow()
	}
}

// withoutDashboard stops k3yard for a while.
func (r *trial) withoutDashboard(t *testing.T, meanwhile func()) {
	require.NoError(t, r.dashboard.Stop())
	meanwhile()
	require.NoError(t, r.dashboard.Start(r.ctx))
}

// put gives the cluster a spec, and agrees to whatever that destroys.
func (r *trial) put(t *testing.T, spec string) {
	document := scenario.YAML(fmt.Sprintf("name: %s\naccount: %s\n%s", trialName, r.account.Name, spec))
	require.NoError(t, r.api.Call(r.ctx, http.MethodPut, "/clusters/"+trialName+"?confirm=true", document, http.StatusAccepted, nil))
}

// post presses one of the cluster's buttons.
func (r *trial) post(t *testing.T, path string) {
	require.NoError(t, r.api.Call(r.ctx, http.MethodPost, "/clusters/"+trialName+path, nil, http.StatusAccepted, nil))
}

// await logs the cluster's progress until it is as wanted.
func (r *trial) await(t *testing.T, check func(scenario.Cluster) error) scenario.Cluster {
	start, last := time.Now(), ""
	cluster, err := r.api.WaitFor(r.ctx, trialName, func(cluster scenario.Cluster) error {
		if now := cluster.Status.Phase + ": " + cluster.Status.Message; now != last {
			last = now
			t.Logf("%4.0f s: %s", time.Since(start).Seconds(), now)
		}
		return check(cluster)
	})
	require.NoError(t, err)
	return cluster
}

// settle waits until the cluster is Ready without the given nodes. From then on nothing
// is retried: Kubernetes, etcd and the cloud must all agree with k3yard.
func (r *trial) settle(t *testing.T, servers, workers int, gone ...scenario.Node) {
	r.settleNodes(t, servers, workers, gone...)
	var machines []string
	for _, m := range r.lab.fleet.machines() {
		machines = append(machines, m.Name)
	}
	wanted := namesOf(r.cluster.Status.Nodes)
	if r.nat != nil {
		wanted = append(wanted, r.nat.Name)
	}
	assert.ElementsMatch(t, wanted, machines, "machines")
}

func (r *trial) settleNodes(t *testing.T, servers, workers int, gone ...scenario.Node) {
	r.cluster = r.await(t, func(c scenario.Cluster) error {
		if err := scenario.Settled(c); err != nil {
			return err
		}
		if slices.ContainsFunc(namesOf(gone), func(name string) bool {
			return slices.Contains(namesOf(c.Status.Nodes), name)
		}) {
			return fmt.Errorf("the cluster is still as it was: %s", c.Status)
		}
		return nil
	})
	require.Len(t, r.servers(), servers)
	require.Len(t, r.workers(), workers)
	names := namesOf(r.cluster.Status.Nodes)

	r.connect(t)
	ready, err := r.kubectl.ReadyNodes(r.ctx)
	require.NoError(t, err)
	assert.ElementsMatch(t, names, ready, "Ready Nodes")
	assert.ElementsMatch(t, names, r.fields(t, "nodes", "{.items[*].metadata.name}"), "all Nodes")
	assert.Empty(t, r.fields(t, "nodes", "{.items[?(@.spec.unschedulable)].metadata.name}"), "cordoned Nodes")
	etcdOf(t, r.lab, r.servers())
}

// connect downloads a kubeconfig anew, since the endpoint moves with the servers.
func (r *trial) connect(t *testing.T) {
	kubeconfig, err := r.api.DirectKubeconfig(r.ctx, trialName)
	require.NoError(t, err)
	r.kubectl, err = scenario.NewKubectl(r.desk, r.lab.Kubectl(), r.scratch(t), kubeconfig.Text)
	require.NoError(t, err)
}

// scratch outlasts a stage, and goes with the lab.
func (r *trial) scratch(t *testing.T) string {
	dir, err := os.MkdirTemp(r.lab.record.dir, "kubectl")
	require.NoError(t, err)
	return dir
}

func (r *trial) run(t *testing.T, args ...string) string {
	output, err := r.kubectl.Run(r.ctx, args...)
	require.NoError(t, err)
	return output
}

func (r *trial) shell(t *testing.T, node scenario.Node, script string) string {
	output, err := r.lab.Shell(node.Name, script)
	require.NoError(t, err)
	return output
}

func (r *trial) fields(t *testing.T, objects, path string) []string {
	return strings.Fields(r.run(t, "get", objects, "--output=jsonpath="+path))
}

func (r *trial) servers() []scenario.Node { return withRole(r.cluster.Status.Nodes, "control-plane") }
func (r *trial) workers() []scenario.Node { return withRole(r.cluster.Status.Nodes, "worker") }

// note stores a random text in a ConfigMap and a Secret, and returns a check that both still hold it.
func (r *trial) note(t *testing.T, name string) (stillThere func(*testing.T)) {
	text := rand.Text()
	r.run(t, "create", "configmap", name, "--from-literal=text="+text)
	r.run(t, "create", "secret", "generic", name, "--from-literal=text="+text)
	return func(t *testing.T) {
		assert.Equal(t, []string{text}, r.fields(t, "configmap/"+name, "{.data.text}"))
		assert.Equal(t, text, r.run(t, "get", "secret", name, "--output=go-template={{base64decode .data.text}}"))
	}
}

// runsPods proves that the scheduler, a kubelet and the way from the API server to it work.
func (r *trial) runsPods(t *testing.T) {
	word := strings.ToLower(rand.Text())
	log, err := r.kubectl.RunPod(r.ctx, "echo-"+word, PodImage, "echo", word)
	require.NoError(t, err)
	assert.Equal(t, word+"\n", log)
	r.run(t, "delete", "pod", "echo-"+word)
}

// destroy deletes machines through the cloud's API, behind k3yard's back.
func (r *trial) destroy(t *testing.T, nodes ...scenario.Node) {
	cloud := scenario.Client{URL: strings.TrimSuffix(r.account.Endpoint, "/v1"), Token: r.account.Token, HTTP: r.lab.Place().HTTPClient()}
	doomed := slices.DeleteFunc(r.lab.fleet.machines(), func(m *machine) bool { return !slices.Contains(namesOf(nodes), m.Name) })
	require.Len(t, doomed, len(nodes))
	for _, m := range doomed {
		reply, err := cloud.Send(r.ctx, http.MethodDelete, fmt.Sprint("/v1/servers/", m.ID), nil, nil)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, reply.Status, "%s", reply.Body)
	}
	require.NoError(t, scenario.Wait(r.ctx, 100*time.Millisecond, func() error {
		if slices.ContainsFunc(doomed, func(m *machine) bool { return exists(m.disk) }) {
			return errors.New("a deleted machine still has its disk")
		}
		return nil
	}))
}

func withRole(nodes []scenario.Node, role string) []scenario.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n scenario.Node) bool { return n.Role != role })
}

func namesOf(nodes []scenario.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// etcdOf asks each server's own etcd for its members, which must be exactly these servers,
// all voting. It returns the id of the one cluster that they form.
func etcdOf(t *testing.T, l *Lab, servers []scenario.Node) uint64 {
	var want []string
	for _, server := range servers {
		want = append(want, "https://"+net.JoinHostPort(server.PrivateIP, "2380"))
	}
	var ids []uint64
	for _, server := range servers {
		var list struct {
			Header struct {
				ClusterID uint64 `json:"cluster_id"`
			}
			Members []struct {
				PeerURLs  []string
				IsLearner bool
			}
		}
		output, err := l.Shell(server.Name, etcdctl+"member list --write-out=json")
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(output), &list))
		var voters []string
		for _, member := range list.Members {
			assert.False(t, member.IsLearner)
			voters = append(voters, member.PeerURLs...)
		}
		assert.ElementsMatch(t, want, voters, "etcd's members as %s sees them", server.Name)
		ids = append(ids, list.Header.ClusterID)
	}
	require.Len(t, slices.Compact(ids), 1, "the servers should form one cluster")
	return ids[0]
}
