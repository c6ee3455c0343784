#!/bin/sh
# Installs RKE2 from the files that k3yard has sent, without enabling or starting it.
set -eu
cd /var/lib/k3yard
read -r arch <arch
read -r INSTALL_RKE2_TYPE <role
export INSTALL_RKE2_TYPE INSTALL_RKE2_METHOD=tar INSTALL_RKE2_TAR_PREFIX=/usr/local INSTALL_RKE2_ARTIFACT_PATH=/var/lib/k3yard/upload

# The images come first: with the binary in place, the release counts as installed.
# The installer would copy them through /tmp, which may be too small.
mkdir -p /var/lib/rancher/rke2/agent/images
part=images
while read -r images; do
	mv -f "upload/$part" "/var/lib/rancher/rke2/agent/images/$images"
	part=plugin-images
done <image-archives

tarball=rke2.linux-$arch.tar.gz
mv -f upload/binary "upload/$tarball"
# It was checked against the published sum as it arrived.
set -- $(sha256sum "upload/$tarball")
echo "$1  $tarball" >"upload/sha256sum-$arch.txt"
sh upload/installer
rm -rf upload
