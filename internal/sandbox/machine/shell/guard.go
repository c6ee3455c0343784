package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/interp"
)

// umaskVariable mirrors the interpreter's umask, which handlers cannot read.
const umaskVariable = "_sandbox_umask"

// guardBuiltins replaces the builtins that would look at the host, and those
// that dash lacks.
func (s *script) guardBuiltins(ctx context.Context, args []string) ([]string, error) {
	refuse := func(status, reason string) ([]string, error) {
		s.caller(ctx).Warnf("%s: %s: %s", s.Name(), args[0], reason)
		return []string{"eval", "(exit " + status + ")"}, nil
	}
	name, rest := args[0], args[1:]
	isTest := name == "[" || name == "test"
	switch {
	case name == "pwd":
		return args[:1], nil
	case name == "umask" && len(rest) == 1 && strings.Trim(rest[0], "01234567") == "":
		return []string{"eval", fmt.Sprintf("builtin umask %s && %s=%[1]s", rest[0], umaskVariable)}, nil
	case name == "umask" && len(rest) > 0, name == "type", isTest && len(rest) > 1 && (slices.Contains(rest, "-O") || slices.Contains(rest, "-G")):
		return refuse("2", "this form is not simulated")
	case name == "command" && len(rest) > 1 && rest[0] == "-v":
		return s.describe(ctx, rest[1]), nil
	case (name == "command" || name == "builtin") && len(rest) > 0 && rest[0] != "umask" && interp.IsBuiltin(rest[0]):
		return s.guardBuiltins(ctx, rest)
	case s.dash && name == "source":
		return refuse("127", "not found")
	case s.dash && isTest && len(rest) > 2 && rest[1] == "==":
		return refuse("2", "unexpected operator")
	case s.dash && name == "set" && slices.Contains(rest, "pipefail"):
		s.caller(ctx).Warnf("sh: set: Illegal option -o pipefail")
		return []string{"exit", "2"}, nil
	case (name == "." || name == "source") && len(rest) > 0:
		source, err := s.caller(ctx).Read(rest[0])
		if err != nil {
			return refuse("2", err.Error())
		}
		return []string{"eval", string(source)}, nil
	}
	return args, nil
}

// describe returns a command that answers `command -v name`.
func (s *script) describe(ctx context.Context, name string) []string {
	if interp.IsBuiltin(name) || slices.Contains(s.functions, name) {
		return []string{"echo", name}
	}
	if found, ok := s.caller(ctx).lookPath(name); ok {
		return []string{"echo", found}
	}
	return []string{"false"}
}

// access stops even root where no execute bit is set.
func (s *script) access(_ context.Context, name string, mode interp.AccessMode) error {
	f, err := s.Disk.Get(name)
	if err == nil && mode&interp.AccessExec != 0 && !f.Mode.IsDir() && f.Mode&0o111 == 0 {
		return syscall.EACCES
	}
	if err == nil && !s.Disk.Permits(f, fs.FileMode(mode)) {
		return syscall.EACCES
	}
	return err
}

// redirection is an open file.
type redirection struct {
	io.Reader
	io.Writer
}

func (redirection) Close() error { return nil }

type appender struct {
	p    *Process
	name string
}

func (a appender) Write(data []byte) (int, error) {
	if err := a.p.Disk.Append(a.name, data, 0o600); err != nil {
		return 0, err
	}
	return len(data), nil
}

// AppendTo returns a writer that adds to a file.
func (p *Process) AppendTo(name string) io.Writer {
	return appender{p: p, name: p.Path(name)}
}

func (s *script) open(ctx context.Context, name string, flag int, mode fs.FileMode) (io.ReadWriteCloser, error) {
	p := s.caller(ctx)
	empty := bytes.NewReader(nil)
	switch {
	case name == "/dev/stdout":
		return redirection{empty, p.Stdout}, nil
	case name == "/dev/stderr":
		return redirection{empty, p.Stderr}, nil
	case flag&(os.O_WRONLY|os.O_RDWR) == 0:
		data, err := p.Read(name)
		return redirection{bytes.NewReader(data), io.Discard}, err
	case flag&os.O_APPEND != 0:
		return redirection{empty, p.AppendTo(name)}, s.Disk.Append(p.Path(name), nil, mode)
	}
	return redirection{empty, p.AppendTo(name)}, s.Disk.Write(p.Path(name), nil, mode)
}
