// Package scenario drives the real k3yard binary through its JSON API, as a
// user's script would. It holds a harness for the process, a small API client,
// and the scenarios that the sandbox, lab and live tests share.
package scenario
