package k3sconfig

import "strings"

type kind int

const (
	text kind = iota
	boolean
	integer
	duration
	list
)

// key describes one k3s setting. An empty role means servers and agents.
type key struct {
	kind kind
	role Role
}

// keyGroups lists the settings of k3s v1.36 and v1.37, hidden ones included.
var keyGroups = map[key]string{
	{text, ""}: `config vmodule log data-dir token token-file server bind-address node-name
		image-credential-provider-bin-dir image-credential-provider-config container-runtime-endpoint
		default-runtime image-service-endpoint pause-image snapshotter private-registry resolv-conf
		flannel-iface flannel-conf flannel-cni-conf vpn-auth vpn-auth-file`,
	{boolean, ""}: `debug alsologtostderr with-node-id docker disable-default-registry-endpoint
		nonroot-devices protect-kernel-defaults enable-pprof rootless prefer-bundled-bin selinux`,
	{integer, ""}: `v lb-server-port`,
	{list, ""}: `node-label node-taint airgap-extra-registry node-ip node-external-ip node-internal-dns
		node-external-dns kubelet-arg kube-proxy-arg`,

	{text, Server}: `agent-token agent-token-file cluster-reset-restore-path apiserver-bind-address
		advertise-address service-node-port-range cluster-domain flannel-backend egress-selector-mode
		servicelb-namespace write-kubeconfig write-kubeconfig-mode write-kubeconfig-group
		write-kubeconfig-name helm-job-image datastore-endpoint datastore-cafile datastore-certfile
		datastore-keyfile etcd-snapshot-name etcd-snapshot-schedule-cron etcd-snapshot-dir
		etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token
		etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-region etcd-s3-folder etcd-s3-proxy
		etcd-s3-config-secret default-local-storage-path secrets-encryption-provider
		system-default-registry`,
	{boolean, Server}: `cluster-init cluster-reset tls-san-security flannel-ipv6-masq flannel-external-ip
		kine-tls etcd-expose-metrics etcd-disable-snapshots etcd-snapshot-compress etcd-s3
		etcd-s3-skip-ssl-verify etcd-s3-insecure disable-scheduler disable-cloud-controller
		disable-kube-proxy disable-network-policy disable-helm-controller disable-apiserver
		disable-controller-manager disable-etcd disable-agent embedded-registry supervisor-metrics
		secrets-encryption`,
	{integer, Server}: `https-listen-port supervisor-port apiserver-port advertise-port
		etcd-snapshot-retention etcd-s3-retention`,
	{duration, Server}: `etcd-snapshot-reconcile-interval etcd-s3-timeout`,
	{list, Server}: `tls-san cluster-cidr service-cidr cluster-dns helm-controller-arg kube-apiserver-arg
		etcd-arg kube-controller-manager-arg kube-scheduler-arg kube-cloud-controller-manager-arg
		kube-controller-arg kube-cloud-controller-arg disable`,

	{boolean, Agent}: `disable-apiserver-lb`,
}

var keys = keysByName(keyGroups)

func keysByName(groups map[key]string) map[string]key {
	byName := map[string]key{}
	for k, names := range groups {
		for name := range strings.FieldsSeq(names) {
			byName[name] = k
		}
	}
	return byName
}

var aliases = map[string]string{
	"c": "config", "l": "log", "d": "data-dir", "t": "token", "s": "server",
	"o": "write-kubeconfig", "i": "node-ip",
}

// environment maps a key to the variable that sets it when nothing else does.
var environment = map[string]string{
	"server":           "K3S_URL",
	"token":            "K3S_TOKEN",
	"token-file":       "K3S_TOKEN_FILE",
	"agent-token":      "K3S_AGENT_TOKEN",
	"agent-token-file": "K3S_AGENT_TOKEN_FILE",
	"cluster-init":     "K3S_CLUSTER_INIT",
	"node-name":        "K3S_NODE_NAME",
	"data-dir":         "K3S_DATA_DIR",
}
