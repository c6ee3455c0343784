package shell

import (
	"context"
	"errors"
	"io"
	"strings"
)

// Sudo is the sudo program, for one user. It remembers no password.
type Sudo struct {
	// Listed is false for a user whom sudoers does not name.
	Listed     bool
	NoPassword bool
	Password   string
	// Refused is called for each wrong password.
	Refused func()
}

const passwordTries = 3

// Run runs a command as root, in a fresh environment.
func (s Sudo) Run(ctx context.Context, p *Process) error {
	flags, err := p.Parse("+ k|reset-timestamp n|non-interactive S|stdin p|prompt=", 1)
	if err != nil {
		return err
	}
	user := p.Disk.User()
	if user != "" && !s.NoPassword {
		if err := s.authenticate(p, flags); err != nil {
			return err
		}
	}
	if user != "" && !s.Listed {
		return p.Fail(1, "%s is not in the sudoers file.", user)
	}
	root := p.Command(flags.Operands...)
	root.Dir, root.Umask = p.Dir, p.Umask|root.Umask
	root.Stdin, root.Stdout, root.Stderr = p.Stdin, p.Stdout, p.Stderr
	if _, found := root.lookPath(root.Args[0]); !found {
		return p.Fail(1, "sudo: %s: command not found", root.Args[0])
	}
	return Exit(root.Run(ctx))
}

func (s Sudo) authenticate(p *Process, flags Flags) error {
	if flags.Has("n") {
		return p.Fail(1, "sudo: a password is required")
	}
	if !flags.Has("S") {
		return p.Fail(1, "sudo: a terminal is required to read the password; either use the -S option to read from standard input "+
			"or configure an askpass helper\nsudo: a password is required")
	}
	for wrong := 0; ; {
		_, _ = io.WriteString(p.Stderr, flags.Value("p", "[sudo] password for "+p.Disk.User()+": "))
		line, err := readLine(p.Stdin)
		switch {
		case err != nil && wrong == 0:
			return p.Fail(1, "sudo: no password was provided\nsudo: a password is required")
		case err != nil:
			return p.Fail(1, "sudo: no password was provided\nsudo: %d incorrect password attempt%s", wrong, strings.Repeat("s", wrong-1))
		case line == s.Password && line != "":
			return nil
		}
		s.Refused()
		if wrong++; wrong == passwordTries {
			return p.Fail(1, "sudo: %d incorrect password attempts", wrong)
		}
		p.Warnf("Sorry, try again.")
	}
}

// readLine goes byte by byte, so that the rest is left for the command.
func readLine(from io.Reader) (string, error) {
	if from == nil {
		return "", io.EOF
	}
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		_, err := io.ReadFull(from, next)
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return string(line), nil
		}
		if err != nil || next[0] == '\n' || next[0] == '\r' {
			return string(line), err
		}
	}
}

// RootOnly makes a program refuse everyone else with a message.
func RootOnly(message string, command Command) Command {
	return func(ctx context.Context, p *Process) error {
		if p.Disk.User() != "" {
			return p.Fail(1, "%s", message)
		}
		return command(ctx, p)
	}
}
