#!/bin/sh
# Runs before each start of a k3s server. Left to itself, a server that was removed
# from etcd joins again at its next start, and its deletion would then cost a vote.
if [ -e /var/lib/rancher/k3s/server/db/etcd/tombstone ]; then
	echo "This server was removed from etcd, and stays out" >&2
	exit 1
fi
