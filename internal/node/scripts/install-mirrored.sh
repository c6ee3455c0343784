#!/bin/sh
# Installs k3s and its air-gap images from a mirror, for a machine that may reach
# no registry. A mirror without the images still serves. Safe to run again.
set -eu
cd /var/lib/k3yard
read -r release <release-url
read -r arch <arch
images=k3s-airgap-images-$arch.tar.zst

# Only a 404 shows a file to be absent. Going on after any other failure could leave a node without images.
offered() {
	answer=$(curl -sSL --connect-timeout 20 --max-time 900 -w '%{http_code}' -o "$2" "$release/$1") || exit 1
	if [ "$answer" != 200 ] && [ "$answer" != 404 ]; then
		echo "The mirror answered $answer for $1" >&2
		exit 1
	fi
	[ "$answer" = 200 ]
}

wanted=
for list in "sha256sum-$arch.txt" "k3s-airgap-images-$arch.sha256sum"; do
	if [ -z "$wanted" ] && offered "$list" sums; then
		while read -r sum file; do
			case $file in
			*"$images") wanted=$sum ;;
			esac
		done <sums
	fi
done

if [ -n "$wanted" ] && offered "$images" images; then
	set -- $(sha256sum images)
	if [ "$1" != "$wanted" ]; then
		rm -f images
		echo "The mirror's $images does not have its published SHA-256" >&2
		exit 1
	fi
	mkdir -p /var/lib/rancher/k3s/agent/images
	mv -f images "/var/lib/rancher/k3s/agent/images/$images"
else
	echo "The mirror has no air-gap images, so the node pulls them from their registries"
fi

export INSTALL_K3S_SKIP_SELINUX_RPM=true INSTALL_K3S_SELINUX_WARN=true
sh install.sh
