package k3s

// Installer stands in for k3s's install.sh, with the same variables and results.
const Installer = `#!/bin/sh
set -e

say() { echo "[INFO]  $*"; }
die() { echo "[ERROR]  $*" >&2; exit 1; }
fetch() { curl -sfL -o "$1" "$2" || die "Download failed"; }

set -- $INSTALL_K3S_EXEC "$@"
case ${1:--} in
-*)
	role=server
	if [ -n "$K3S_URL" ]; then role=agent; fi
	set -- "$role" "$@"
	;;
esac
name=k3s
if [ "$1" != server ]; then name=k3s-$1; fi
unit=/etc/systemd/system/$name.service
binary=/usr/local/bin/k3s

command -v systemctl >/dev/null || die "Can not find systemd or openrc to use as a process supervisor for k3s"

case $(uname -m) in
x86_64) arch=amd64 file=k3s ;;
aarch64) arch=arm64 file=k3s-arm64 ;;
*) die "Unsupported architecture" ;;
esac

fingerprint() { cat "$binary" "$unit" "$unit.env" 2>/dev/null | sha256sum; }
before=$(fingerprint)

download() {
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	version=$INSTALL_K3S_VERSION
	if [ -z "$version" ]; then
		channels=${INSTALL_K3S_CHANNEL_URL:-https://update.k3s.io/v1-release/channels}
		version=$(curl -sSL -o /dev/null -w '%{url_effective}' "$channels/${INSTALL_K3S_CHANNEL:-stable}")
		version=${version##*/}
	fi
	say "Using $version as release"
	case $version in *+*) version=${version%%+*}%2B${version#*+} ;; esac
	release=${INSTALL_K3S_ARTIFACT_URL:-https://github.com/k3s-io/k3s/releases/download}/$version

	say "Downloading hash $release/sha256sum-$arch.txt"
	fetch "$work/sums" "$release/sha256sum-$arch.txt"
	expected=$(grep " $file\$" "$work/sums" | cut -d ' ' -f 1)
	if [ -x "$binary" ] && [ "$(sha256sum "$binary" | cut -d ' ' -f 1)" = "$expected" ]; then
		say "Skipping binary download, installed k3s matches hash"
		return
	fi
	say "Downloading binary $release/$file"
	fetch "$work/k3s" "$release/$file"
	actual=$(sha256sum "$work/k3s" | cut -d ' ' -f 1)
	[ "$actual" = "$expected" ] || die "Download sha256 does not match $expected, got $actual"
	say "Installing k3s to $binary"
	chmod 755 "$work/k3s"
	mv -f "$work/k3s" "$binary"
}

case $INSTALL_K3S_SKIP_DOWNLOAD in
true | binary) [ -x "$binary" ] || die "Executable k3s binary not found at $binary" ;;
*) download ;;
esac

killall=/usr/local/bin/k3s-killall.sh
say "Creating killall script $killall"
cat >"$killall" <<'SCRIPT'
#!/bin/sh
for service in /etc/systemd/system/k3s*.service; do
	[ ! -s "$service" ] || systemctl stop "${service##*/}"
done
rm -rf /var/lib/cni
SCRIPT
uninstall=/usr/local/bin/$name-uninstall.sh
say "Creating uninstall script $uninstall"
cat >"$uninstall" <<SCRIPT
#!/bin/sh
$killall
systemctl disable $name
systemctl reset-failed $name
systemctl daemon-reload
rm -f $unit $unit.env
trap 'rm -f $uninstall' EXIT
for service in /etc/systemd/system/k3s*.service; do
	if [ -e "\$service" ]; then
		echo "Additional k3s services installed, skipping uninstall of k3s"
		exit 0
	fi
done
rm -rf /etc/rancher/k3s /run/k3s /run/flannel /var/lib/rancher/k3s /var/lib/kubelet
rm -f $binary $killall
SCRIPT
chmod 755 "$killall" "$uninstall"

systemctl disable "$name" >/dev/null 2>&1 || true
say "systemd: Creating service file $unit"
touch "$unit.env"
chmod 600 "$unit.env"
env | grep '^K3S_' >"$unit.env" || true
cat >"$unit" <<UNIT
[Unit]
Description=Lightweight Kubernetes
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/$name
EnvironmentFile=-$unit.env
KillMode=process
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=$binary$(printf " '%s'" "$@")

[Install]
WantedBy=multi-user.target
UNIT
systemctl daemon-reload

if [ "$INSTALL_K3S_SKIP_ENABLE" = true ]; then exit 0; fi
say "systemd: Enabling $name unit"
systemctl enable "$name"
if [ "$INSTALL_K3S_SKIP_START" = true ]; then exit 0; fi
if [ "$before" = "$(fingerprint)" ] && [ "$INSTALL_K3S_FORCE_RESTART" != true ]; then
	say "No change detected so skipping service start"
	exit 0
fi
say "systemd: Starting $name"
systemctl restart "$name"
`
