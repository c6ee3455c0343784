package compute

import (
	"context"
	"strings"
)

// IsWindows tells by an image's name.
func IsWindows(image string) bool { return strings.HasPrefix(image, "windows-") }

// Scripter is a Backend whose Windows machines have a cloud's agent.
type Scripter interface {
	// RunScript waits for the machine to be up. It fails if the machine is off, or loses its power before the script has ended.
	RunScript(ctx context.Context, id int64, script Script) (ScriptResult, error)
}

// Script is PowerShell with its named arguments.
type Script struct {
	Text       string
	Parameters map[string]string
}

// ScriptResult is how a script ended.
type ScriptResult struct {
	Stdout, Stderr string
	Status         int
}
