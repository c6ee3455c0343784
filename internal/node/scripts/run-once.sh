#!/bin/sh
# Reads a name, a size and a script, and runs the script unless it has succeeded under that name.
set -eu
umask 077
read -r name size
mkdir -p /var/lib/k3yard/setup
cd /var/lib/k3yard/setup
cat >"$name.part"
[ "$(wc -c <"$name.part")" -eq "$size" ]
mv -f "$name.part" "$name.sh"

# The run needs nothing of the connection, and so outlives it. With -o, a daemon that it leaves holds no lock.
flock -o lock sh -ec '
	[ ! -e "$1.done" ] || exit 0
	(umask 022 && cd / && HOME=/root sh -e "/var/lib/k3yard/setup/$1.sh") >"$1.log" 2>&1 || exit $?
	touch "$1.done"
	sync
' sh "$name" </dev/null && exit 0
status=$?
tail -n 50 "$name.log"
exit "$status"
