#!/bin/sh
# Installs k3s from the files that k3yard has sent, without enabling or starting it.
set -eu
cd /var/lib/k3yard
read -r arch <arch
read -r INSTALL_K3S_EXEC <role
export INSTALL_K3S_EXEC INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_ENABLE=true INSTALL_K3S_SKIP_START=true
export INSTALL_K3S_SKIP_SELINUX_RPM=true INSTALL_K3S_SELINUX_WARN=true

# The images come first: with the binary in place, the release counts as installed.
mkdir -p /var/lib/rancher/k3s/agent/images /usr/local/bin
mv -f upload/images "/var/lib/rancher/k3s/agent/images/k3s-airgap-images-$arch.tar.zst"
install -m 755 upload/binary /usr/local/bin/k3s.k3yard
mv -f /usr/local/bin/k3s.k3yard /usr/local/bin/k3s
sh upload/installer
rm -rf upload
