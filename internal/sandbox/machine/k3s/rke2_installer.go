package k3s

import (
	"fmt"
	"strings"
)

// RKE2Tarball returns the file that stands for a release of RKE2. Its last line is the binary.
func RKE2Tarball(version, arch string) []byte {
	return append([]byte(tarballMagic), RKE2Binary(version, arch)...)
}

// RKE2Binary returns the file that stands for its program.
func RKE2Binary(version, arch string) []byte {
	return fmt.Appendf(nil, "\x7fELF simulated rke2 %s %s\n", version, arch)
}

const tarballMagic = "\x1f\x8b simulated tarball\n"

// RKE2Images returns the file that stands for the air-gap images of a part of a release: core, or a network plugin.
func RKE2Images(part, version, arch string) []byte {
	if part == "core" {
		return Images(version, arch)
	}
	return Images(version+" "+part, arch)
}

// RKE2Installer stands in for RKE2's install.sh with the method tar. It puts both units in place, and enables and starts neither.
var RKE2Installer = strings.ReplaceAll(`#!/bin/sh
set -e

say() { echo "[INFO]  $*"; }
die() { echo "[ERROR]  $*" >&2; exit 1; }

if [ -z "$INSTALL_RKE2_METHOD$INSTALL_RKE2_ARTIFACT_PATH" ] && { command -v yum || command -v dnf; } >/dev/null; then INSTALL_RKE2_METHOD=rpm; fi
[ "${INSTALL_RKE2_METHOD:-tar}" = tar ] || die "Only the method tar is simulated"
[ "${INSTALL_RKE2_TAR_PREFIX:-/usr/local}" = /usr/local ] || die "Only the prefix /usr/local is simulated"
case $(uname -m) in
x86_64) arch=amd64 ;;
aarch64) arch=arm64 ;;
*) die "unsupported architecture" ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
file=rke2.linux-$arch.tar.gz
if [ -n "$INSTALL_RKE2_ARTIFACT_PATH" ]; then
	say "staging tarball from $INSTALL_RKE2_ARTIFACT_PATH/$file"
	cp -f "$INSTALL_RKE2_ARTIFACT_PATH/sha256sum-$arch.txt" "$work/sums"
	cp -f "$INSTALL_RKE2_ARTIFACT_PATH/$file" "$work/tarball"
else
	version=$INSTALL_RKE2_VERSION
	if [ -z "$version" ]; then
		channels=${INSTALL_RKE2_CHANNEL_URL:-https://update.rke2.io/v1-release/channels}
		version=$(curl -sSL -o /dev/null -w '%{url_effective}' "$channels/${INSTALL_RKE2_CHANNEL:-stable}")
		version=${version##*/}
	fi
	say "using $version as release"
	case $version in *+*) version=${version%%+*}%2B${version#*+} ;; esac
	release=${INSTALL_RKE2_ARTIFACT_URL:-https://github.com/rancher/rke2/releases/download}/$version
	say "downloading tarball at $release/$file"
	curl -o "$work/sums" -fsSL "$release/sha256sum-$arch.txt"
	curl -o "$work/tarball" -fsSL "$release/$file"
fi
expected=$(grep "$file" "$work/sums" | cut -d ' ' -f 1)
actual=$(sha256sum "$work/tarball" | cut -d ' ' -f 1)
[ "$actual" = "$expected" ] || die "download sha256 does not match $expected, got $actual"

say "unpacking tarball file to /usr/local"
mkdir -p /usr/local/bin UNITS
tail -n 1 "$work/tarball" >"$work/rke2"
chmod 755 "$work/rke2"
mv -f "$work/rke2" /usr/local/bin/rke2
cat >/usr/local/bin/rke2-killall.sh <<'SCRIPT'
#!/bin/sh
systemctl stop rke2-server.service || true
systemctl stop rke2-agent.service || true
/usr/local/bin/rke2 `+killPodsCommand+` || true
SCRIPT
cat >/usr/local/bin/rke2-uninstall.sh <<'SCRIPT'
#!/bin/sh
set -e
[ ! -e /usr/local/bin/rke2-killall.sh ] || /usr/local/bin/rke2-killall.sh
trap 'rm -f /usr/local/bin/rke2-uninstall.sh' EXIT
systemctl disable rke2-server || true
systemctl disable rke2-agent || true
systemctl daemon-reload
rm -f UNITS/rke2-*.service /etc/systemd/system/rke2-*.service /usr/local/bin/rke2 /usr/local/bin/rke2-killall.sh
rm -rf /etc/rancher/rke2 /etc/rancher/node /etc/cni /opt/cni/bin /var/lib/cni /var/lib/kubelet /var/lib/rancher/rke2
SCRIPT
chmod 755 /usr/local/bin/rke2-killall.sh /usr/local/bin/rke2-uninstall.sh
for role in server agent; do
	cat >"UNITS/rke2-$role.service" <<UNIT
[Unit]
Description=Rancher Kubernetes Engine v2 ($role)
Wants=network-online.target
After=network-online.target

[Install]
WantedBy=multi-user.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/rke2-$role
KillMode=process
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=/usr/local/bin/rke2 $role
UNIT
done
systemctl daemon-reload
`, "UNITS", "/usr/local/lib/systemd/system")
