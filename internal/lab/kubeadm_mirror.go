//go:build linux

package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// The versions of Debian's builds, which the mirror has in place of upstream's.
const (
	containerdVersion = "1.6.20"
	runcVersion       = "1.1.5"
	cniVersion        = "1.1.1"
)

// kubeadmMirror serves what a worker needs for kubeadm, under upstream's file names and with its kinds of checksum file.
type kubeadmMirror struct {
	// spoilt has the kubelet arrive with a byte too many.
	spoilt atomic.Bool
}

type mirroredFile struct {
	path, sums string
	// sumsFormat takes the checksum and the file's name.
	sumsFormat string
	content    func() ([]byte, error)
}

func (m *kubeadmMirror) route(mux *http.ServeMux, c cache) {
	const bare, named = "%[1]x\n", "%x  %s\n"
	version := c.stable()
	file := func(at ...string) func() ([]byte, error) {
		return func() ([]byte, error) { return os.ReadFile(filepath.Join(at...)) }
	}
	packed := func(folder string, programs ...string) func() ([]byte, error) {
		return func() ([]byte, error) { return pack(c.rootfs, folder, programs) }
	}
	programs, runc := "kubernetes/releases/"+version+"/bin/linux/amd64/", "runc/releases/v"+runcVersion+"/runc"
	containerd := fmt.Sprintf("containerd/releases/v%[1]s/containerd-%[1]s-linux-amd64.tar.gz", containerdVersion)
	crictl := fmt.Sprintf("cri-tools/releases/%[1]s/crictl-%[1]s-linux-amd64.tar.gz", version[:strings.LastIndex(version, ".")]+".0")
	plugins := fmt.Sprintf("cni-plugins/releases/v%[1]s/cni-plugins-linux-amd64-v%[1]s.tgz", cniVersion)
	for _, f := range []mirroredFile{
		{programs + "kubeadm", programs + "kubeadm.sha256", "%[1]x", file(c.kubernetes, version, "kubeadm")},
		{programs + "kubelet", programs + "kubelet.sha256", "%[1]x", file(c.kubernetes, version, "kubelet")},
		{containerd, containerd + ".sha256sum", named, packed("bin/", "usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/ctr")},
		{runc + ".amd64", runc + ".sha256sum", "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + strings.Repeat("0", 64) + "  runc.arm64\n" + named, file(c.rootfs, "usr/sbin/runc")},
		// Neither Debian nor conda-forge has crictl, and kubeadm does not call it. The archive is empty.
		{crictl, crictl + ".sha256", bare, packed("")},
		{plugins, plugins + ".sha256", named, packed("./", "usr/lib/cni/bridge", "usr/lib/cni/host-local", "usr/lib/cni/loopback")},
	} {
		content := sync.OnceValues(f.content)
		serve := func(at string, answer func(http.ResponseWriter, []byte)) {
			mux.HandleFunc("GET /mirror/"+at, func(w http.ResponseWriter, _ *http.Request) {
				if data, err := content(); err != nil {
					http.Error(w, err.Error(), http.StatusInternalServerError)
				} else {
					answer(w, data)
				}
			})
		}
		serve(f.sums, func(w http.ResponseWriter, data []byte) {
			fmt.Fprintf(w, f.sumsFormat, sha256.Sum256(data), path.Base(f.path))
		})
		serve(f.path, func(w http.ResponseWriter, data []byte) {
			if _, err := w.Write(data); err == nil && m.spoilt.Load() && path.Base(f.path) == "kubelet" {
				fmt.Fprintln(w)
			}
		})
	}
}

// pack puts programs into one folder of an archive. It does not compress them, which would only cost time.
func pack(root, folder string, programs []string) ([]byte, error) {
	var archive bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	if err != nil {
		return nil, err
	}
	writer := tar.NewWriter(zipper)
	for _, program := range programs {
		data, readErr := os.ReadFile(filepath.Join(root, program))
		headerErr := writer.WriteHeader(&tar.Header{Name: folder + path.Base(program), Mode: 0o755, Size: int64(len(data))})
		_, writeErr := writer.Write(data)
		err = errors.Join(err, readErr, headerErr, writeErr)
	}
	err = errors.Join(err, writer.Close(), zipper.Close())
	return archive.Bytes(), err
}
