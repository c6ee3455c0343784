#!/bin/sh
# Reads a name, a size and a script, and runs the script unless it has succeeded under that name.
set -eu
umask 077
read -r name size
mkdir -p /var/lib/k3yard/setup
file=/var/lib/k3yard/setup/$name
part=$(mktemp "$file.XXXXXX")
cat >"$part"
[ "$(wc -c <"$part")" -eq "$size" ]
chmod 700 "$part"
mv -f "$part" "$file.sh"

# A script finds the same whether sudo, root's login or systemd has led here.
cd /
export HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive
interpreter="sh -e"
[ "$(head -c 2 "$file.sh")" != '#!' ] || interpreter=

# The run needs nothing of the connection, and so outlives it. With -o, a daemon that it leaves holds no lock.
status=0
flock -o "$file.lock" sh -c '
	[ ! -e "$1.done" ] || exit 0
	(umask 022 && $2 "$1.sh") >"$1.log" 2>&1 || exit $?
	touch "$1.done" && sync
' sh "$file" "$interpreter" </dev/null || status=$?
[ "$status" -eq 0 ] || tail -n 50 "$file.log"
exit "$status"
