package importer

import (
	"fmt"
	"slices"
	"strings"
)

// release is one of hetzner-k3s, as its three digits: 231 is v2.3.1.
type release int

const (
	// lastV0 is the last with the first layout. The three digits of those after it still start with 0.
	lastV0 release = 64
	lastV1 release = 115
	newest release = 260

	firstV2            release = 200
	firstWithSwitches  release = 220 // for deletion, the API's load balancer and local storage
	firstWithLocations release = 223
	firstWithSnapshots release = 236
)

func (r release) String() string {
	if r < firstV2 {
		return fmt.Sprintf("v%d", r/100)
	}
	return fmt.Sprintf("v%d.%d", r/100, r/10%10)
}

// newKeys tell the releases of v2 apart, by the first that read each.
var newKeys = map[string]release{
	"networking": firstV2, "datastore": firstV2, "manifests": firstV2, "embedded_registry_mirror": firstV2,
	"protect_against_deletion": firstWithSwitches, "create_load_balancer_for_the_kubernetes_api": firstWithSwitches, "local_path_storage_class": firstWithSwitches,
	"masters_pool.locations": firstWithLocations, "k3s_upgrade_concurrency": 228, "networking.public_network.use_local_firewall": 228,
	"cluster_autoscaler_args": 231, "networking.cni.cilium_egress_gateway": 231,
	"additional_pre_k3s_commands": 232, "additional_post_k3s_commands": 232, "cluster_autoscaler": 232,
	"grow_root_partition_automatically": 235, "datastore.etcd": firstWithSnapshots, "addons": 238, "networking.allowed_networks.custom_firewall_rules": 241,
	"addons.embedded_registry_mirror": 243, "addons.local_path_storage_class": 243, "addons.system_upgrade_controller": 243,
	"networking.ssh.use_private_ip": 246, "networking.node_port_firewall_enabled": 246, "networking.node_port_range": 246,
	"networking.ssh.existing_ssh_key_name": 250, "networking.cluster_domain": newest, "config_format_version": newest,
}

// findRelease settles on the newest release that would have read the file as it is written, since no file names its own.
func (c *converter) findRelease() {
	has := func(path string) bool { return c.file.get(path).present() }
	earliest := firstV2
	for path, since := range newKeys {
		if has(path) {
			earliest = max(earliest, since)
		}
	}
	// Any other key of v2's is more likely a stray one in an older file.
	isV2 := slices.ContainsFunc([]string{"networking", "addons", "config_format_version", "masters_pool.locations"}, has)
	c.release = newest
	for path, old := range oldKeys {
		if has(path) && (old.until >= earliest || old.until < firstV2 && !isV2) {
			c.release = min(c.release, old.until)
		}
	}
	switch {
	case c.release == lastV0 && has("masters_pool"):
		c.release = lastV1
	case has("masters_pool.location") && earliest < firstWithSwitches:
		c.release = min(c.release, firstWithSwitches-1)
	case has("masters_pool.location") && earliest < firstWithLocations:
		c.release = min(c.release, firstWithLocations-1)
	}
	for path, since := range newKeys {
		if has(path) && since > c.release && !strings.Contains(path, ".") {
			c.warn(c.file.get(path), "The rest of the file is for hetzner-k3s %s, which ignored this key. The import reads it.", c.release)
		}
	}
}
