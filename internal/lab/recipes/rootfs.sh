#!/usr/bin/env bash
# Builds the machines' root filesystem in the folder $1: Debian 12 with
# everything that could reach out switched off, and two container images.
set -euo pipefail

root=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

packages=(
	systemd systemd-sysv systemd-resolved dbus cloud-init openssh-server sudo curl ca-certificates zstd
	iproute2 iputils-ping procps iptables busybox-static
	containerd runc containernetworking-plugins etcd-server etcd-client
)

bootstrap() {
	local archive
	# shellcheck disable=SC2016 # apt expands the field
	archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' | sed -n 1p)
	if [ -z "$archive" ]; then
		echo "this machine's apt sources name no Debian archive" >&2
		exit 1
	fi
	apt-config dump | grep -E '^Acquire::(https?::Proxy|Check-)' >"$scratch/apt.conf" || true
	mmdebstrap --mode=root --format=directory --variant=minbase --include="${packages[*]}" \
		--aptopt="$scratch/apt.conf" --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		bookworm "$root" "deb $archive bookworm main"
}

seal() {
	systemctl --root="$root" disable etcd containerd systemd-resolved
	systemctl --root="$root" mask apt-daily{,-upgrade}.{timer,service} dpkg-db-backup.timer \
		fstrim.timer e2scrub_all.timer e2scrub_reap.service console-getty.service \
		systemd-{timesyncd,networkd,networkd-wait-online,sysctl,binfmt,pstore}.service \
		systemd-networkd.socket
	rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/{hostname,resolv.conf,machine-id} \
		"$root"/etc/apt/{sources.list,sources.list.d/*,apt.conf.d/99mmdebstrap}
	touch "$root"/etc/{resolv.conf,machine-id}
	echo '127.0.0.1 localhost' >"$root/etc/hosts"
}

# Both images are one busybox layer. They share an archive in the format of
# `docker save`, compressed like a release's air-gap images.
images() {
	local applet digest
	mkdir -p "$scratch"/layer/{bin,etc,tmp} "$root/usr/share/lab/images"
	cp "$root/bin/busybox" "$scratch/layer/bin"
	for applet in $("$root/bin/busybox" --list); do
		[ "$applet" = busybox ] || ln -s busybox "$scratch/layer/bin/$applet"
	done
	tar -C "$scratch/layer" -cf "$scratch/layer.tar" .
	digest=$(sha256sum "$scratch/layer.tar" | cut -d ' ' -f 1)
	image busybox "$digest" '["sh"]'
	image pause "$digest" '["sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]'
	cat >"$scratch/manifest.json" <<-EOF
		[{"RepoTags": ["localhost/busybox:1"], "Config": "busybox.json", "Layers": ["layer.tar"]},
		 {"RepoTags": ["localhost/pause:1"], "Config": "pause.json", "Layers": ["layer.tar"]}]
	EOF
	tar -C "$scratch" -c manifest.json busybox.json pause.json layer.tar |
		chroot "$root" zstd >"$root/usr/share/lab/images/images.tar.zst"
}

image() {
	cat >"$scratch/$1.json" <<-EOF
		{"os": "linux", "architecture": "amd64", "config": {"Env": ["PATH=/bin"], "Cmd": $3},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$2"]}}
	EOF
}

bootstrap
seal
images
