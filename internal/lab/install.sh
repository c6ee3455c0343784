#!/bin/sh
# Stands in for k3s's installer. It honours the same variables and leaves the
# same binary, links, scripts and unit, and refuses what it cannot do.
set -eu

fatal() {
	echo "[ERROR] $*" >&2
	exit 1
}

[ "$(id -u)" = 0 ] || fatal "run this as root"
for variable in $(env | sed -n 's/^INSTALL_K3S_\([A-Z_]*\)=.*/\1/p'); do
	case $variable in
	VERSION | EXEC | ARTIFACT_URL | SKIP_DOWNLOAD | SKIP_ENABLE | SKIP_START | SKIP_SELINUX_RPM | SELINUX_WARN) ;;
	*) fatal "the lab's installer does not support INSTALL_K3S_$variable" ;;
	esac
done

# shellcheck disable=SC2086 # the variable holds several words
set -- ${INSTALL_K3S_EXEC:-} "$@"
case ${1:-} in
"" | -*) if [ -n "${K3S_URL:-}" ]; then set -- agent "$@"; else set -- server "$@"; fi ;;
esac
unit=k3s
[ "$1" = server ] || unit=k3s-$1
unit_file=/etc/systemd/system/$unit.service

installed() { cat /usr/local/bin/k3s "$unit_file" "$unit_file.env" 2>/dev/null | sha256sum; }
before=$(installed)

download() {
	version=${INSTALL_K3S_VERSION:?the lab needs a pinned version}
	release=${INSTALL_K3S_ARTIFACT_URL:?the lab cannot reach GitHub}/$(echo "$version" | sed 's/+/%2B/')
	downloads=$(mktemp -d)
	trap 'rm -rf "$downloads"' EXIT
	for file in sha256sum-amd64.txt k3s; do
		echo "[INFO] Downloading $release/$file"
		curl --silent --show-error --fail --location --output "$downloads/$file" "$release/$file" || fatal "Download failed"
	done
	expected=$(awk '$2 == "k3s" { print $1 }' "$downloads/sha256sum-amd64.txt")
	actual=$(sha256sum "$downloads/k3s" | cut -d ' ' -f 1)
	[ "$expected" = "$actual" ] || fatal "Download sha256 does not match $expected, got $actual"
	install -m 755 "$downloads/k3s" /usr/local/bin/k3s
}

case ${INSTALL_K3S_SKIP_DOWNLOAD:-} in
true | binary) [ -x /usr/local/bin/k3s ] || fatal "Executable k3s binary not found at /usr/local/bin/k3s" ;;
*) download ;;
esac

for tool in kubectl crictl ctr; do
	command -v "$tool" >/dev/null || ln -sf k3s "/usr/local/bin/$tool"
done

# Like k3s's, these two scripts go on after a step fails, and trace to standard error.
cat >/usr/local/bin/k3s-killall.sh <<'EOF'
#!/bin/sh
set -x
for file in /etc/systemd/system/k3s*.service; do
	[ ! -s "$file" ] || systemctl stop "${file##*/}"
done

family() {
	for process; do
		echo "$process"
		family $(pgrep --parent "$process")
	done
}
family $(pgrep --full '^[^ ]*containerd-shim.* -address /run/k3s/') | xargs -r kill -9

findmnt --list --noheadings --output TARGET |
	grep -E '^(/run/k3s|/run/netns/cni-|/var/lib/kubelet/(pods|plugins))' | sort -r |
	while read -r mounted; do umount "$mounted" && rm -rf "$mounted"; done

for port in /sys/class/net/cni0/brif/*; do
	[ ! -e "$port" ] || ip link delete "${port##*/}"
done
ip link delete cni0
rm -rf /var/lib/cni
EOF

cat >"/usr/local/bin/$unit-uninstall.sh" <<EOF
#!/bin/sh
set -x
/usr/local/bin/k3s-killall.sh
systemctl disable $unit
systemctl reset-failed $unit
systemctl daemon-reload
rm -f $unit_file $unit_file.env /usr/local/bin/$unit-uninstall.sh

if ls /etc/systemd/system/k3s*.service >/dev/null 2>&1; then
	echo 'Additional k3s services installed, skipping uninstall of k3s'
	exit 0
fi
find /usr/local/bin -type l '(' -name kubectl -o -name crictl -o -name ctr ')' -delete
rm -rf /etc/rancher/k3s /run/k3s /var/lib/rancher/k3s /var/lib/kubelet /usr/local/bin/k3s /usr/local/bin/k3s-killall.sh
# k3s keeps this in its data folder. Here it has to be a mount of its own.
find /var/lib/containerd -mindepth 1 -delete
EOF
chmod 755 /usr/local/bin/k3s-killall.sh "/usr/local/bin/$unit-uninstall.sh"

# A running k3s is left alone, but would no longer start with the machine.
systemctl disable "$unit" >/dev/null 2>&1 || true
(
	umask 077
	env | grep -E '^(K3S|CONTAINERD)_' >"$unit_file.env" || true
)
cat >"$unit_file" <<EOF
[Unit]
Description=Lightweight Kubernetes
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
EnvironmentFile=-$unit_file.env
ExecStart=/usr/local/bin/k3s $*
KillMode=process
Delegate=yes
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s

[Install]
WantedBy=multi-user.target
EOF

[ "${INSTALL_K3S_SKIP_ENABLE:-}" != true ] || exit 0
systemctl enable "$unit"
systemctl daemon-reload
[ "${INSTALL_K3S_SKIP_START:-}" = true ] || [ "$(installed)" = "$before" ] || systemctl restart "$unit"
