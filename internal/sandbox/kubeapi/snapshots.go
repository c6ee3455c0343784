package kubeapi

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

var (
	k3sGroup      = schema.GroupVersion{Group: "k3s.cattle.io", Version: "v1"}
	snapshotFiles = &kind{k3sGroup.WithKind("ETCDSnapshotFile"), "etcdsnapshotfiles", nil, false, subdomain, &snapshotFile{}}
)

type snapshotFile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		SnapshotName string `json:"snapshotName"`
		NodeName     string `json:"nodeName"`
		Location     string `json:"location"`
	} `json:"spec"`
	Status struct {
		Size         resource.Quantity `json:"size"`
		CreationTime metav1.Time       `json:"creationTime"`
		ReadyToUse   bool              `json:"readyToUse"`
		Error        *snapshotError    `json:"error,omitempty"`
	} `json:"status"`
}

type snapshotError struct {
	Time    metav1.Time `json:"time"`
	Message string      `json:"message"`
}

func (f *snapshotFile) DeepCopyObject() runtime.Object {
	var copied snapshotFile
	utilruntime.Must(json.Unmarshal(encode(f), &copied))
	return &copied
}

// Snapshot is a file on a server's disk, or a failed attempt at one.
type Snapshot struct {
	Node, Path string
	Size       int64
	Created    time.Time
	// TokenHash is known only to the server that took the snapshot.
	TokenHash string
	Failure   string
}

var notInNames = regexp.MustCompile(`[^a-z0-9-]+`)

func (s Snapshot) object(p program) *snapshotFile {
	name, digest := path.Base(s.Path), sha256.Sum256([]byte(s.Node+s.Path))
	f := &snapshotFile{ObjectMeta: metav1.ObjectMeta{
		Name:   fmt.Sprintf("local-%s-%x", notInNames.ReplaceAllString(strings.ToLower(name), "-"), digest[:3]),
		Labels: map[string]string{p.etcdKey("snapshot-storage-node"): s.Node},
	}}
	if s.TokenHash != "" {
		metav1.SetMetaDataAnnotation(&f.ObjectMeta, p.etcdKey("snapshot-token-hash"), s.TokenHash)
	}
	f.Spec.SnapshotName, f.Spec.NodeName, f.Status.CreationTime = name, s.Node, metav1.NewTime(s.Created).Rfc3339Copy()
	if s.Failure != "" {
		f.Status.Error = &snapshotError{Time: f.Status.CreationTime, Message: s.Failure}
		return f
	}
	f.Spec.Location, f.Status.Size, f.Status.ReadyToUse = "file://"+s.Path, *resource.NewQuantity(s.Size, resource.DecimalSI), true
	return f
}

// AddSnapshot publishes an ETCDSnapshotFile.
func (c *Cluster) AddSnapshot(s Snapshot) error {
	return c.locked(func() error { return c.store.save(snapshotFiles, s.object(c.program)) })
}

// SyncSnapshots makes a node's ETCDSnapshotFiles match the files that it has,
// and drops those of Nodes that are gone.
func (c *Cluster) SyncSnapshots(node string, files []Snapshot) error {
	return c.locked(func() (err error) {
		present := map[string]bool{}
		for _, file := range files {
			f := file.object(c.program)
			present[f.Name] = true
			if c.store.objects[snapshotFiles][keyOf(f)] == nil {
				err = errors.Join(err, c.store.save(snapshotFiles, f))
			}
		}
		for _, f := range list[*snapshotFile](c.store, snapshotFiles) {
			stale := c.store.objects[nodes][key{name: f.Spec.NodeName}] == nil
			if f.Spec.NodeName == node {
				stale = f.Status.Error == nil && !present[f.Name]
			}
			if stale {
				err = errors.Join(err, c.store.remove(snapshotFiles, f))
			}
		}
		return err
	})
}

// Dump returns every object, as Config.Restore takes them. It needs no quorum.
func (c *Cluster) Dump() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.store.dump()
}

// restore fills an empty store. As in etcd, the revision goes back with the objects.
func (s *store) restore(dump []byte) error {
	if dump == nil {
		return nil
	}
	for line := range bytes.Lines(dump) {
		if err := s.replay(line); err != nil {
			return err
		}
	}
	if s.journal.path == "" {
		return nil
	}
	return s.compact()
}
