package console

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/k3yard/k3yard/internal/client"
)

// Exit is a command's exit status. Scripts depend on the numbers.
type Exit int

// The exit statuses.
const (
	Failed        Exit = 1
	Unconfirmed   Exit = 2
	NotFound      Exit = 3
	Conflict      Exit = 4
	NotAllowed    Exit = 5
	Unreachable   Exit = 6
	Stuck         Exit = 7
	TimedOut      Exit = 8
	NeedsApproval Exit = 9
	Interrupted   Exit = 130
)

type failure struct {
	exit    Exit
	message string
}

func (f *failure) Error() string { return f.message }

func failf(exit Exit, format string, args ...any) error {
	return &failure{exit: exit, message: fmt.Sprintf(format, args...)}
}

// ErrInterrupted is how a command ends on a signal.
var ErrInterrupted = failf(Interrupted, "Interrupted. Work that k3yard has accepted goes on.")

// ExitOf is the status with which an error ends the program.
func ExitOf(err error) Exit {
	own, ok := errors.AsType[*failure](err)
	switch {
	case ok:
		return own.exit
	case client.Away(err):
		return Unreachable
	case client.Refused(err, http.StatusNotFound):
		return NotFound
	case client.Refused(err, http.StatusConflict), client.Refused(err, http.StatusPreconditionFailed):
		return Conflict
	case client.Refused(err, http.StatusUnauthorized), client.Refused(err, http.StatusForbidden):
		return NotAllowed
	}
	return Failed
}
