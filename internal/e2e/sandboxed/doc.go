// Package sandboxed tests the real k3yard binary against the sandbox, through
// its JSON API: what it builds, and how it meets each fault.
package sandboxed
