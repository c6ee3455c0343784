//go:build bench

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// rig is a k3yard and a sandbox, each in a process of its own.
type rig struct {
	k3yard     *scenario.Dashboard
	sandbox    *scenario.Process
	sandboxURL string
}

// startRig starts both. The caller must close the rig.
func (b *bench) startRig(ctx context.Context, speed float64) (*rig, error) {
	dir, err := os.MkdirTemp(b.scratch, "rig-")
	if err != nil {
		return nil, err
	}
	address, err := scenario.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	return b.startRigIn(ctx, dir, address, speed)
}

// startRigIn is startRig with a folder that may hold data already, and the sandbox's address and further flags.
func (b *bench) startRigIn(ctx context.Context, dir, address string, speed float64, flags ...string) (_ *rig, err error) {
	r := &rig{sandboxURL: "http://" + address}
	cmd := exec.CommandContext(ctx, b.binary, append([]string{"sandbox", "--listen", address, "--speed", fmt.Sprint(speed)}, flags...)...)
	cmd.Stderr = os.Stderr
	if r.sandbox, err = scenario.StartProcess(cmd); err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	err = scenario.Wait(ctx, pollEvery, func() error {
		_, err := r.machines(ctx)
		if err != nil && r.sandbox.Exited() {
			return scenario.Hopeless(fmt.Errorf("the sandbox exited: %w", err))
		}
		return err
	})
	if err == nil {
		r.k3yard, err = scenario.StartDashboard(ctx, scenario.Options{Binary: b.binary, DataDir: filepath.Join(dir, "data")})
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close() {
	if r.k3yard != nil {
		r.k3yard.Kill()
	}
	_ = r.sandbox.End(syscall.SIGKILL)
}

// addProject adds an account for a new, empty project, and returns the project's token.
func (r *rig) addProject(ctx context.Context, account string) (token string, err error) {
	token = sandboxtest.NewToken()
	return token, r.k3yard.AddAccount(ctx, scenario.Account{
		Name: account, Provider: "hetzner", Token: token,
		Endpoint: r.sandboxURL + sandbox.APIPath, Proxy: r.sandboxURL, Mirror: r.sandboxURL + sandbox.MirrorPath,
	})
}

func (r *rig) machines(ctx context.Context) ([]machine.Status, error) {
	overview, err := askSandbox[machine.Overview](ctx, r, "", "/_sandbox/machines/")
	return overview.Machines, err
}

// askSandbox reads one of the sandbox's own routes, which count as no API call.
func askSandbox[T any](ctx context.Context, r *rig, token, path string) (answer T, err error) {
	client := scenario.Client{URL: r.sandboxURL, Token: token, HTTP: http.DefaultClient}
	reply, err := client.Send(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return answer, err
	}
	if reply.Status != http.StatusOK {
		return answer, fmt.Errorf("the sandbox answers %d to %s: %s", reply.Status, path, reply.Body)
	}
	err = json.Unmarshal(reply.Body, &answer)
	return answer, err
}

// clusterSpec has one pool of workers. More than one server brings an API balancer.
func clusterSpec(name, account string, servers, workers int) string {
	return fmt.Sprintf("name: %s\naccount: %s\n"+
		"controlPlane: {count: %d, serverTypes: [cx23], locations: [fsn1]}\n"+
		"pools: [{name: web, count: %d, serverTypes: [cx33], locations: [fsn1]}]\n", name, account, servers, workers)
}
