package machine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// PowerOff cuts a host's power, which also ends a hang.
func (hs *Hosts) PowerOff(name string) error {
	i, err := hs.named(name)
	if err != nil {
		return err
	}
	return errors.Join(hs.noteOff(name, true), hs.fleet.PowerOff(i.id))
}

// PowerOn boots a host, and returns when it answers SSH.
func (hs *Hosts) PowerOn(name string) error {
	i, err := hs.named(name)
	if err != nil {
		return err
	}
	return errors.Join(hs.noteOff(name, false), i.startWarm())
}

func (hs *Hosts) noteOff(name string, off bool) error {
	return hs.change(func() {
		if hs.state.Off = slices.DeleteFunc(hs.state.Off, func(other string) bool { return other == name }); off {
			hs.state.Off = append(hs.state.Off, name)
		}
	})
}

// ChangeHostKey gives a host new keys and reboots it, so that no connection from before lasts.
func (hs *Hosts) ChangeHostKey(name string) error {
	return hs.whileOff(name, func(i *instance) error {
		keys, err := i.host.newHostKeys()
		if err != nil {
			return err
		}
		return i.disk.Put(keys)
	})
}

// Reinstall gives a host an empty system with new host keys. Its user signs in as before.
func (hs *Hosts) Reinstall(name string) error {
	return hs.whileOff(name, func(i *instance) error {
		entries, err := i.disk.ReadDir("/")
		for _, entry := range entries {
			err = errors.Join(err, i.disk.RemoveAll(entry.Name()))
		}
		return errors.Join(err, hs.fleet.world.Forget(i.id), i.host.installSystem(i.disk, ""))
	})
}

func (hs *Hosts) whileOff(name string, work func(*instance) error) error {
	i, err := hs.named(name)
	if err == nil {
		err = hs.fleet.PowerOff(i.id)
	}
	if err == nil {
		err = work(i)
	}
	if err != nil {
		return err
	}
	return hs.PowerOn(name)
}

// Block stops new connections from one host to another.
func (hs *Hosts) Block(block Block) error {
	_, fromErr := hs.named(block.From)
	_, toErr := hs.named(block.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	return hs.change(func() { hs.state.Blocks = append(hs.state.Blocks, block) })
}

// Unblock removes the blocks from and to a host.
func (hs *Hosts) Unblock(name string) error {
	if _, err := hs.named(name); err != nil {
		return err
	}
	return hs.change(func() {
		hs.state.Blocks = slices.DeleteFunc(hs.state.Blocks, func(b Block) bool { return b.From == name || b.To == name })
	})
}

// Files gives the mode and SHA-256 of each file that a reboot would keep, by path.
// Two equal results show that a host was left as it was.
func (hs *Hosts) Files(name string) (map[string]string, error) {
	i, err := hs.named(name)
	if err != nil {
		return nil, err
	}
	files, root := map[string]string{}, i.disk.Snapshot()
	return files, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case slices.Contains([]string{"dev", "proc", "run", "sys", "tmp"}, path):
			return fs.SkipDir
		case err != nil || entry.IsDir():
			return err
		}
		info, infoErr := entry.Info()
		data, readErr := fs.ReadFile(root, path)
		if err := errors.Join(infoErr, readErr); err != nil {
			return err
		}
		files["/"+path] = fmt.Sprintf("%s %x", info.Mode(), sha256.Sum256(data))
		return nil
	})
}
