package rescue

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/outputs"
	"github.com/k3yard/k3yard/internal/pki"
)

// exportTTL can be long: whoever has the archive has the authority that signs another.
const exportTTL = 365 * 24 * time.Hour

// ArchiveType is the media type of an export.
const ArchiveType = "application/gzip"

// ArchiveName is the name under which a cluster's export is saved.
func ArchiveName(clusterName string) string { return exportFolder(clusterName) + ".tar.gz" }

func exportFolder(clusterName string) string { return clusterName + "-export" }

// Export packs the access files with the cluster's authorities, tokens and spec. By is the name in the kubeconfig's certificate.
func (k *Kit) Export(by string, at time.Time) ([]byte, error) {
	a := access{user: "k3yard-export:" + by, expires: at.Add(exportTTL), port: DefaultTunnelPort}
	files, accessErr := k.accessFiles(a)
	spec, specErr := k.cluster.Spec.YAML()
	described, outputsErr := outputs.Describe(k.cluster, k.hosts).File(outputs.JSON)
	if err := errors.Join(accessErr, specErr, outputsErr); err != nil {
		return nil, err
	}
	files = append(files, File{"spec.yaml", spec}, File{"outputs.json", described.Content}, File{readmeFile, []byte(k.exportReadme(a, at))})
	return pack(exportFolder(k.cluster.Name()), append(files, k.authorityFiles()...), at)
}

// authorityFiles has none for workers alone, whose control plane has its own.
func (k *Kit) authorityFiles() []File {
	if k.cluster.Spec.External() {
		return nil
	}
	pair := func(name string, ca pki.Pair) []File {
		return []File{{"tls/" + name + ".crt", ca.Cert}, {"tls/" + name + ".key", ca.Key}}
	}
	files := []File{{"server-token", []byte(k.secrets.ServerToken() + "\n")}, {"agent-token", []byte(k.secrets.AgentToken() + "\n")}}
	files = append(files, pair("server-ca", k.secrets.ServerCA)...)
	files = append(files, pair("client-ca", k.secrets.ClientCA)...)
	return append(files, pair("request-header-ca", k.secrets.RequestHeaderCA)...)
}

func (k *Kit) exportReadme(a access, at time.Time) string {
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	c := k.cluster
	say("%s, %s, exported from k3yard on %s\n", c.Name(), c.Version.Titled(), at.UTC().Format(timeLayout))
	say("These files give full control of the cluster, and k3yard cannot revoke them. Keep them as you would a root password.")
	say("Run everything from inside this folder.\n\n%s", k.guide(a))
	say("Files:")
	say("  spec.yaml, outputs.json    What was asked for, and the addresses and ranges that it got")
	if !c.Spec.External() {
		say("  server-token               Joins a server, and is needed to restore any etcd snapshot")
		say("  agent-token                Joins a worker")
		say("  tls/                       The certificate authorities. A certificate of client-ca with O=%s is an admin's", mastersGroup)
		say("  Each node's settings are in %s there. Start from those to add a node by hand.", node.Of(c.Spec.Distribution()).ConfigDir)
	}
	list := func(title string, items []string) {
		if len(items) > 0 {
			say("\n%s:\n  - %s", title, strings.Join(items, "\n  - "))
		}
	}
	after := AftermathOf(c)
	list("Once the cluster is detached, these stop", after.Stops)
	list("These stay", after.Stays)
	list("Snapshots in S3, which an admin can fetch", storedSnapshots(c))
	return text.String()
}

func storedSnapshots(c *cluster.Cluster) []string {
	var stored []string
	for _, snapshot := range c.Snapshots {
		if snapshot.Stored() && !snapshot.Doomed {
			stored = append(stored, snapshot.Key+" in the storage "+snapshot.Storage)
		}
	}
	return stored
}

// pack uses tar, which keeps the modes that ssh insists on.
func pack(folder string, files []File, at time.Time) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	// Rounding up would give a time that has not come, which tar warns of.
	at = at.Truncate(time.Second)
	err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder + "/", Mode: folderMode, ModTime: at})
	for _, f := range files {
		headerErr := archive.WriteHeader(&tar.Header{Name: folder + "/" + f.Name, Mode: fileMode, Size: int64(len(f.Content)), ModTime: at})
		_, writeErr := archive.Write(f.Content)
		err = errors.Join(err, headerErr, writeErr)
	}
	err = errors.Join(err, archive.Close(), zipper.Close())
	return packed.Bytes(), err
}
