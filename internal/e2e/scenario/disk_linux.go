package scenario

import "golang.org/x/sys/unix"

// FillDisk has the kernel refuse every write of k3yard's to a file, which takes no privilege. makeRoom undoes that.
func (d *Dashboard) FillDisk() (makeRoom func() error, err error) {
	var before unix.Rlimit
	pid := d.process.cmd.Process.Pid
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before); err != nil {
		return nil, err
	}
	makeRoom = func() error { return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil) }
	return makeRoom, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil)
}
