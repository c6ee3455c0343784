#!/bin/sh
# Does at a new host's console what its owner would have done: host keys, a user
# and one way to sign in. host.go sets the variables.
# shellcheck disable=SC2154,SC2016
set -eu

# No registry is in reach, and no etcd has ever run here.
rm -r /usr/share/lab/images /var/lib/etcd

for type in $key_types; do
	ssh-keygen -q -t "$type" -N '' -f "/etc/ssh/ssh_host_${type}_key"
	echo "HostKey /etc/ssh/ssh_host_${type}_key"
done >/etc/ssh/sshd_config.d/owner.conf
# At this level sshd logs each key that is offered.
printf 'Port %s\nLogLevel VERBOSE\n' "$port" >>/etc/ssh/sshd_config.d/owner.conf

[ "$user" = root ] || useradd --create-home --shell "$shell" "$user"
[ -z "$password" ] || printf '%s:%s\n' "$user" "$password" | chpasswd
[ -z "$sudo" ] || echo "$user ALL=(ALL:ALL) $sudo" >/etc/sudoers.d/owner

home=$(getent passwd "$user" | cut -d : -f 6)
install -d -m 700 -o "$user" "$home/.ssh"
echo "$authorized_key" >"$home/.ssh/authorized_keys"
# bash reads this for every command that comes over SSH.
sed -i '1i echo "Welcome, $USER"' "$home/.bashrc"
if [ -n "$user_ca" ]; then
	echo "$user_ca" >/etc/ssh/user_ca.pub
	echo 'TrustedUserCAKeys /etc/ssh/user_ca.pub' >>/etc/ssh/sshd_config.d/owner.conf
fi

rm /etc/ssh/sshd_not_to_be_run
systemctl restart ssh
