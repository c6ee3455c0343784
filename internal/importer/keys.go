package importer

import "strings"

// The places that are not named by their path from the top of the file.
const (
	topPlace  = ""
	poolPlace = "pool"
	rulePlace = "rule"
)

// keysAt lists the keys that the steps look for in each place. It serves to recognise a key that is misspelt or misplaced.
var keysAt = map[string][]string{
	topPlace: strings.Fields(`config_format_version hetzner_token cluster_name kubeconfig_path k3s_version api_server_hostname
		schedule_workloads_on_masters image autoscaling_image snapshot_os include_instance_type_in_instance_name protect_against_deletion
		create_load_balancer_for_the_kubernetes_api k3s_upgrade_concurrency grow_root_partition_automatically
		additional_packages additional_pre_k3s_commands additional_post_k3s_commands
		kube_api_server_args kube_scheduler_args kube_controller_manager_args kube_cloud_controller_manager_args kubelet_args kube_proxy_args
		cluster_autoscaler_args masters_pool worker_node_pools networking datastore addons location disable_flannel verify_host_key manifests`),
	"manifests": {},

	poolPlace: strings.Fields(`name instance_type instance_count location locations legacy_instance_type image labels taints autoscaling
		include_cluster_name_as_prefix additional_packages additional_pre_k3s_commands additional_post_k3s_commands grow_root_partition_automatically external`),
	"pool.autoscaling": {"enabled", "min_instances", "max_instances"},

	"networking": strings.Fields(`ssh allowed_networks public_network private_network cni
		node_port_firewall_enabled node_port_range cluster_cidr service_cidr cluster_dns cluster_domain`),
	"networking.ssh":              {"port", "use_agent", "use_private_ip", "private_key_path", "public_key_path", "existing_ssh_key_name"},
	"networking.allowed_networks": {"ssh", "api", "custom_firewall_rules"},
	rulePlace:                     {"description", "protocol", "direction", "port", "source_ips", "destination_ips"},
	"networking.public_network":   {"ipv4", "ipv6", "use_local_firewall", "hetzner_ips_query_server_url"},
	"networking.private_network":  {"enabled", "subnet", "existing_network_name"},
	"networking.cni":              {"enabled", "mode", "encryption", "cilium_egress_gateway", "flannel", "cilium"},
	"networking.cni.flannel":      {"disable_kube_proxy"},
	"networking.cni.cilium": strings.Fields(`chart_version helm_values_path encryption_type routing_mode tunnel_protocol
		hubble_enabled hubble_relay_enabled hubble_ui_enabled hubble_metrics k8s_service_host k8s_service_port
		operator_replicas operator_memory_request agent_memory_request`),

	"datastore": {"mode", "external_datastore_endpoint", "etcd"},
	"datastore.etcd": strings.Fields(`snapshot_retention snapshot_schedule_cron
		s3_enabled s3_force_path_style s3_endpoint s3_region s3_bucket s3_access_key s3_secret_key s3_folder`),

	"addons": strings.Fields(`traefik servicelb metrics_server local_path_storage_class csi_driver cloud_controller_manager
		system_upgrade_controller embedded_registry_mirror cluster_autoscaler`),
	"addons.traefik":                   {"enabled"},
	"addons.servicelb":                 {"enabled"},
	"addons.metrics_server":            {"enabled"},
	"addons.local_path_storage_class":  {"enabled"},
	"addons.csi_driver":                {"enabled", "manifest_url"},
	"addons.cloud_controller_manager":  {"enabled", "manifest_url"},
	"addons.system_upgrade_controller": {"enabled", "deployment_manifest_url", "crd_manifest_url"},
	"addons.embedded_registry_mirror":  {"enabled", registryConfigKey},
	"addons.cluster_autoscaler":        append([]string{"enabled", "manifest_url", "local_manifest_path", "container_image_tag"}, autoscalerTimings...),
}

// recordsAt are the keys that hold pools or rules.
var recordsAt = map[string]string{
	"masters_pool": poolPlace, "worker_node_pools": poolPlace, "networking.allowed_networks.custom_firewall_rules": rulePlace,
}

// oldKey is an earlier spelling: today's path, and the last release that read it.
type oldKey struct {
	today string
	until release
}

var oldKeys = map[string]oldKey{
	"masters":                 {"masters_pool", lastV0},
	"ssh_key_path":            {"networking.ssh.public_key_path", lastV0},
	"enable_ipsec_encryption": {"networking.cni.encryption", lastV0},

	"public_ssh_key_path":                    {"networking.ssh.public_key_path", lastV1},
	"private_ssh_key_path":                   {"networking.ssh.private_key_path", lastV1},
	"use_ssh_agent":                          {"networking.ssh.use_agent", lastV1},
	"ssh_port":                               {"networking.ssh.port", lastV1},
	"ssh_allowed_networks":                   {"networking.allowed_networks.ssh", lastV1},
	"api_allowed_networks":                   {"networking.allowed_networks.api", lastV1},
	"private_network_subnet":                 {"networking.private_network.subnet", lastV1},
	"existing_network":                       {"networking.private_network.existing_network_name", lastV1},
	"enable_public_net_ipv4":                 {"networking.public_network.ipv4", lastV1},
	"enable_public_net_ipv6":                 {"networking.public_network.ipv6", lastV1},
	"enable_encryption":                      {"networking.cni.encryption", lastV1},
	"cluster_cidr":                           {"networking.cluster_cidr", lastV1},
	"service_cidr":                           {"networking.service_cidr", lastV1},
	"cluster_dns":                            {"networking.cluster_dns", lastV1},
	"cloud_controller_manager_manifest_url":  {"addons.cloud_controller_manager.manifest_url", lastV1},
	"csi_driver_manifest_url":                {"addons.csi_driver.manifest_url", lastV1},
	"system_upgrade_controller_manifest_url": {"addons.system_upgrade_controller.deployment_manifest_url", lastV1},

	"post_create_commands":      {"additional_pre_k3s_commands", 231},
	"pool.post_create_commands": {"pool.additional_pre_k3s_commands", 231},

	"embedded_registry_mirror":                                    {"addons.embedded_registry_mirror", 242},
	"local_path_storage_class":                                    {"addons.local_path_storage_class", 242},
	"cluster_autoscaler":                                          {"addons.cluster_autoscaler", 242},
	"manifests.cloud_controller_manager_manifest_url":             {"addons.cloud_controller_manager.manifest_url", 242},
	"manifests.csi_driver_manifest_url":                           {"addons.csi_driver.manifest_url", 242},
	"manifests.cluster_autoscaler_manifest_url":                   {"addons.cluster_autoscaler.manifest_url", 242},
	"manifests.cluster_autoscaler_container_image_tag":            {"addons.cluster_autoscaler.container_image_tag", 242},
	"manifests.system_upgrade_controller_deployment_manifest_url": {"addons.system_upgrade_controller.deployment_manifest_url", 242},
	"manifests.system_upgrade_controller_crd_manifest_url":        {"addons.system_upgrade_controller.crd_manifest_url", 242},
}
