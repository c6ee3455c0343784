package cloud

import (
	"errors"
	"fmt"
	"time"
)

// Errors that callers act on. A provider wraps them with its own words. Any
// other error may pass, so the call is worth repeating.
var (
	// ErrSoldOut: this type cannot be had in this location now, or another cluster has taken this host.
	ErrSoldOut = errors.New("sold out")
	// ErrLimit: the project may not hold more of something.
	ErrLimit = errors.New("the project's limit is reached")
	// ErrFamilyLimit is an ErrLimit that holds only for this type's family, in all locations of the region.
	ErrFamilyLimit = fmt.Errorf("%w for this family of types", ErrLimit)
	// ErrGroupFull: the placement group has all the members it can hold.
	ErrGroupFull = errors.New("the placement group is full")
	// ErrCredentials: the credentials are wrong, revoked or read-only.
	ErrCredentials = errors.New("the token was refused")
	// ErrProtected: someone has protected the resource against deletion.
	ErrProtected = errors.New("it is protected against deletion")
	// ErrNameTaken: a resource that is not the cluster's has the name.
	ErrNameTaken = errors.New("the name is taken by a resource that is not this cluster's")
	// ErrUnreachable: a lent machine does not answer.
	ErrUnreachable = errors.New("it does not answer")
	// ErrRefused: the request is wrong, and repeating it cannot help.
	ErrRefused = errors.New("the request was refused")
)

// StuckError is a failure that only a person can mend, in the provider's own sentences.
type StuckError struct {
	Message, Advice string
	// Log is the evidence, line by line.
	Log string
}

func (e *StuckError) Error() string { return e.Message }

// ThrottledError says that the project's allowance of API calls is used up.
type ThrottledError struct {
	Until time.Time
}

func (e *ThrottledError) Error() string {
	return "the project's allowance of API calls is used up; resuming at " + e.Until.UTC().Format("15:04:05 MST")
}
