#!/bin/sh
# Installs what kubeadm needs, and starts no kubelet. Nothing is put in place
# until every download has its published checksum. Safe to run again.
set -eu
umask 022
cd /var/lib/k3yard
rm -rf installed downloads
mkdir downloads
trap '[ -e installed ] || touch failed; rm -rf downloads' EXIT

case $(uname -m) in
x86_64) arch=amd64 ;;
aarch64) arch=arm64 ;;
*) echo "Kubernetes is not installed on $(uname -m) machines" >&2 && exit 1 ;;
esac

get() {
	curl -fsSL --connect-timeout 20 --max-time 600 --retry 2 --retry-connrefused -o "$2" "$1" && return
	echo "$1 could not be downloaded" >&2
	exit 1
}

# A list of checksums has a bare one, or a line for each file.
while read -r name file sums; do
	file=$(echo "$file" | sed "s/@arch@/$arch/g")
	echo "Downloading $file"
	get "$(echo "$sums" | sed "s/@arch@/$arch/g")" downloads/sums
	get "$file" "downloads/$name"
	wanted=$(awk -v file="${file##*/}" '{ sub(/^.*[*\/]/, "", $2) } length($1) == 64 && ($2 == "" || $2 == file) { print $1; exit }' downloads/sums)
	found=$(sha256sum <"downloads/$name")
	if [ "${found%% *}" != "$wanted" ]; then
		echo "$file does not have its published SHA-256" >&2
		exit 1
	fi
done <download-list

mkdir -p /usr/local/bin /usr/local/sbin /opt/cni/bin /etc/containerd /etc/modules-load.d /etc/sysctl.d
tar --no-same-owner --no-overwrite-dir -xzf downloads/containerd -C /usr/local
tar --no-same-owner --no-overwrite-dir -xzf downloads/crictl -C /usr/local/bin
tar --no-same-owner --no-overwrite-dir -xzf downloads/cni-plugins -C /opt/cni/bin
install -m 755 downloads/runc /usr/local/sbin/runc
install -m 755 downloads/kubeadm downloads/kubelet /usr/local/bin

# A kernel that has these built in may have no module to load. kubeadm checks what it needs.
printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/k3yard-kubeadm.conf
modprobe -a overlay br_netfilter || true
cat >/etc/sysctl.d/90-k3yard-kubeadm.conf <<-END
	net.ipv4.ip_forward = 1
	net.bridge.bridge-nf-call-iptables = 1
	net.bridge.bridge-nf-call-ip6tables = 1
END
sysctl -q -e -p /etc/sysctl.d/90-k3yard-kubeadm.conf

echo 'runtime-endpoint: unix:///run/containerd/containerd.sock' >/etc/crictl.yaml
# containerd 1 and 2 both read this format.
cat >/etc/containerd/config.toml <<-END
	version = 2
	[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
	runtime_type = "io.containerd.runc.v2"
	[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
	SystemdCgroup = true
END
cat >/etc/systemd/system/containerd.service <<-END
	[Unit]
	Description=containerd
	After=network.target
	[Service]
	Type=notify
	ExecStart=/usr/local/bin/containerd
	Restart=always
	RestartSec=5
	Delegate=yes
	KillMode=process
	TasksMax=infinity
	OOMScoreAdjust=-999
	[Install]
	WantedBy=multi-user.target
END
cat >/etc/systemd/system/kubelet.service <<-'END'
	[Unit]
	Description=kubelet
	Wants=network-online.target containerd.service
	After=network-online.target containerd.service
	StartLimitIntervalSec=0
	[Service]
	EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
	EnvironmentFile=-/etc/default/kubelet
	ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
	--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
	Restart=always
	RestartSec=5
	[Install]
	WantedBy=multi-user.target
END
systemctl daemon-reload
touch installed
