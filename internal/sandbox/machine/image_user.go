package machine

import (
	"io/fs"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
)

// addImageUser gives a cloud's machine the user of its image, if that has one, with sudo and no password.
func (b *boot) addImageUser(user string) error {
	if user == "" {
		return nil
	}
	b.ssh.Access = sshd.Access{User: user, AlsoRoot: true}
	b.system.Commands["/usr/bin/sudo"] = shell.Sudo{Listed: true, NoPassword: true}.Run
	home := shell.Home(user)
	if b.system.Disk.Exists(home) {
		return nil
	}
	return b.system.Disk.Put(map[string]disk.File{
		home: {Mode: fs.ModeDir | 0o750, Owner: user}, home + "/.ssh": {Mode: fs.ModeDir | 0o700, Owner: user},
	})
}
