#!/bin/sh
# Joins once. What a failed attempt has left is undone first. The configuration
# holds the token, which is of no further use once the kubelet has its certificate.
set -eu
umask 022
# kubeadm looks for the kubelet there, and sudo on RHEL leaves these out.
export PATH="/usr/local/sbin:/usr/local/bin:$PATH"
cd /var/lib/k3yard

systemctl daemon-reload
systemctl enable containerd kubelet
if [ ! -e joined ]; then
	systemctl restart containerd
	[ ! -e join-tried ] || /usr/local/bin/kubeadm reset --force --cri-socket unix:///run/containerd/containerd.sock
	touch join-tried
	/usr/local/bin/kubeadm join --config kubeadm.yaml
	touch joined
	sync
fi
rm -f kubeadm.yaml
systemctl start kubelet
