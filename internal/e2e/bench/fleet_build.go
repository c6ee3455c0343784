//go:build bench

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	fleetServers, fleetWorkers = 3, 17
	clustersInProject          = 10
	builtAtOnce                = 10
	// buildSpeed only shortens the building. Nothing is measured at it.
	buildSpeed = 10
)

// fleet is a rig whose state is in a folder, so that it can be stopped and measured again.
type fleet struct {
	*rig
	dir      string
	clusters int
	notes    fleetNotes
}

// fleetNotes is what a later run needs to open the folder.
type fleetNotes struct {
	SandboxAddress, Token, Password string
	Built                           bool
}

func clusterName(i int) string { return fmt.Sprintf("c%03d", i) }

func projectName(cluster int) string { return fmt.Sprintf("p%02d", cluster/clustersInProject) }

// openFleet builds whatever the folder lacks, and leaves the fleet running at speed 1. The caller must stop it.
func (b *bench) openFleet(ctx context.Context, dir string, clusters int) (*fleet, error) {
	f := &fleet{dir: dir, clusters: clusters}
	saved, err := os.ReadFile(f.notesFile())
	if err == nil {
		err = json.Unmarshal(saved, &f.notes)
	} else if errors.Is(err, fs.ErrNotExist) {
		f.notes.SandboxAddress, err = scenario.FreeAddress(ctx)
	}
	if err == nil && !f.notes.Built {
		err = f.build(ctx, b)
	}
	if err != nil {
		return nil, err
	}
	return f, f.start(ctx, b, 1)
}

func (f *fleet) notesFile() string { return filepath.Join(f.dir, "fleet.json") }

func (f *fleet) saveNotes() error {
	encoded, err := json.Marshal(f.notes)
	if err != nil {
		return err
	}
	return os.WriteFile(f.notesFile(), encoded, 0o600)
}

func (f *fleet) start(ctx context.Context, b *bench, speed float64) (err error) {
	if f.rig, err = b.startRigIn(ctx, f.dir, f.notes.SandboxAddress, speed, "--state-dir", filepath.Join(f.dir, "sandbox")); err != nil {
		return err
	}
	if f.notes.Token != "" {
		f.k3yard.Token = f.notes.Token
	}
	return nil
}

// stop lets the sandbox save its machines.
func (f *fleet) stop() {
	f.k3yard.Kill()
	_ = f.sandbox.End(syscall.SIGTERM)
}

func (f *fleet) build(ctx context.Context, b *bench) error {
	if err := f.start(context.WithoutCancel(ctx), b, buildSpeed); err != nil {
		return err
	}
	defer f.stop()
	if f.notes.Token == "" {
		f.notes.Token, f.notes.Password = f.k3yard.Token, rand.Text()
		if err := errors.Join(claim(ctx, f.k3yard, f.notes.Password), f.saveNotes()); err != nil {
			return err
		}
	}
	if err := f.buildClusters(ctx, f.clusters, fleetWorkers); err != nil {
		return err
	}
	f.notes.Built = true
	return f.saveNotes()
}

// buildClusters leaves alone the projects and clusters that are there, and waits until all are Ready.
func (r *rig) buildClusters(ctx context.Context, count, workers int) error {
	for i := 0; i < count; i += clustersInProject {
		err := r.k3yard.Call(ctx, http.MethodGet, "/accounts/"+projectName(i), nil, http.StatusOK, nil)
		if scenario.StatusOf(err) == http.StatusNotFound {
			_, err = r.addProject(ctx, projectName(i))
		}
		if err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(builtAtOnce)
	// Those under way at once are in different projects, whose listings wake fewer neighbours.
	for place := range clustersInProject {
		for i := place; i < count; i += clustersInProject {
			group.Go(func() error {
				name := clusterName(i)
				_, err := r.k3yard.Cluster(ctx, name)
				if scenario.StatusOf(err) == http.StatusNotFound {
					_, err = r.k3yard.PutCluster(ctx, name, clusterSpec(name, projectName(i), fleetServers, workers))
				}
				if err != nil {
					return err
				}
				if err := r.awaitNodes(ctx, name, fleetServers+workers); err != nil {
					return err
				}
				progress("%s of %d clusters is Ready", name, count)
				return nil
			})
		}
	}
	return group.Wait()
}

func (r *rig) awaitNodes(ctx context.Context, name string, nodes int) error {
	return scenario.Wait(ctx, time.Second, func() error {
		c, err := r.k3yard.Cluster(ctx, name)
		if err != nil || c.Status.Phase == "Ready" && len(c.Status.Nodes) == nodes {
			return err
		}
		// A block in a kept folder may be from before this start, so it does not end the wait.
		if c.Status.Phase == "Blocked" {
			progress("%s is Blocked: %s", name, c.Status.Message)
		}
		return fmt.Errorf("%s is %s", name, c.Status)
	})
}

// awaitConnected waits until k3yard reaches each cluster's API. The stored phase alone may be from before the start.
func (f *fleet) awaitConnected(ctx context.Context) error {
	for i := range f.clusters {
		name := clusterName(i)
		gateway, err := openKube(ctx, name, f.k3yard.PersonalKubeconfig)
		if err != nil {
			return err
		}
		err = scenario.Wait(ctx, time.Second, func() error { return gateway.read(ctx) })
		gateway.HTTP.CloseIdleConnections()
		if err != nil {
			return err
		}
	}
	for i := range f.clusters {
		if err := f.awaitNodes(ctx, clusterName(i), fleetServers+fleetWorkers); err != nil {
			return err
		}
	}
	return nil
}
