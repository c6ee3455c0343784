package machine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

// ErrUnknownMachine means that no machine of a name has been powered on.
var ErrUnknownMachine = errors.New("no such machine")

// Status describes a machine.
type Status struct {
	ID      int64  `json:"id"`
	Name    string `json:"name"`
	Running bool   `json:"running"`
	// Connections counts the SSH logins since the fleet started.
	Connections int64 `json:"connections"`
}

// Machines lists the clouds' machines by id.
func (f *Fleet) Machines() []Status {
	list := []Status{}
	for _, i := range f.all() {
		if i.host == nil {
			list = append(list, Status{ID: i.id, Name: i.name, Running: i.running() != nil, Connections: i.counts.Logins.Load()})
		}
	}
	return list
}

func (f *Fleet) named(name string) (*instance, error) {
	for _, i := range f.all() {
		if i.name == name {
			return i, nil
		}
	}
	return nil, fmt.Errorf("%w: %s", ErrUnknownMachine, name)
}

func (f *Fleet) bootOf(name string) (*boot, error) {
	i, err := f.named(name)
	if err != nil {
		return nil, err
	}
	if b := i.running(); b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("%s is not running", name)
}

// ClustersFounded counts the clusters that were ever founded.
func (f *Fleet) ClustersFounded() int { return f.world.Founded() }

// Kubernetes returns the cluster that a machine is a node of, or nil.
func (f *Fleet) Kubernetes(name string) *kubeapi.Cluster {
	i, err := f.named(name)
	if err != nil {
		return nil
	}
	return f.world.Kubernetes(i.id)
}

// ReadFile returns a file from a machine's disk.
func (f *Fleet) ReadFile(name, path string) ([]byte, error) {
	i, err := f.named(name)
	if err != nil {
		return nil, err
	}
	return i.disk.Read(path)
}

// Result is how a command ended.
type Result struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Status int    `json:"status"`
}

// Run runs a Bash script on a machine as root, without SSH.
func (f *Fleet) Run(ctx context.Context, name, script string) (Result, error) {
	b, err := f.bootOf(name)
	if err != nil {
		return Result{}, err
	}
	var stdout, stderr capture
	p := b.system.Command("/bin/bash", "-c", "--", script)
	p.Stdout, p.Stderr = &stdout, &stderr
	status := make(chan int)
	b.spawn(func(powered context.Context) {
		running, cancel := context.WithCancel(powered)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		status <- p.Run(running)
	})
	result := Result{Status: <-status}
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	return result, ctx.Err()
}

// capture collects what the commands of a pipeline write at once.
type capture struct {
	mu   sync.Mutex
	text strings.Builder
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(data)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}
