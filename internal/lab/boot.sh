#!/bin/sh
# Boots the machine whose disk is the working directory. It runs as the first
# process of new mount and PID namespaces, so its mounts and processes end with it.
set -eu

name=$1 layers=$2 namespace=$3 kubernetes=$4

mount -t overlay overlay -o "lowerdir=$layers,upperdir=$PWD/upper,workdir=$PWD/work" root
# Hides the host's systemd, if it has one, and takes nspawn's lock files.
mkdir -p /run/systemd
mount -t tmpfs tmpfs /run/systemd

# Container storage is itself an overlay, which cannot live on another.
exec systemd-nspawn --quiet --boot --directory=root --machine="$name" \
	--register=no --keep-unit --console=pipe \
	--network-namespace-path="$namespace" --resolv-conf=off --timezone=off --link-journal=no \
	--capability=CAP_NET_ADMIN --system-call-filter='@keyring bpf' \
	--bind-ro="$PWD/seed:/var/lib/cloud/seed/nocloud" --bind-ro="$kubernetes:/opt/kubernetes" \
	--bind="$PWD/containerd:/var/lib/containerd" --bind="$PWD/journal:/var/log/journal"
