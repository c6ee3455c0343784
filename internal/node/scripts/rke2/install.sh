#!/bin/sh
# Installs RKE2, whose installer neither enables nor starts it. Safe to run again.
set -eu
cd /var/lib/k3yard
rm -f installed

read -r installer <installer-url
read -r INSTALL_RKE2_ARTIFACT_URL <artifact-url
read -r INSTALL_RKE2_VERSION <version
read -r INSTALL_RKE2_TYPE <role
export INSTALL_RKE2_ARTIFACT_URL INSTALL_RKE2_VERSION INSTALL_RKE2_TYPE
# Left to itself, the installer takes RPMs from Rancher wherever it finds yum, and may choose another folder.
export INSTALL_RKE2_METHOD=tar INSTALL_RKE2_TAR_PREFIX=/usr/local

for pause in 2 5 last; do
	echo "Downloading $installer"
	if curl -fsSL --connect-timeout 20 --max-time 120 -o rke2-install.sh "$installer" && sh rke2-install.sh; then
		touch installed
		exit 0
	fi
	[ "$pause" = last ] || sleep "$pause"
done
touch failed
echo "RKE2 $INSTALL_RKE2_VERSION could not be installed from $INSTALL_RKE2_ARTIFACT_URL" >&2
exit 1
