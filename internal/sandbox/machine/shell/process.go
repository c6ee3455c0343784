// Package shell interprets scripts on a simulated machine's disk, with the
// common file and text commands. It never runs a program of the host, and an
// unknown command or flag fails.
package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"github.com/k3yard/k3yard/internal/sandbox/machine/clock"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
)

// Command is a program. An error from Exit or Process.Fail is its exit status;
// any other is printed and gives status 1.
type Command func(ctx context.Context, p *Process) error

// Exit returns the error that stands for an exit status.
func Exit(status int) error {
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status & 0xff)
}

// System is a machine's programs.
type System struct {
	Disk  *disk.Disk
	Speed clock.Speed
	// Commands are the programs in /usr/bin and /usr/sbin, by absolute path.
	Commands map[string]Command
	// Load returns the program in any other binary file, or nil.
	Load func(content []byte) Command

	locks fileLocks
}

const (
	binaryMagic = "\x7fELF"
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Install adds this package's commands and puts a file for every command on
// the disk, where PATH finds it.
func (s *System) Install() error {
	for name, command := range map[string]Command{
		"sh": shell, "dash": shell, "bash": shell, "env": env, "timeout": timeout, "sleep": sleep,
		"flock": flock, "which": which, "true": succeed, "false": failure, "echo": builtin, "test": builtin,
		"mkdir": mkdir, "mv": mv, "cp": cp, "rm": rm, "rmdir": rmdir, "chmod": chmod, "chown": chown, "install": install,
		"touch": touch, "sync": syncFiles, "mktemp": mktemp, "ls": ls, "stat": stat, "cmp": cmp,
		"dirname": dirname, "basename": basename, "cat": cat, "tee": tee, "grep": grep, "head": head,
		"tail": tail, "cut": cut, "tr": tr, "wc": wc, "seq": seq, "sha256sum": sha256sum, "base64": base64Code,
	} {
		s.Commands["/usr/bin/"+name] = command
	}
	files := map[string]disk.File{}
	for name := range s.Commands {
		files[name] = disk.File{Mode: 0o755, Data: []byte(binaryMagic + name)}
	}
	return s.Disk.Put(files)
}

// Process is one run of a program.
type Process struct {
	*System
	// Disk is the system's, as the process's user sees it.
	Disk           *disk.Disk
	Args           []string
	Env            map[string]string
	Dir            string
	Umask          fs.FileMode
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Command prepares a process as root's login would, with no input or output.
func (s *System) Command(args ...string) *Process {
	return &Process{
		System: s,
		Disk:   s.Disk,
		Args:   args,
		Env:    map[string]string{"PATH": defaultPath, "HOME": "/root", "USER": "root"},
		Dir:    "/root",
		Umask:  0o022,
		Stdout: io.Discard,
		Stderr: io.Discard,
	}
}

// Home is a user's folder.
func Home(user string) string {
	if user == "root" {
		return "/root"
	}
	return "/home/" + user
}

// Login prepares a process as a user's login would. Only root has sbin on its path, as on Debian.
func (s *System) Login(user string, args ...string) *Process {
	p := s.Command(args...)
	if user != "root" {
		p.Disk, p.Dir = s.Disk.As(user), Home(user)
		p.Env = map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": p.Dir, "USER": user}
	}
	return p
}

// UID is the number of the process's user.
func (p *Process) UID() string {
	if p.Disk.User() == "" {
		return "0"
	}
	return "1000"
}

// Child prepares a process that inherits from p.
func (p *Process) Child(args ...string) *Process {
	child := *p
	child.Args, child.Env = args, maps.Clone(p.Env)
	return &child
}

// Run returns the exit status, which is 137 if ctx ended the process.
func (p *Process) Run(ctx context.Context) int {
	err := ctx.Err()
	if err == nil {
		err = p.exec(ctx)
	}
	var status interp.ExitStatus
	switch {
	case ctx.Err() != nil:
		return 137
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	}
	p.Warnf("%s: %v", p.Name(), err)
	return 1
}

func (p *Process) exec(ctx context.Context) error {
	name, found := p.lookPath(p.Args[0])
	if !found {
		return p.Fail(127, "%s: command not found", p.Args[0])
	}
	f, err := p.Disk.Get(name)
	if err != nil || f.Mode.IsDir() || f.Mode&0o111 == 0 || !p.Disk.Permits(f, disk.MayRead|disk.MayExecute) {
		return p.Fail(126, "%s: Permission denied", p.Args[0])
	}
	if id, isBinary := bytes.CutPrefix(f.Data, []byte(binaryMagic)); isBinary {
		command := p.Commands[string(id)]
		if command == nil && p.Load != nil {
			command = p.Load(f.Data)
		}
		if command == nil {
			return p.Fail(126, "%s: cannot execute binary file: Exec format error", p.Args[0])
		}
		return command(ctx, p)
	}
	interpreter := []string{"/bin/sh"}
	if line, _, _ := strings.Cut(string(f.Data), "\n"); strings.HasPrefix(line, "#!") && len(line) > 2 {
		interpreter = strings.SplitN(strings.Trim(line[2:], " "), " ", 2)
	}
	if p.Path(interpreter[0]) == name {
		return p.Fail(126, "%s: bad interpreter", p.Args[0])
	}
	return p.Child(append(append(interpreter, name), p.Args[1:]...)...).exec(ctx)
}

func (p *Process) lookPath(name string) (string, bool) {
	if strings.Contains(name, "/") {
		return p.Path(name), p.Disk.Exists(p.Path(name))
	}
	for folder := range strings.SplitSeq(p.Env["PATH"], ":") {
		candidate := p.Path(path.Join(folder, name))
		if f, err := p.Disk.Get(candidate); err == nil && f.Mode.IsRegular() && f.Mode&0o111 != 0 {
			return candidate, true
		}
	}
	return "", false
}

// Name is the program's name without its folder.
func (p *Process) Name() string { return path.Base(p.Args[0]) }

// Path makes a name absolute.
func (p *Process) Path(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.Dir, name)
}

// Printf writes to standard output.
func (p *Process) Printf(format string, args ...any) error {
	_, err := fmt.Fprintf(p.Stdout, format, args...)
	return err
}

// Warnf writes a line to standard error.
func (p *Process) Warnf(format string, args ...any) {
	_, _ = fmt.Fprintf(p.Stderr, format+"\n", args...)
}

// Fail writes a line to standard error and returns an exit status.
func (p *Process) Fail(status int, format string, args ...any) error {
	p.Warnf(format, args...)
	return Exit(status)
}

// Read returns a file, or standard input for "-".
func (p *Process) Read(name string) ([]byte, error) {
	switch {
	case name != "-" && name != "/dev/stdin":
		return p.Disk.Read(p.Path(name))
	case p.Stdin == nil:
		return nil, nil
	}
	return io.ReadAll(p.Stdin)
}

// Write replaces a file's content, creating it under the umask.
func (p *Process) Write(name string, data []byte) error {
	return p.Disk.Write(p.Path(name), data, 0o666&^p.Umask)
}
