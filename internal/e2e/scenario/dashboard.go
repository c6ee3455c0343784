package scenario

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Options says how to run `k3yard serve`.
type Options struct {
	Binary  string
	DataDir string
	Args    []string // further flags, such as --sandbox
	Env     []string // further variables, as NAME=value; these win
	Place   Place
}

// Dashboard is one installation of k3yard. It keeps its address, token and
// data folder across Kill and Start.
type Dashboard struct {
	*Client

	options Options
	listen  string
	gateway string
	output  transcript
	process *Process
}

// StartDashboard runs k3yard with a new bootstrap token and waits until it is
// healthy. The caller must Kill or Stop it.
func StartDashboard(ctx context.Context, options Options) (*Dashboard, error) {
	d := &Dashboard{options: options}
	var err error
	if d.listen, err = FreeAddress(ctx); err != nil {
		return nil, err
	}
	if d.gateway, err = FreeAddress(ctx); err != nil {
		return nil, err
	}
	d.Client = &Client{URL: "http://" + d.listen, Token: rand.Text() + rand.Text(), HTTP: options.Place.HTTPClient()}
	if err := d.Start(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// Start runs a dashboard that was killed or stopped again. ctx bounds only the
// wait for it to be healthy.
func (d *Dashboard) Start(ctx context.Context) error {
	args := append([]string{"serve", "--listen", d.listen, "--gateway-listen", d.gateway, "--data-dir", d.options.DataDir}, d.options.Args...)
	cmd := d.options.Place.Command(context.WithoutCancel(ctx), d.options.Binary, args...)
	cmd.Env = slices.Concat(cleanEnvironment(), []string{"K3YARD_BOOTSTRAP_TOKEN=" + d.Token}, d.options.Env)
	cmd.Stdout, cmd.Stderr = &d.output, &d.output
	process, err := StartProcess(cmd)
	if err != nil {
		return fmt.Errorf("start k3yard: %w", err)
	}
	d.process = process
	if err := Wait(ctx, pollInterval, func() error { return d.healthy(ctx) }); err != nil {
		d.Kill()
		return fmt.Errorf("wait for k3yard: %w\n%s", err, d.Output())
	}
	return nil
}

func (d *Dashboard) healthy(ctx context.Context) error {
	if d.process.Exited() {
		return Hopeless(errors.New("it exited"))
	}
	reply, err := d.Send(ctx, http.MethodGet, "/healthz", nil, nil)
	if err == nil && reply.Status != http.StatusOK {
		return fmt.Errorf("/healthz answers %d", reply.Status)
	}
	return err
}

// Kill is kill -9. It does nothing to a dashboard that has already ended.
func (d *Dashboard) Kill() { _ = d.process.End(syscall.SIGKILL) }

// Stop sends SIGTERM, and returns an error unless k3yard then exits with status 0.
func (d *Dashboard) Stop() error { return d.process.End(syscall.SIGTERM) }

// PID is the id of the process that runs now.
func (d *Dashboard) PID() int { return d.process.cmd.Process.Pid }

// Output is all that k3yard has printed, over every start.
func (d *Dashboard) Output() string { return d.output.String() }

// cleanEnvironment drops the developer's own settings, which would act as flags.
func cleanEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "K3YARD_")
	})
}
