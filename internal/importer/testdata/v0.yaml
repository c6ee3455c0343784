---
hetzner_token: sesame-of-the-project
cluster_name: early
kubeconfig_path: ./kubeconfig
k3s_version: v1.24.4+k3s1
public_ssh_key_path: ~/.ssh/early.pub
private_ssh_key_path: ~/.ssh/early
ssh_allowed_networks: [198.51.100.0/24]
verify_host_key: true
location: hel1
enable_ipsec_encryption: true
masters:
  instance_type: cx21
  instance_count: 3
  labels:
    purpose: control
worker_node_pools:
- name: gpu_jobs
  instance_type: ccx22
  instance_count: 2
  taints:
    jobs: only:NoExecute
- name: web
  instance_type: cpx31
  instance_count: 4
  location: fsn1
post_create_commands:
- apt update
- shutdown -r now
