package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
)

// TeamToken makes an API token with a role in a team, and returns its id and a client that uses it.
func (c *Client) TeamToken(ctx context.Context, team, name, role string) (id string, as *Client, err error) {
	request := struct {
		Name string `json:"name"`
		Role string `json:"role"`
	}{name, role}
	var made struct{ ID, Token string }
	err = c.Call(ctx, http.MethodPost, "/teams/"+team+"/tokens", request, http.StatusCreated, &made)
	return made.ID, &Client{URL: c.URL, Token: made.Token, HTTP: c.HTTP}, err
}

// PersonalKubeconfig downloads a kubeconfig for the gateway.
func (c *Client) PersonalKubeconfig(ctx context.Context, name string) (Kubeconfig, error) {
	var kubeconfig Kubeconfig
	err := c.Call(ctx, http.MethodPost, "/clusters/"+name+"/kubeconfigs", json.RawMessage(`{}`), http.StatusCreated, &kubeconfig)
	return kubeconfig, err
}

// RevokeKubeconfig ends a personal kubeconfig.
func (c *Client) RevokeKubeconfig(ctx context.Context, name, id string) error {
	return c.Call(ctx, http.MethodDelete, "/clusters/"+name+"/kubeconfigs/"+id, nil, http.StatusNoContent, nil)
}

// Stream is a kubectl that keeps running, such as a watch.
type Stream struct {
	process *Process
	output  transcript
}

// Start runs kubectl in the background. The caller must Kill it.
func (k Kubectl) Start(ctx context.Context, args ...string) (s *Stream, err error) {
	s = &Stream{}
	cmd := k.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	s.process, err = StartProcess(cmd)
	return s, err
}

// Output is all that it has printed so far.
func (s *Stream) Output() string { return s.output.String() }

// Ended reports whether kubectl has exited.
func (s *Stream) Ended() bool { return s.process.Exited() }

// Kill ends kubectl, if it still runs.
func (s *Stream) Kill() { _ = s.process.End(syscall.SIGKILL) }

// Await waits until it has printed a text.
func (s *Stream) Await(ctx context.Context, text string) error {
	return Wait(ctx, pollInterval, func() error {
		ended, output := s.Ended(), s.Output()
		if strings.Contains(output, text) {
			return nil
		}
		err := fmt.Errorf("kubectl has not printed %q, only: %s", text, output)
		if ended {
			return Hopeless(err)
		}
		return err
	})
}

// AwaitEnd waits until kubectl exits by itself.
func (s *Stream) AwaitEnd(ctx context.Context) error {
	return Wait(ctx, pollInterval, func() error {
		if s.Ended() && ctx.Err() == nil {
			return nil
		}
		return fmt.Errorf("kubectl still runs, and has printed: %s", s.Output())
	})
}
