package scenario

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"time"
)

// Place is where programs run and connections start. The zero value is this
// machine; the lab supplies its own network namespace.
type Place struct {
	// Prefix goes before every command, and must exec it rather than fork.
	Prefix []string
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// Command prepares a program to run in the place.
func (p Place) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	words := slices.Concat(p.Prefix, []string{program}, args)
	return exec.CommandContext(ctx, words[0], words[1:]...)
}

// HTTPClient connects from the place. It keeps no connection open, so it
// survives a restart of the server and leaves no goroutine behind.
func (p Place) HTTPClient() *http.Client {
	return &http.Client{
		Timeout:   2 * time.Minute,
		Transport: &http.Transport{DialContext: p.Dial, DisableKeepAlives: true},
	}
}
