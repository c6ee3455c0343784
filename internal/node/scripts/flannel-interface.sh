mkdir -p /etc/rancher/k3s/config.yaml.d
echo "flannel-iface: \"$name\"" >/etc/rancher/k3s/config.yaml.d/50-k3yard-interface.yaml
