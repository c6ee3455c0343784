//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const (
	snapshotDir       = serverDir + "/db/snapshots"
	snapshotFilesPath = "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
)

// snapshotFile is an ETCDSnapshotFile.
type snapshotFile struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   metadata       `json:"metadata"`
	Spec       snapshotSpec   `json:"spec"`
	Status     snapshotStatus `json:"status"`
}

type snapshotSpec struct {
	SnapshotName string `json:"snapshotName"`
	NodeName     string `json:"nodeName"`
	Location     string `json:"location"`
}

type snapshotStatus struct {
	Size         string `json:"size"` // a quantity
	CreationTime string `json:"creationTime"`
	ReadyToUse   bool   `json:"readyToUse"`
}

// snapshotRequest is what `k3s etcd-snapshot` asks of the running server.
type snapshotRequest struct {
	Save   string // the prefix
	Delete []string
}

// runSnapshotCommand is `k3s etcd-snapshot`.
func runSnapshotCommand(ctx context.Context, args []string) error {
	request, err := parseSnapshotCommand(args)
	if err != nil {
		return err
	}
	config, err := k3sconfig.Load(os.DirFS("/"), k3sconfig.Launch{Role: k3sconfig.Server, Getenv: os.Getenv})
	if err != nil {
		return err
	}
	token, err := serverToken(config)
	if err != nil {
		return err
	}
	supervisor, err := dialSupervisor(ctx, supervisorURL, serverUser, token)
	if err != nil {
		return err
	}
	var outcomes []string
	err = supervisor.post(ctx, "/db/snapshot", request, &outcomes)
	for _, outcome := range outcomes {
		say("info", outcome)
	}
	return err
}

func parseSnapshotCommand(args []string) (request snapshotRequest, err error) {
	switch {
	case len(args) > 0 && args[0] == "save":
		flags := flag.NewFlagSet("save", flag.ContinueOnError)
		flags.StringVar(&request.Save, "name", "on-demand", "")
		if err = flags.Parse(args[1:]); err == nil && flags.NArg() > 0 {
			err = errors.New("this command does not take any arguments")
		}
	case len(args) > 1 && args[0] == "delete" && !strings.HasPrefix(args[1], "-"):
		request.Delete = args[1:]
	default:
		err = errors.New("this stand-in for k3s has only etcd-snapshot save [--name PREFIX] and delete FILE")
	}
	return request, err
}

func (s *server) serveSnapshots(r *http.Request) (outcomes []string, err error) {
	var request snapshotRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	if !s.saving.TryLock() {
		return nil, errors.New("snapshot save already in progress")
	}
	defer s.saving.Unlock()
	if request.Delete == nil {
		name := fmt.Sprintf("%s-%s-%d", cmp.Or(request.Save, "on-demand"), s.name, time.Now().Unix())
		return []string{"Snapshot " + name + " saved."}, s.saveSnapshot(r.Context(), filepath.Join(snapshotDir, name))
	}
	for _, name := range request.Delete {
		err := os.Remove(filepath.Join(snapshotDir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			outcomes = append(outcomes, "Snapshot "+name+" not found.")
		case err != nil:
			return nil, err
		default:
			outcomes = append(outcomes, "Snapshot "+name+" deleted.")
		}
	}
	return outcomes, nil
}

func (s *server) saveSnapshot(ctx context.Context, path string) error {
	if err := os.MkdirAll(snapshotDir, 0o700); err != nil {
		return err
	}
	return runToEnd(ctx, "etcdctl", "--endpoints="+localEtcdURL, "--dial-timeout=20s", "--cacert="+tlsFile("etcd/server-ca.crt"),
		"--cert="+tlsFile("etcd/client.crt"), "--key="+tlsFile("etcd/client.key"), "snapshot", "save", path)
}

// listSnapshots keeps an object for each file here, and drops those of servers that are gone.
func (s *server) listSnapshots(ctx context.Context) error {
	var listed list[snapshotFile]
	var servers list[kubeNode]
	files, err := s.localSnapshots()
	err = errors.Join(err, s.kube.get(ctx, snapshotFilesPath, &listed), s.kube.get(ctx, nodesPath+"?labelSelector="+etcdRoleLabel, &servers))
	if err != nil {
		return err
	}
	for _, object := range listed.Items {
		_, kept := files[object.Metadata.Name]
		delete(files, object.Metadata.Name)
		if object.Spec.NodeName != s.name {
			kept = slices.ContainsFunc(servers.Items, func(n kubeNode) bool { return n.Metadata.Name == object.Spec.NodeName })
		}
		if !kept {
			err = errors.Join(err, s.kube.remove(ctx, snapshotFilesPath+"/"+object.Metadata.Name))
		}
	}
	for _, file := range files {
		err = errors.Join(err, s.kube.post(ctx, snapshotFilesPath, file, nil))
	}
	return err
}

// localSnapshots returns the objects for this server's files, by their names.
func (s *server) localSnapshots() (map[string]snapshotFile, error) {
	paths, err := filepath.Glob(filepath.Join(snapshotDir, "*"))
	files := map[string]snapshotFile{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || strings.HasSuffix(path, ".part") {
			continue
		}
		sum := sha256.Sum256([]byte(s.name + path))
		name := fmt.Sprintf("local-%s-%x", strings.ToLower(info.Name()), sum[:3])
		files[name] = snapshotFile{
			APIVersion: "k3s.cattle.io/v1", Kind: "ETCDSnapshotFile",
			Metadata: metadata{Name: name, Annotations: map[string]string{
				"etcd.k3s.cattle.io/snapshot-token-hash": shortHash(s.bootstrap.Passwords.Server),
			}},
			Spec:   snapshotSpec{SnapshotName: info.Name(), NodeName: s.name, Location: "file://" + path},
			Status: snapshotStatus{Size: fmt.Sprint(info.Size()), CreationTime: info.ModTime().UTC().Format(time.RFC3339), ReadyToUse: true},
		}
	}
	return files, err
}
