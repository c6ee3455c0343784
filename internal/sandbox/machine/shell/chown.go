package shell

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
)

// chown knows the users who have a home, each with a group of the same name.
func chown(_ context.Context, p *Process) error {
	flags, err := p.Parse("R|recursive", 2)
	if err != nil {
		return err
	}
	user, group, _ := strings.Cut(flags.Operands[0], ":")
	if checkOwner(user) != nil && (user == "" || !p.Disk.IsDir(Home(user))) || group != "" && group != user {
		return fmt.Errorf("invalid user or group: '%s'", flags.Operands[0])
	}
	if checkOwner(user) == nil {
		user = ""
	}
	return p.eachPath(flags.Operands[1:], func(name string) error { return p.handOver(name, user, flags.Has("R")) })
}

func (p *Process) handOver(name, user string, recursive bool) error {
	if err := p.Disk.Chown(name, user); err != nil || !recursive || !p.Disk.IsDir(name) {
		return err
	}
	entries, err := p.Disk.ReadDir(name)
	for _, entry := range entries {
		err = errors.Join(err, p.handOver(path.Join(name, entry.Name()), user, true))
	}
	return err
}
