package importer

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/golden"
)

func TestEachLayoutConverts(t *testing.T) {
	for _, name := range fixtures {
		result := convert(t, fixture(t, name))
		assert.Equal(t, name, result.Release)
		assert.NotContains(t, result.everything(), sesame)
		golden.Equal(t, name, result.everything()+"\n")
	}
}

func TestPublishedFilesConvert(t *testing.T) {
	folder := os.Getenv("K3YARD_IMPORT_SAMPLES")
	if folder == "" {
		t.Skip("K3YARD_IMPORT_SAMPLES names no folder of cluster files")
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.y*ml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			require.NoError(t, err)
			result := convert(t, string(file))
			assert.Len(t, result.Spec.Pools, strings.Count(string(file), "- name:"))
			assert.NotContains(t, result.Warnings.Error(), "a spec cannot have it")
		})
	}
}

func TestTheAccountIsGivenOrStoodIn(t *testing.T) {
	result, err := HetznerK3s([]byte(smallV2), Options{})
	require.NoError(t, err)
	requireValid(t, result)
	assert.Contains(t, result.Warnings.Error(), `account is "hetzner" for now`)
	assert.NotContains(t, convert(t, smallV2).Warnings.Error(), "for now")

	_, err = HetznerK3s([]byte(smallV2), Options{Account: "My Project"})
	assert.ErrorContains(t, err, `account: Use lower-case letters`)
}

func TestEveryValueReachesTheSpecOrIsWarnedOf(t *testing.T) {
	t.Parallel()
	value := regexp.MustCompile(`^( *(- )?\w+: | *- )[^|]+$`)
	for _, name := range fixtures {
		lines := strings.Split(fixture(t, name), "\n")
		before := convert(t, fixture(t, name))
		for i, line := range lines {
			if !value.MatchString(line) || strings.Contains(line, "external") && !strings.Contains(line, "datastore") {
				continue
			}
			changed := slices.Clone(lines)
			changed[i] = value.ReplaceAllString(line, "${1}other")
			after, err := HetznerK3s([]byte(strings.Join(changed, "\n")), Options{Account: "main"})
			require.NoError(t, err)
			// A rule that is left out is warned of on its first line.
			assert.True(t, string(after.YAML) != string(before.YAML) || after.warnsOn(i+1) || strings.Contains(line, "destination_ips") && after.warnsOn(i),
				"%s, line %d: %s", name, i+1, line)
		}
	}
}

func TestAnUnknownKeyIsWarnedOfWhereverItStands(t *testing.T) {
	t.Parallel()
	key := regexp.MustCompile(`^( *)\w+:`)
	lines := strings.Split(fixture(t, "v2.6"), "\n")
	for i, line := range lines {
		if indent := key.FindStringSubmatch(line); indent != nil && !strings.Contains(line, "robot") && !strings.Contains(line, "destination_ips") {
			result, err := HetznerK3s([]byte(strings.Join(slices.Insert(slices.Clone(lines), i, indent[1]+"surprise: 1"), "\n")), Options{})
			require.NoError(t, err)
			assert.True(t, result.warnsOn(i+1), "before line %d: %s", i+1, line)
		}
	}
}

func TestEachReleaseHasItsOwnDefaults(t *testing.T) {
	type defaults struct {
		release, image, snapshots                           string
		protect, encrypted, balanced, mirror, openNodePorts bool
	}
	const masters = "masters_pool: {instance_type: cx23, instance_count: 3"
	for file, want := range map[string]defaults{
		"masters: {instance_type: cx23, instance_count: 3}":          {"v0", "ubuntu-24.04", "12h", false, false, true, false, false},
		masters + ", location: fsn1}\nuse_ssh_agent: true":           {"v1", "ubuntu-22.04", "12h", false, false, true, false, false},
		masters + "}\nuse_ssh_agent: true\ndatastore: {mode: etcd}":  {"v1", "ubuntu-22.04", "12h", false, false, true, false, false},
		masters + ", location: fsn1}":                                {"v2.1", "ubuntu-24.04", "12h", false, true, false, true, true},
		masters + ", location: fsn1}\nlocal_path_storage_class: {}":  {"v2.2", "ubuntu-24.04", "12h", true, true, false, true, true},
		masters + ", locations: [fsn1]}\npost_create_commands: [ls]": {"v2.3", "ubuntu-24.04", "12h", true, true, false, true, true},
		masters + ", locations: [fsn1]}\ncluster_autoscaler: {}":     {"v2.4", "ubuntu-24.04", "1h", true, true, false, true, true},
		masters + "}": {"v2.6", "ubuntu-24.04", "1h", true, true, false, true, true},
		masters + "}\nconfig_format_version: 1\nuse_ssh_agent: false": {"v2.6", "ubuntu-24.04", "1h", true, true, false, true, true},
	} {
		result := convert(t, named+file)
		s := &result.Spec
		assert.Equal(t, want, defaults{
			result.Release, s.ControlPlane.Image, s.Backups.Every,
			s.Protected(), s.Network.CNI.Encrypted(), s.HasBalancer(), s.Registries.Shared(), len(s.Network.Allow.NodePorts) > 0,
		}, file)
	}
}

func TestWhatWasPlainlyMeantIsFollowedAndSaid(t *testing.T) {
	const pool = smallV2 + "worker_node_pools:\n- {name: web, instance_type: cx23, "
	checkExamples(t, map[string]example{
		"one location":       {named + "config_format_version: 1\nmasters_pool: {location: hel1}", "locations: [hel1]", "fsn1", "line 4: masters_pool.location: hetzner-k3s v2.6 ignored"},
		"several locations":  {pool + "locations: [hel1, nbg1]}", "locations: [hel1, nbg1]", "", "line 5: worker_node_pools[0].locations: hetzner-k3s ignored"},
		"v1's key in v2":     {smallV2 + "networking: {}\nssh_allowed_networks: [198.51.100.0/24]", "ssh: [198.51.100.0/24]", "", "line 5: ssh_allowed_networks: This is an older spelling"},
		"both spellings":     {smallV2 + "enable_encryption: true\nnetworking: {cni: {encryption: false}}", "", "wireguard", "line 4: enable_encryption: Left out: line 5 sets the same"},
		"v2's key in v1":     {smallV1 + "protect_against_deletion: true", "protect: true", "", "line 5: protect_against_deletion: The rest of the file is for hetzner-k3s v1"},
		"too deep":           {smallV2 + "networking: {allowed_networks: {public_network: {ipv4: false}}}", "nat: enabled: true", "", "belongs at networking.public_network"},
		"too shallow":        {pool + "autoscaling: {enabled: true}, max_instances: 4}", "{min: 0, max: 4}", "", "belongs at autoscaling.max_instances"},
		"misspelt":           {smallV2 + "networking: {alowedNetworks: {api: 203.0.113.0/24}}", "api: [203.0.113.0/24]", "", "misspelling of allowed_networks"},
		"not out of a pool":  {pool + "kubelet_args: [max-pods=9]}", "", "max-pods", "Its place is kubelet_args"},
		"unknown":            {smallV2 + "datastore_kind: x", "", "", "line 4: datastore_kind: Left out: hetzner-k3s has no such key here. The nearest that it has is datastore."},
		"taint without text": {pool + "taints: [{key: gpu, effect: NoExecute}]}", "- gpu:NoExecute", "", "as it has no value"},
		"taint as a text":    {pool + "taints: ['gpu:NoExecute', 'a=b']}", "- gpu:NoExecute - a=b:NoSchedule", "", ""},
		"a lone master":      {smallV2 + "create_load_balancer_for_the_kubernetes_api: yes", "apiBalancers: enabled: true", "", "no load balancer for a single master"},
		"a bare switch":      {smallV2 + "addons: {metrics_server: true}", "metrics-server: {enabled: true}", "", ""},
	})
}

func TestWhatIsRetiredGetsASuggestion(t *testing.T) {
	const autoscaled = "worker_node_pools: [{name: a, autoscaling: {enabled: true, max_instances: 2}}]\n"
	checkExamples(t, map[string]example{
		"type":             {named + "masters_pool: {instance_type: CX31}", "[cx33]", "", "retired cx31. The spec has cx33"},
		"type on Ceph":     {named + "masters_pool: {instance_type: cx41-ceph}", "[cx43]", "", "retired cx41-ceph"},
		"type in Europe":   {named + "masters_pool: {instance_type: cpx31}", "[cpx32]", "", "outside the US"},
		"type in the US":   {named + "masters_pool: {instance_type: cpx31, locations: [hil]}", "[cpx31]", "", ""},
		"image":            {smallV2 + "image: debian-11", "image: debian-12", "", "retired the image debian-11"},
		"other system":     {smallV2 + "image: rocky-9", "image: ubuntu-24.04", "", "no other system"},
		"refused release":  {"cluster_name: a\nk3s_version: v1.29.9+k3s1", "version: v1.36 ", "", "v1.29.9+k3s1 is retired"},
		"ageing release":   {"cluster_name: a\nk3s_version: v1.32.1+k3s1", "version: v1.32.1+k3s1", "", "the channel v1.36 is current"},
		"for autoscaling":  {autoscaled + "cluster_name: a\nk3s_version: v1.33.1+k3s1", "version: v1.36 ", "", "too old for k3yard's autoscaler"},
		"without a build":  {"cluster_name: a\nk3s_version: 1.35.2", "version: v1.35.2+k3s1", "", "read as the release"},
		"no release given": {"cluster_name: a", "version: v1.36 ", "", "names no release"},
	})
}

func TestWhatASpecCannotHoldIsFittedOrLeftOut(t *testing.T) {
	const pools = smallV2 + "worker_node_pools:\n"
	const autoscaled = "- {name: a, instance_count: 2, autoscaling: {enabled: true, max_instances: 3}}\n"
	checkExamples(t, map[string]example{
		"even masters":     {named + "masters_pool: {instance_count: 2}", "count: 3", "", "3 servers, not 2"},
		"reserved name":    {pools + "- name: control\n- name: Control_2", "name: control-2-2", "", "named control-2:"},
		"long names":       {"cluster_name: " + strings.Repeat("a", 50) + "\nworker_node_pools:\n- name: " + strings.Repeat("b", 50), "name: bbbbbbbbbbb count", "", "up to 11"},
		"too many nodes":   {pools + "- {name: a, instance_count: 60}\n- {name: b, instance_count: 60}", "name: b count: 39", "", "39, not 60"},
		"another zone":     {pools + "- {name: a, location: ash}", "", "ash", `"ash" is left out`},
		"no controller":    {pools + autoscaled + "addons: {cloud_controller_manager: {enabled: false}}", "count: 2", "autoscale", "cannot autoscale"},
		"no autoscaler":    {pools + autoscaled + "addons: {cluster_autoscaler: {enabled: false}}", "count: 2", "autoscale", "switches the autoscaler off"},
		"ranges overlap":   {smallV1 + "private_network_subnet: 10.0.0.0/8", "pods: 100.64.0.0/16 services: 100.65.0.0/16", "", "10.244.0.0/16 does not fit"},
		"own plugin":       {smallV1 + "disable_flannel: true\nenable_encryption: true", "plugin: none", "wireguard", "line 6: enable_encryption: Left out."},
		"odd schedule":     {smallV2 + "datastore: {etcd: {snapshot_schedule_cron: '0 1,5 * * *'}}", "every: 1h", "", "every 1h"},
		"external storage": {smallV2 + "datastore: {mode: external}", "", "", "uses no external datastore"},
		"repeated command": {smallV2 + "additional_pre_k3s_commands: [apt update, add-repo, apt update]", "- |- apt update add-repo apt update", "", ""},
		"bad package":      {smallV2 + "additional_packages: [jq, '-y', curl]", "packages: [jq, curl]", "", "additional_packages[1]: Left out"},
		"endless list":     {named + "masters_pool: {locations: " + strings.Repeat("hel1 ", maxValues) + "nbg1}", "[hel1]", "", "more than 2000 words"},
		"large user data":  {pools + autoscaled + "additional_pre_k3s_commands: [echo " + strings.Repeat("x", 40<<10) + "]", "", "echo", "user data"},
	})
}

func TestNothingIsOpenedWiderWithoutAWarning(t *testing.T) {
	const rule = smallV2 + "networking: {node_port_firewall_enabled: false, allowed_networks: {custom_firewall_rules: [{source_ips: [192.0.2.0/24], "
	const ha = named + "masters_pool: {instance_count: 3}\n"
	checkExamples(t, map[string]example{
		"no list":            {smallV2, "ssh: [0.0.0.0/0] api: [0.0.0.0/0]", "", "SSH is open to everyone"},
		"empty list":         {smallV1 + "ssh_allowed_networks: []", "ssh: [192.0.2.1/32]", "", "which is nobody"},
		"placeholder":        {smallV1 + "api_allowed_networks:\n- ${OFFICE}/32", "api: [192.0.2.1/32]", "", "line 6: api_allowed_networks[0]: Left out: this is a placeholder"},
		"unreadable section": {smallV2 + "networking: <%= network %>", "ssh: [192.0.2.1/32] api: [192.0.2.1/32]", "nodePorts", "line 4: networking: Left out"},
		"only IPv6":          {smallV1 + "ssh_allowed_networks: ['2001:db8::/32']", "ssh: [192.0.2.1/32, '2001:db8::/32']", "", "no IPv4 range"},
		"closed node ports":  {smallV2 + "networking: {node_port_firewall_enabled: false}", "", "nodePorts", ""},
		"unreadable switch":  {smallV2 + "networking: {node_port_firewall_enabled: nope}", "", "nodePorts", "counts as false"},
		"moved node ports":   {smallV2 + "kube_api_server_args: [service-node-port-range=20000-40000]", "port: 30000-32767", "nodePorts", "the two network.rules"},
		"outbound rule":      {rule + "direction: out}]}}", "", "rules", "may connect anywhere"},
		"unreadable port":    {rule + "protocol: udp, port: '${PORT}'}]}}", "", "rules", "cannot be read"},
		"IPv6 off":           {smallV1 + "enable_public_net_ipv6: false", "", "", "get public IPv6 addresses"},
		"private nodes":      {smallV2 + "networking: {public_network: {ipv4: false}}", "api: []", "nodePorts", "NAT machine"},
		"added balancer": {
			ha + "networking: {public_network: {ipv4: false}}\nworker_node_pools: [{name: a, autoscaling: {enabled: true, max_instances: 2}}]",
			"api: []", "", "autoscaled machines join through it",
		},
		"password's reach": {
			smallV2 + "addons:\n embedded_registry_mirror:\n  private_registry_config: |\n" +
				"   mirrors: {docker.io: {endpoint: ['https://a.example', 'https://b.example']}}\n   configs: {a.example: {auth: {username: me, password: sesame}}}",
			"'https://b.example']", "username", "line 8: addons.embedded_registry_mirror.private_registry_config.configs.a.example: Left out",
		},
	})
}

func TestANameKeepsItsLettersWithoutTheirAccents(t *testing.T) {
	for _, written := range []string{"Café Zürich", "Cafe\u0301 Zu\u0308rich", "ｃａｆｅ_zurich"} {
		assert.Equal(t, "cafe-zurich", tidyName(written, longestName), written)
	}
}
