package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// inputMark parts the password from a command's own input. Should sudo not ask after
// all, the command skips to this line, and so never takes the password for its input.
const inputMark = "k3yard-input"

// elevation is how a connection's commands get root's rights.
type elevation struct {
	// sudo starts each command. It is empty for root.
	sudo     string
	password string
}

// elevate tries the password once, with no input behind it that sudo could take for a second try.
func (c *Conn) elevate(ctx context.Context, login Login) error {
	if login.User == Root {
		return nil
	}
	found := elevation{sudo: "sudo -k -n -- "}
	var stdout tail // where a shell such as nologin gives its reason
	err := c.runSession(ctx, found.sudo+"sh -c true", nil, &stdout)
	password := cmp.Or(login.Secret.SudoPassword, login.Secret.Password)
	if _, refused := errors.AsType[*ExitError](err); refused && password != "" {
		found = elevation{sudo: "sudo -k -S -p '' -- ", password: password}
		err = c.runSession(ctx, found.sudo+"sh -c true", strings.NewReader(password+"\n"), nil)
	}
	if exit, refused := errors.AsType[*ExitError](err); refused {
		exit.Output = string(stdout) + exit.Output
		return fmt.Errorf("%w %s: %s", ErrSudo, login.User, strings.TrimPrefix(exit.LastLine(), "sudo: "))
	}
	c.elevation = found
	return err
}

// wrap hands the script to sh, whatever the user's own shell is.
func (e elevation) wrap(script string, stdin io.Reader) (string, io.Reader) {
	if e.password != "" {
		script = `while read -r skipped && [ "$skipped" != ` + inputMark + " ]; do :; done\n" + script
		stdin = io.MultiReader(strings.NewReader(e.password+"\n"+inputMark+"\n"), stdin)
	}
	return e.sudo + "sh -c '" + strings.ReplaceAll(script, "'", `'\''`) + "'", stdin
}
