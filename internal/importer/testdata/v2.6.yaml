config_format_version: 1
hetzner_token: sesame-of-the-project
cluster_name: late
kubeconfig_path: ./kubeconfig
k3s_version: v1.35.1+k3s1
api_server_hostname: k8s.example.com
schedule_workloads_on_masters: false
image: debian-13
autoscaling_image: ubuntu-24.04
snapshot_os: default
include_instance_type_in_instance_name: true
protect_against_deletion: false
create_load_balancer_for_the_kubernetes_api: true
k3s_upgrade_concurrency: 3
grow_root_partition_automatically: true
networking:
  ssh:
    port: 22
    use_agent: true
    use_private_ip: true
    public_key_path: ~/.ssh/late.pub
    private_key_path: ~/.ssh/late
    existing_ssh_key_name: laptop
  allowed_networks:
    ssh:
      - 198.51.100.0/24
    api:
      - 203.0.113.0/24
      - 2001:db8::/32
    custom_firewall_rules:
      - description: Web
        port: 443
        source_ips:
          - 0.0.0.0/0
      - description: Web again
        direction: in
        protocol: tcp
        port: "443"
        source_ips: ["::/0"]
      - protocol: gre
        source_ips: [192.0.2.0/24]
      - source_ips: [192.0.2.0/24]
      - direction: out
        destination_ips: [192.0.2.0/24]
  public_network:
    ipv4: true
    ipv6: true
    use_local_firewall: false
    hetzner_ips_query_server_url: https://example.com/ips
  private_network:
    enabled: true
    subnet: 10.0.0.0/16
    existing_network_name: ""
  node_port_firewall_enabled: true
  node_port_range: 30000-30100
  cluster_cidr: 10.244.0.0/16
  service_cidr: 10.43.0.0/16
  cluster_dns: 10.43.0.10
  cluster_domain: late.internal
  cni:
    enabled: true
    mode: cilium
    encryption: true
    cilium_egress_gateway: false
    flannel:
      disable_kube_proxy: true
    cilium:
      chart_version: v1.17.2
      helm_values_path: ./cilium.yaml
      encryption_type: ipsec
      routing_mode: native
      tunnel_protocol: geneve
      hubble_enabled: true
      hubble_relay_enabled: true
      hubble_ui_enabled: false
      hubble_metrics: "{dns,drop}"
      k8s_service_host: 127.0.0.1
      k8s_service_port: 6444
      operator_replicas: 2
      operator_memory_request: 256Mi
      agent_memory_request: 1Gi
datastore:
  mode: etcd
  external_datastore_endpoint: postgres://k3s:sesame-of-the-database@db.example.com/k3s
  etcd:
    snapshot_retention: 48
    snapshot_schedule_cron: 15 */3 * * *
    s3_enabled: true
    s3_endpoint: s3.example.com
    s3_region: eu
    s3_bucket: snapshots
    s3_access_key: sesame-of-the-bucket
    s3_secret_key: sesame-of-its-owner
    s3_folder: late
    s3_force_path_style: true
masters_pool:
  instance_type: cpx22
  instance_count: 3
  legacy_instance_type: cx22
  locations:
    - fsn1
    - nbg1
    - fsn1
worker_node_pools:
  - name: web
    instance_type: cx33
    instance_count: 2
    location: hel1
    labels:
      - key: tier
        value: web
    additional_post_k3s_commands: []
  - name: batch
    instance_type: cax21
    location: nbg1
    include_cluster_name_as_prefix: false
    taints:
      - key: jobs
        value: only
        effect: NoExecute
    autoscaling:
      enabled: true
      min_instances: 1
      max_instances: 5
  - instance_type: external
    external: {provider: robot, robot_password: sesame-of-the-robot}
addons:
  traefik:
    enabled: true
  servicelb:
    enabled: true
  metrics_server:
    enabled: true
  local_path_storage_class:
    enabled: true
  csi_driver:
    enabled: false
    manifest_url: https://example.com/csi.yaml
  cloud_controller_manager:
    enabled: true
  system_upgrade_controller:
    enabled: true
    crd_manifest_url: https://example.com/crd.yaml
  embedded_registry_mirror:
    enabled: true
    private_registry_config: |
      mirrors:
        docker.io:
          endpoint:
            - https://mirror.example.com
          rewrite:
            "^library/(.*)": "hub/$1"
      configs:
        mirror.example.com:
          auth:
            username: puller
            password: sesame-of-the-registry
  cluster_autoscaler:
    enabled: true
    container_image_tag: v1.34.3
    scan_interval: 1m
cluster_autoscaler_args:
  - --scale-down-utilization-threshold=0.7
kube_api_server_args:
  - oidc-issuer-url=https://id.example.com
  - authorization-mode=AlwaysAllow
kubelet_args:
  - max-pods=150
additional_packages:
  - jq
additional_pre_k3s_commands:
  - echo "${HOSTNAME}" > /etc/motd
  - register sesame-of-the-project
additional_post_k3s_commands:
  - k3s --version
