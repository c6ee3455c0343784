hetzner_token: sesame-of-the-project
cluster_name: middle
kubeconfig_path: ./kubeconfig
k3s_version: v1.30.2+k3s2
public_ssh_key_path: ~/.ssh/middle.pub
private_ssh_key_path: ~/.ssh/middle
ssh_port: 2222
ssh_allowed_networks:
  - 198.51.100.7
api_allowed_networks:
  - 203.0.113.9/24
private_network_subnet: 10.8.0.0/16
existing_network: backbone
enable_public_net_ipv6: false
cluster_cidr: 10.50.0.0/16
service_cidr: 10.60.0.0/16
cluster_dns: 10.60.0.53
schedule_workloads_on_masters: true
csi_driver_manifest_url: https://example.com/csi.yaml
additional_packages: [jq]
post_create_commands:
  - cd /opt
  - touch ready
masters_pool:
  instance_type: cpx21
  instance_count: 3
  location: ash
worker_node_pools:
  - name: disks
    instance_type: cpx41
    instance_count: 2
    location: ash
    image: 103908130
    additional_packages: [nfs-common]
