//go:build linux && lab

package lab

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// foundScript makes a control plane as hosted ones are made: by kubeadm's phases, with no kubelet and so no Node of its own.
const foundScript = `set -e
PATH=/opt/kubernetes/%[1]s:$PATH
cat >/root/kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %[2]s}
bootstrapTokens: [{token: %[3]s, ttl: 1s}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %[1]s
encryptionAlgorithm: ECDSA-P256
---
# A machine shares the host's disk, so its kubelet must not react to how full that is.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
oomScoreAdj: 0
failSwapOn: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%%", nodefs.inodesFree: "0%%", imagefs.available: "0%%"}
END
phase() { kubeadm init phase "$@" --config /root/kubeadm.yaml >&2; }
phase certs all
phase kubeconfig all
cd /etc/kubernetes/pki
systemd-run --quiet --unit=theirs-etcd etcd --data-dir=/root/etcd
systemd-run --quiet --unit=theirs-api "$(command -v kube-apiserver)" --etcd-servers=http://127.0.0.1:2379 --advertise-address=%[2]s \
	--tls-cert-file=$PWD/apiserver.crt --tls-private-key-file=$PWD/apiserver.key --client-ca-file=$PWD/ca.crt \
	--service-account-issuer=https://kubernetes.default.svc --service-account-key-file=$PWD/sa.pub --service-account-signing-key-file=$PWD/sa.key \
	--service-cluster-ip-range=10.96.0.0/12 --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction \
	--enable-bootstrap-token-auth --feature-gates=WatchList=false
export KUBECONFIG=/etc/kubernetes/super-admin.conf
timeout 300 sh -c 'until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done'
systemd-run --quiet --unit=theirs-controllers "$(command -v kube-controller-manager)" --kubeconfig=/etc/kubernetes/controller-manager.conf \
	--secure-port=0 --leader-elect=false --controllers='*,bootstrapsigner' --use-service-account-credentials \
	--service-account-private-key-file=$PWD/sa.key --root-ca-file=$PWD/ca.crt --cluster-signing-cert-file=$PWD/ca.crt --cluster-signing-key-file=$PWD/ca.key
phase upload-config kubeadm
phase bootstrap-token
# This phase would go on to wait for a Node of the control plane's.
kubeadm init phase kubelet-start --config /root/kubeadm.yaml >&2
kubectl -n kube-system create configmap kubelet-config --from-file=kubelet=/var/lib/kubelet/config.yaml
kubectl -n kube-system create role kubelet-config --verb=get --resource=configmaps --resource-name=kubelet-config
kubectl -n kube-system create rolebinding kubelet-config --role=kubelet-config --group=system:nodes --group=system:bootstrappers:kubeadm:default-node-token
# These are the rights that the documentation lists.
kubectl create serviceaccount k3yard
kubectl create clusterrole k3yard --verb=get,list,watch,patch,delete --resource=nodes
kubectl patch clusterrole k3yard --type=json --patch='[
	{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["persistentvolumes"], "verbs": ["list", "watch"]}},
	{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "delete"]}},
	{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]}},
	{"op": "add", "path": "/rules/-", "value": {"apiGroups": ["apps"], "resources": ["daemonsets"], "verbs": ["get"]}},
	{"op": "add", "path": "/rules/-", "value": {"apiGroups": ["policy"], "resources": ["poddisruptionbudgets"], "verbs": ["list"]}}]'
kubectl create clusterrolebinding k3yard --clusterrole=k3yard --serviceaccount=default:k3yard`

// labSetup makes up for a machine that is a container without a registry, and stands for the control plane's pod network.
const labSetup = `setup:
  before:
    - |
      cat >>/etc/containerd/config.toml <<END
      [plugins."io.containerd.grpc.v1.cri"]
      sandbox_image = "localhost/pause:1"
      restrict_oom_score_adj = true
      disable_apparmor = true
      disable_hugetlb_controller = true
      END
      systemctl start containerd
      zstd --decompress --stdout /usr/share/lab/images/images.tar.zst | /usr/local/bin/ctr --namespace=k8s.io images import -
      mkdir -p /etc/cni/net.d
      echo '{"cniVersion": "1.0.0", "name": "theirs", "plugins": [{"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}' >/etc/cni/net.d/10-theirs.conflist
`

const expiredToken = "lapsed.0123456789abcdef"

// theirs is a control plane in another project, of which k3yard knows only what its spec says.
type theirs struct {
	*trial
	endpoint, ca string
}

func foundTheirs(t *testing.T, r *trial) theirs {
	cloud := scenario.Client{URL: strings.TrimSuffix(cloudEndpoint(), "/v1"), Token: r.lab.Account().Token, HTTP: r.lab.Place().HTTPClient()}
	reply, err := cloud.Send(r.ctx, http.MethodPost, "/v1/servers", http.Header{"Content-Type": {"application/json"}},
		[]byte(`{"name": "theirs", "server_type": "cx23", "image": "debian-12", "location": "fsn1"}`))
	require.NoError(t, err)
	require.Equal(t, http.StatusCreated, reply.Status, "%s", reply.Body)
	require.NoError(t, scenario.Wait(r.ctx, 200*time.Millisecond, func() error {
		_, err := r.lab.Shell("theirs", "systemctl is-active basic.target dbus.socket | grep -cx active | grep -qx 2")
		return err
	}))
	var address string
	for _, m := range r.lab.fleet.machines() {
		if m.Name == "theirs" {
			address = m.PublicIP.String()
		}
	}
	c := theirs{trial: r, endpoint: "https://" + address + ":6443"}
	c.do(t, fmt.Sprintf(foundScript, r.lab.cache.stable(), address, expiredToken))
	c.ca = base64.StdEncoding.EncodeToString([]byte(c.do(t, "cat /etc/kubernetes/pki/ca.crt")))
	require.NoError(t, r.api.SaveSecret(r.ctx, "default", "kubeconfig", fmt.Sprintf(`current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: u, user: {token: %s}}]`, c.endpoint, c.ca, strings.TrimSpace(c.do(t, "kubectl create token k3yard")))))
	return c
}

// do runs a script as the control plane's owner.
func (c theirs) do(t *testing.T, script string) string {
	return c.shell(t, scenario.Node{Name: "theirs"}, "export PATH=/opt/kubernetes/"+c.lab.cache.stable()+":$PATH KUBECONFIG=/etc/kubernetes/super-admin.conf\n"+script)
}

func (c theirs) spec(pool string) string {
	return fmt.Sprintf(`controlPlane: {external: {endpoint: %q, ca: %s, tokenSecret: token, kubeconfigSecret: kubeconfig}}
kubernetes: {distribution: kubeadm, version: %s, components: {containerd: %s, runc: %s, cniPlugins: %s}}
pools: [{name: web, labels: {tier: front}, taints: ['shop=only:PreferNoSchedule'], %s}]
`, c.endpoint, c.ca, c.lab.cache.stable(), containerdVersion, runcVersion, cniVersion, pool) + labSetup
}

func (c theirs) renewToken(t *testing.T) {
	require.NoError(t, c.api.SaveSecret(c.ctx, "default", "token", c.do(t, "kubeadm token create --print-join-command")))
}

func (c theirs) awaitBlock(t *testing.T, part string) scenario.Cluster {
	return c.await(t, func(cluster scenario.Cluster) error {
		if err := scenario.InPhase("Blocked")(cluster); err != nil {
			return err
		} else if !strings.Contains(cluster.Status.Message, part) {
			return scenario.Hopeless(errors.New(cluster.Status.Message))
		}
		return nil
	})
}

// serves checks with the control plane's own kubectl that the cluster's one worker is Ready there, and runs a pod.
func (c theirs) serves(t *testing.T, pod string) scenario.Node {
	cluster := c.await(t, scenario.Settled)
	worker := cluster.Status.Nodes[0]
	assert.Equal(t, strings.Join([]string{worker.Name, "True", c.lab.cache.stable(), worker.PrivateIP, cluster.ID, "front", "only"}, " "), c.do(t,
		`kubectl get nodes --output=jsonpath='{range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="Ready")].status} {.status.nodeInfo.kubeletVersion} `+
			`{.status.addresses[?(@.type=="InternalIP")].address} {.metadata.labels.k3yard/cluster} {.metadata.labels.tier} {.spec.taints[?(@.key=="shop")].value}{end}'`))
	c.do(t, fmt.Sprintf(`set -e
kubectl create deployment %[1]s --replicas=0 --image=%[2]s -- sh -c 'trap exit TERM; sleep 3600 & wait'
kubectl patch deployment %[1]s --patch='{"spec": {"replicas": 1, "template": {"spec": {"nodeName": %[3]q}}}}'
kubectl rollout status deployment %[1]s --timeout=200s
kubectl delete deployment %[1]s`, pod, PodImage, worker.Name))
	return worker
}

func (c theirs) leaves(t *testing.T) {
	require.NoError(t, c.api.DeleteCluster(c.ctx, trialName))
	require.NoError(t, c.api.WaitGone(c.ctx, trialName))
	assert.Empty(t, c.do(t, "kubectl get nodes --output=name"))
}

func TestKubeadmJoinsAControlPlaneThatK3yardDidNotBuild(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	var c theirs
	r.stage(t, "someone else founds a control plane", func(t *testing.T) { c = foundTheirs(t, r) })
	r.stage(t, "a spoilt download is not installed", func(t *testing.T) {
		require.NoError(t, r.api.SaveSecret(r.ctx, "default", "token", expiredToken))
		r.lab.kubeadm.spoilt.Store(true)
		r.put(t, c.spec("count: 1, serverTypes: [cx23], locations: [fsn1]"))
		r.shell(t, c.awaitBlock(t, "kubelet does not have its published SHA-256").Status.Nodes[0], "[ ! -e /usr/local/bin/kubeadm ]")
		r.lab.kubeadm.spoilt.Store(false)
		r.post(t, "/retry")
	})
	r.stage(t, "an expired token blocks", func(t *testing.T) { c.awaitBlock(t, "refuses the join token") })
	r.stage(t, "with a new one the worker turns Ready", func(t *testing.T) {
		c.renewToken(t)
		worker := c.serves(t, "first")
		r.shell(t, worker, "! grep -rsq -e caCertHashes -e "+expiredToken+" /var/lib/cloud/instance/user-data.txt /var/lib/k3yard")
	})
	r.stage(t, "deleting removes the Node", c.leaves)
}

func TestFurtherKubeadmJoinsRebootsAndLeavesAnExistingHost(t *testing.T) {
	t.Parallel()
	key := newKey(t, "ed25519", "")
	s := startSite(t, false, HostPlan{Name: "worker", AuthorizedKey: key.public(t), User: "deploy", Sudo: SudoWithoutPassword})
	host := s.hosts[0]
	var c theirs
	s.stage(t, "a host with a containerd of its own is left alone", func(t *testing.T) {
		c = foundTheirs(t, s.trial)
		c.renewToken(t)
		s.add(t, s.request(t, host, scenario.HostAccess{PrivateKey: key.private(t)}), "free")
		s.put(t, c.spec("hosts: [worker]"))
		c.awaitBlock(t, "/usr/bin/containerd exists")
	})
	s.stage(t, "without it, the host joins", func(t *testing.T) {
		// Hosts lack the images that stand for a registry.
		images, err := os.ReadFile(filepath.Join(s.lab.cache.rootfs, "usr/share/lab/images/images.tar.zst"))
		require.NoError(t, err)
		s.console(t, host, "rm /usr/bin/containerd /etc/containerd/config.toml\nmkdir -p /usr/share/lab/images\n"+
			"base64 -d >/usr/share/lab/images/images.tar.zst <<END\n"+base64.StdEncoding.EncodeToString(images)+"\nEND")
		s.post(t, "/retry")
		c.serves(t, "first")
	})
	s.stage(t, "it needs no token after a reboot", func(t *testing.T) {
		require.NoError(t, s.api.SaveSecret(s.ctx, "default", "token", expiredToken))
		const printBoot = "kubectl get node worker --output=jsonpath={.status.nodeInfo.bootID}"
		before := c.do(t, printBoot)
		require.NoError(t, s.api.AskOfNode(s.ctx, trialName, "worker", "reboot"))
		c.serves(t, "second")
		assert.NotEqual(t, before, c.do(t, printBoot))
	})
	s.stage(t, "it is released", func(t *testing.T) {
		c.leaves(t)
		assert.Empty(t, s.console(t, host, "find /usr/local/bin /usr/local/sbin /opt/cni /etc/kubernetes /etc/cni /var/lib/kubelet -type f 2>/dev/null\npgrep -a 'kubelet|containerd' || true"))
		s.check(t, host.Name, "free")
	})
}
