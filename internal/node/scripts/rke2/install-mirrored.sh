#!/bin/sh
# Installs RKE2 and its air-gap images from a mirror, for a machine that may reach
# no registry. A mirror without the images still serves. Safe to run again.
set -eu
cd /var/lib/k3yard
read -r release <release-url
read -r arch <arch

# Only a 404 shows a file to be absent. Going on after any other failure could leave a node without images.
offered() {
	answer=$(curl -sSL --connect-timeout 20 --max-time 1800 -w '%{http_code}' -o "$2" "$release/$1") || exit 1
	if [ "$answer" != 200 ] && [ "$answer" != 404 ]; then
		echo "The mirror answered $answer for $1" >&2
		exit 1
	fi
	[ "$answer" = 200 ]
}

offered "sha256sum-$arch.txt" sums || : >sums
while read -r images; do
	wanted=
	while read -r sum file; do
		case $file in
		*"$images") wanted=$sum ;;
		esac
	done <sums
	if [ -z "$wanted" ] || ! offered "$images" images; then
		echo "The mirror has no air-gap images in $images, so the node pulls them from their registries"
		continue
	fi
	set -- $(sha256sum images)
	if [ "$1" != "$wanted" ]; then
		rm -f images
		echo "The mirror's $images does not have its published SHA-256" >&2
		exit 1
	fi
	mkdir -p /var/lib/rancher/rke2/agent/images
	mv -f images "/var/lib/rancher/rke2/agent/images/$images"
done <image-archives
sh install.sh
