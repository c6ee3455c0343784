package cluster

import (
	"regexp"
	"strings"
	"time"
)

// SettingKind is the type of value that a key of k3s takes.
type SettingKind int

// The kinds.
const (
	TextSetting SettingKind = iota
	SwitchSetting
	NumberSetting
	ListSetting
)

// KindOfSetting says what type of value a key takes.
func KindOfSetting(key string) SettingKind { return settingKeys[key].kind }

type settingRule struct {
	kind        SettingKind
	serversOnly bool
	rke2Only    bool
	// verbatim keeps the case and the commas of a list's items.
	verbatim bool
	// founding is k3s's default for a key that it compares only when a server joins.
	founding string
	choices  []string
	// fits checks a text, and shape tells people what it looks for.
	fits  func(string) bool
	shape string
}

const pathShape = "an absolute path"

var (
	absolutePath = regexp.MustCompile(`^/`).MatchString
	hostName     = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`).MatchString
)

func goDuration(text string) bool {
	length, err := time.ParseDuration(text)
	return err == nil && length > 0
}

// settingKeys are the keys that a spec may set, as of k3s v1.36.
var settingKeys = withRKE2Keys(map[string]settingRule{
	"airgap-extra-registry":             {kind: ListSetting},
	"alsologtostderr":                   {kind: SwitchSetting},
	"debug":                             {kind: SwitchSetting},
	"default-runtime":                   {},
	"disable-default-registry-endpoint": {kind: SwitchSetting},
	"enable-pprof":                      {kind: SwitchSetting},
	"flannel-cni-conf":                  {fits: absolutePath, shape: pathShape},
	"flannel-conf":                      {fits: absolutePath, shape: pathShape},
	"image-credential-provider-bin-dir": {fits: absolutePath, shape: pathShape},
	"image-credential-provider-config":  {fits: absolutePath, shape: pathShape},
	"kube-proxy-arg":                    {kind: ListSetting},
	"kubelet-arg":                       {kind: ListSetting},
	"nonroot-devices":                   {kind: SwitchSetting},
	"pause-image":                       {},
	"prefer-bundled-bin":                {kind: SwitchSetting},
	"private-registry":                  {fits: absolutePath, shape: pathShape},
	"protect-kernel-defaults":           {kind: SwitchSetting},
	"resolv-conf":                       {fits: absolutePath, shape: pathShape},
	"selinux":                           {kind: SwitchSetting},
	"snapshotter":                       {},
	"v":                                 {kind: NumberSetting},
	"vmodule":                           {},

	"default-local-storage-path":        {serversOnly: true, fits: absolutePath, shape: pathShape},
	"disable":                           {serversOnly: true, kind: ListSetting},
	"etcd-arg":                          {serversOnly: true, kind: ListSetting},
	"etcd-disable-snapshots":            {serversOnly: true, kind: SwitchSetting},
	"etcd-expose-metrics":               {serversOnly: true, kind: SwitchSetting},
	"etcd-snapshot-reconcile-interval":  {serversOnly: true, fits: goDuration, shape: "a length of time such as 10m"},
	"etcd-snapshot-retention":           {serversOnly: true, kind: NumberSetting},
	"etcd-snapshot-schedule-cron":       {serversOnly: true, fits: regexp.MustCompile(`^(@.+|\S+( +\S+){4,5})$`).MatchString, shape: `a schedule such as "0 */12 * * *"`},
	"helm-controller-arg":               {serversOnly: true, kind: ListSetting},
	"helm-job-image":                    {serversOnly: true},
	"kube-apiserver-arg":                {serversOnly: true, kind: ListSetting},
	"kube-cloud-controller-manager-arg": {serversOnly: true, kind: ListSetting},
	"kube-controller-manager-arg":       {serversOnly: true, kind: ListSetting},
	"kube-scheduler-arg":                {serversOnly: true, kind: ListSetting},
	"service-node-port-range":           {serversOnly: true, fits: regexp.MustCompile(`^\d{1,5}-\d{1,5}$`).MatchString, shape: "a range such as 30000-32767"},
	"servicelb-namespace":               {serversOnly: true, fits: namePattern.MatchString, shape: "the name of a namespace"},
	"system-default-registry":           {serversOnly: true, fits: regexp.MustCompile(`^[^/@\s]+(/[^/@\s]+)*$`).MatchString, shape: "a registry such as registry.example.com:5000"},
	"tls-san":                           {serversOnly: true, kind: ListSetting},
	"tls-san-security":                  {serversOnly: true, kind: SwitchSetting},
	"write-kubeconfig":                  {serversOnly: true, fits: absolutePath, shape: pathShape},
	"write-kubeconfig-group":            {serversOnly: true},
	"write-kubeconfig-mode":             {serversOnly: true, fits: regexp.MustCompile(`^0?[0-7]{3}$`).MatchString, shape: "an octal mode such as 0640"},
	"write-kubeconfig-name":             {serversOnly: true},

	"cluster-domain":              {serversOnly: true, founding: "cluster.local", fits: hostName, shape: "a domain in lower case, such as cluster.local"},
	"disable-network-policy":      {serversOnly: true, founding: "false", kind: SwitchSetting},
	"egress-selector-mode":        {serversOnly: true, founding: "agent", choices: []string{"agent", "cluster", "pod", "disabled"}},
	"embedded-registry":           {serversOnly: true, founding: "false", kind: SwitchSetting},
	"flannel-backend":             {serversOnly: true, founding: "vxlan", choices: []string{"vxlan", "wireguard-native"}},
	"flannel-ipv6-masq":           {serversOnly: true, founding: "false", kind: SwitchSetting},
	"secrets-encryption-provider": {serversOnly: true, founding: "aescbc", choices: []string{"aescbc", "secretbox"}},
	"supervisor-metrics":          {serversOnly: true, founding: "false", kind: SwitchSetting},
})

// renamedSettings are old spellings that k3s still reads.
var renamedSettings = map[string]string{
	"kube-controller-arg":       "kube-controller-manager-arg",
	"kube-cloud-controller-arg": "kube-cloud-controller-manager-arg",
}

// kubeletFlags are those that people most often take for keys of k3s.
var kubeletFlags = []string{"max-pods", "system-reserved", "kube-reserved", "eviction-hard", "eviction-soft", "image-gc-high-threshold", "image-gc-low-threshold"}

// refusal closes some names, given with spaces between them. One that ends in * stands for all that start so.
type refusal struct{ names, reason string }

type refusals []refusal

func (rs refusals) reason(name string) string {
	for _, r := range rs {
		for pattern := range strings.FieldsSeq(r.names) {
			if prefix, open := strings.CutSuffix(pattern, "*"); name == pattern || open && strings.HasPrefix(name, prefix) {
				return r.reason
			}
		}
	}
	return ""
}

const (
	ownsIdentity     = "k3yard gives each node its name and addresses, and finds it by them"
	ownsPorts        = "the firewall, the load balancer and k3yard itself rely on the usual addresses and ports"
	ownsRanges       = "it follows from network.pods and network.services"
	ownsMetadata     = "the control plane and each pool have labels and taints for that"
	ownsCloud        = "it follows from addons.hcloud-ccm"
	ownsFiles        = "k3yard and the add-ons look for these files in their usual place"
	ownsMembership   = "k3yard decides which server founds, joins or resets the cluster"
	ownsCertificates = "each node makes and renews these certificates, from the authorities that k3yard trusts"
	ownsEncryption   = "k3yard always has Secrets encrypted, and a restore relies on the servers keeping the key"
)

var refusedSettings = refusals{
	{"token token-file agent-token agent-token-file", "k3yard makes the tokens, and a spec is no place for a secret"},
	{"vpn-auth vpn-auth-file", "nodes meet on the private network, and a spec is no place for a secret"},
	{"server cluster-init cluster-reset*", ownsMembership},
	{"node-name with-node-id node-ip node-external-ip node-internal-dns node-external-dns advertise-address", ownsIdentity},
	{"bind-address https-listen-port supervisor-port apiserver-port apiserver-bind-address advertise-port lb-server-port", ownsPorts},
	{"cluster-cidr service-cidr cluster-dns", ownsRanges},
	{"node-label node-taint", ownsMetadata},
	{"config data-dir", ownsFiles},
	{"log", "k3yard reads the log from the journal"},
	{"etcd-s3*", "k3yard copies snapshots to backups.storage itself, so that the bucket's keys stay out of the cluster"},
	{"etcd-snapshot-dir etcd-snapshot-compress etcd-snapshot-name", "k3yard finds and restores snapshots by their usual place, name and format"},
	{"datastore* kine-tls", "scaling, backups and restores need the embedded etcd"},
	{"disable-etcd disable-apiserver disable-agent disable-scheduler disable-controller-manager", "every server must run the whole control plane, and be a node"},
	{"disable-apiserver-lb", "a worker would lose the cluster with the server that it joined through"},
	{"disable-cloud-controller", ownsCloud},
	{"disable-helm-controller", "it installs the add-ons"},
	{"disable-kube-proxy", "nothing would take its place, so no Service would work"},
	{"secrets-encryption", ownsEncryption},
	{"flannel-iface flannel-external-ip", "pods' traffic stays on the private network, whose interface k3yard finds on each machine"},
	{"docker container-runtime-endpoint image-service-endpoint rootless", "the machines run only the distribution's own containerd, as root"},
}

// refusedItems are the arguments and components that a list may not name.
var refusedItems = map[string]refusals{
	"disable": {{"coredns", "the jobs that install add-ons need the cluster's DNS"}},
	"kubelet-arg": {
		{"cloud-provider provider-id", ownsCloud},
		{"healthz-*", "k3yard asks the kubelet's health at its usual address"},
		{"hostname-override node-ip register-node", ownsIdentity},
		{"node-labels register-with-taints", ownsMetadata},
		{"address port", ownsPorts},
		{"root-dir kubeconfig", ownsFiles},
		{"cert-dir client-ca-file tls-cert-file tls-private-key-file", ownsCertificates},
	},
	"kube-proxy-arg": {{"hostname-override", ownsIdentity}, {"cluster-cidr", ownsRanges}},
	"kube-apiserver-arg": {
		{"advertise-address bind-address secure-port", ownsPorts},
		{"service-cluster-ip-range", ownsRanges},
		{"etcd-servers*", ownsMembership},
		{"client-ca-file tls-cert-file tls-private-key-file", ownsCertificates},
		{"encryption-provider-config", ownsEncryption},
		{"authorization-mode authorization-config disable-admission-plugins", "people's roles in the cluster rest on RBAC and on admission"},
	},
	"kube-controller-manager-arg": {{"allocate-node-cidrs cluster-cidr service-cluster-ip-range", ownsRanges}},
	"etcd-arg": {
		{"name initial-* force-new-cluster discovery*", ownsMembership},
		{"advertise-client-urls listen-client-urls listen-peer-urls", ownsPorts},
		{"data-dir wal-dir", ownsFiles},
	},
}
