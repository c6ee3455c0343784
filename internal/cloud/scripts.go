package cloud

import (
	"context"
	"fmt"
	"time"
)

// Scripter is the part of a provider whose capabilities include Windows. It reaches a machine through the cloud's own agent, and needs no open port.
type Scripter interface {
	// RunScript returns once the script has ended, with the end of its output. If it failed, the error is a *ScriptError.
	// A run of the same name that is still under way, as after a crash, is awaited first.
	RunScript(ctx context.Context, machine Resource, script Script) (string, error)
	// Restart shuts the system down in good order, and returns once the machine runs again.
	Restart(ctx context.Context, machine Resource) error
}

// Script is PowerShell that runs as the system's own account.
type Script struct {
	Name, Text string
	// Parameters can be read by whoever may look at the machine in the cloud, like the text. Protected ones cannot.
	Parameters, Protected []Parameter
	Timeout               time.Duration
}

// Parameter is a named argument of a script.
type Parameter struct{ Name, Value string }

// ScriptError says that a script has run and failed.
type ScriptError struct {
	Name     string
	ExitCode int
	TimedOut bool
	// Output is the end of both its streams.
	Output string
}

func (e *ScriptError) Error() string {
	if e.TimedOut {
		return fmt.Sprintf("the script %s took too long", e.Name)
	}
	return fmt.Sprintf("the script %s ended with status %d", e.Name, e.ExitCode)
}

// WindowsSetup is what a Windows machine is ordered with, in place of user data and a key.
type WindowsSetup struct{ ComputerName, User, Password string }
