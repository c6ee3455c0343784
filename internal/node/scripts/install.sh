#!/bin/sh
# Installs k3s without enabling or starting it, so that a reboot before the
# machine has its configuration cannot found a cluster. Safe to run again.
set -eu
cd /var/lib/k3yard
rm -f installed

read -r installer <installer-url
read -r INSTALL_K3S_ARTIFACT_URL <artifact-url
read -r INSTALL_K3S_VERSION <version
read -r INSTALL_K3S_EXEC <role
export INSTALL_K3S_ARTIFACT_URL INSTALL_K3S_VERSION INSTALL_K3S_EXEC
export INSTALL_K3S_SKIP_ENABLE=true INSTALL_K3S_SKIP_START=true

for pause in 2 5 last; do
	echo "Downloading $installer"
	if curl -fsSL --connect-timeout 20 --max-time 120 -o k3s-install.sh "$installer" && sh k3s-install.sh; then
		touch installed
		exit 0
	fi
	[ "$pause" = last ] || sleep "$pause"
done
touch failed
echo "k3s $INSTALL_K3S_VERSION could not be installed from $INSTALL_K3S_ARTIFACT_URL" >&2
exit 1
