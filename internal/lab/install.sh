#!/bin/sh
# Stands in for k3s's installer. It honours the same variables and leaves the
# same binary and unit, and refuses what it cannot do.
set -eu

fatal() {
	echo "[ERROR] $*" >&2
	exit 1
}

[ "$(id -u)" = 0 ] || fatal "run this as root"
for variable in $(env | sed -n 's/^INSTALL_K3S_\([A-Z_]*\)=.*/\1/p'); do
	case $variable in
	VERSION | EXEC | ARTIFACT_URL | SKIP_ENABLE | SKIP_START | SKIP_SELINUX_RPM | SELINUX_WARN) ;;
	*) fatal "the lab's installer does not support INSTALL_K3S_$variable" ;;
	esac
done
version=${INSTALL_K3S_VERSION:?the lab needs a pinned version}
release=${INSTALL_K3S_ARTIFACT_URL:?the lab cannot reach GitHub}/$(echo "$version" | sed 's/+/%2B/')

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
