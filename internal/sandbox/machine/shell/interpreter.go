package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

var errNoSubstitution = errors.New("process substitution is not simulated")

// script is one run of sh or bash.
type script struct {
	*Process
	// dash is true for Ubuntu's /bin/sh, which lacks Bash's extensions.
	dash      bool
	functions []string
}

func shell(ctx context.Context, p *Process) error {
	s := &script{Process: p, dash: p.Name() != "bash"}
	mode, options, operands := splitShellArgs(p.Args[1:])
	name, source := p.Name(), []byte(nil)
	var err error
	switch {
	case mode == 'c' && len(operands) == 0:
		return p.Fail(2, "%s: -c requires an argument", name)
	case mode == 'c':
		source, operands = []byte(operands[0]), operands[1:]
		if len(operands) > 0 {
			name, operands = operands[0], operands[1:]
		}
	case mode == 's' || len(operands) == 0:
		source, err = p.Read("-")
	default:
		name, operands = operands[0], operands[1:]
		source, err = p.Read(name)
	}
	if err != nil {
		return p.Fail(2, "%s: %v", p.Name(), err)
	}
	if s.dash && slices.Contains(options, "pipefail") {
		return p.Fail(2, "sh: Illegal option -o pipefail")
	}
	program, err := s.parse(name, string(source))
	if err != nil {
		return p.Fail(2, "%s: Syntax error: %v", p.Name(), err)
	}
	return s.run(ctx, program, slices.Concat(options, []string{"--"}, operands))
}

// splitShellArgs separates -c or -s from the options that `set` also takes.
func splitShellArgs(args []string) (mode rune, options, operands []string) {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if args[0] == "-" || args[0] == "--" {
			return mode, options, args[1:]
		}
		for _, letter := range args[0][1:] {
			switch {
			case letter == 'c' || letter == 's':
				mode = letter
			case letter == 'o' && len(args) > 1:
				options, args = append(options, "-o", args[1]), args[1:]
			default:
				options = append(options, "-"+string(letter))
			}
		}
	}
	return mode, options, args
}

func (s *script) parse(name, source string) (*syntax.File, error) {
	if s.dash {
		if _, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(source), name); err != nil {
			return nil, err
		}
	}
	// The interpreter knows export and local only as Bash parses them.
	program, err := syntax.NewParser().Parse(strings.NewReader(source), name)
	if err != nil {
		return nil, err
	}
	syntax.Walk(program, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			s.functions = append(s.functions, node.Name.Value)
		case *syntax.TestClause:
			if s.dash {
				err = errors.New("[[: not found")
			}
		case *syntax.ProcSubst:
			err = errNoSubstitution
		case *syntax.UnaryTest:
			if node.Op == syntax.TsUsrOwn || node.Op == syntax.TsGrpOwn {
				err = fmt.Errorf("%s is not simulated", node.Op)
			}
		}
		return true
	})
	return program, err
}

func (s *script) run(ctx context.Context, program *syntax.File, params []string) error {
	stdin, release, err := s.stdinFile(ctx)
	if err != nil {
		return err
	}
	defer release()
	pairs := []string{"HOME=/root", "PATH=" + defaultPath, "UID=" + s.UID(), "EUID=" + s.UID(), "GID=" + s.UID()}
	for name, value := range s.Env {
		pairs = append(pairs, name+"="+value)
	}
	runner, err := interp.New(
		func(r *interp.Runner) error { r.Dir = s.Dir; return nil }, // interp.Dir would look on the host
		interp.Env(expand.ListEnviron(pairs...)),
		interp.Params(params...),
		interp.StdIO(stdin, s.Stdout, s.Stderr),
		interp.CallHandler(s.guardBuiltins),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.execute }),
		interp.OpenHandler(s.open),
		interp.AccessHandler(s.access),
		interp.StatHandler(func(_ context.Context, name string, _ bool) (fs.FileInfo, error) { return s.Disk.Stat(name) }),
		interp.ReadDirHandler2(func(_ context.Context, name string) ([]fs.DirEntry, error) { return s.Disk.ReadDir(name) }),
		interp.ProcSubstHandler(func(context.Context, syntax.ProcOperator) (*interp.ProcSubstFile, error) {
			return nil, errNoSubstitution
		}),
	)
	if err != nil {
		return s.Fail(2, "%s: %v", s.Name(), err)
	}
	if s.Umask != 0o022 {
		inherit, err := s.parse("", fmt.Sprintf("umask %03o", s.Umask))
		if err != nil {
			return err
		}
		program.Stmts = append(inherit.Stmts, program.Stmts...)
	}
	return runner.Run(ctx, program)
}

// stdinFile gives the interpreter the anonymous pipe that it insists on. The
// pipe that it would make itself is never closed.
func (s *script) stdinFile(ctx context.Context) (stdin io.Reader, release func(), err error) {
	if _, isFile := s.Stdin.(*os.File); isFile || s.Stdin == nil {
		return s.Stdin, func() {}, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		_, _ = io.Copy(writer, s.Stdin)
		_ = writer.Close()
	}()
	closeBoth := func() { _, _ = reader.Close(), writer.Close() }
	stop := context.AfterFunc(ctx, closeBoth)
	return reader, func() { stop(); closeBoth() }, nil
}

// caller returns a process with the interpreter's present state.
func (s *script) caller(ctx context.Context, args ...string) *Process {
	hc := interp.HandlerCtx(ctx)
	p := &Process{
		System: s.System, Disk: s.Disk, Args: args, Env: map[string]string{}, Dir: hc.Dir, Umask: 0o022,
		Stdin: hc.Stdin, Stdout: hc.Stdout, Stderr: hc.Stderr,
	}
	for name := range hc.Env.Each {
		if v := hc.Env.Get(name); v.Exported && v.IsSet() {
			p.Env[name] = v.String()
		}
	}
	if mask, err := strconv.ParseUint(hc.Env.Get(umaskVariable).String(), 8, 32); err == nil {
		p.Umask = fs.FileMode(mask)
	}
	return p
}

func (s *script) execute(ctx context.Context, args []string) error {
	status := s.caller(ctx, args...).Run(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return Exit(status)
}
