package k3s

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/systemd"
)

const (
	nodePasswordFile = "/etc/rancher/node/password"
	healthPort       = 10248
)

var errNoQuorum = errors.New("waiting for the API server: etcdserver: no leader")

// kubelet is one that has registered.
type kubelet struct {
	*daemon
	node kubeapi.Kubelet
	// cluster is the last that it reached, and heard whether it still does.
	cluster *cluster
	heard   bool
}

// register tries until the node is registered with the cluster that find returns.
func (d *daemon) register(ctx context.Context, find func() (*cluster, error)) (*kubelet, error) {
	password, err := d.process.Disk.Read(nodePasswordFile)
	if err != nil {
		password = []byte(rand.Text())
		if err := d.process.Disk.Put(map[string]disk.File{nodePasswordFile: {Mode: 0o600, Data: password}}); err != nil {
			return nil, err
		}
	}
	if err := d.process.Disk.MkdirAll("/var/lib/kubelet/pods", 0o750); err != nil {
		return nil, err
	}
	k := &kubelet{daemon: d, heard: true, node: kubeapi.Kubelet{
		Name: d.name, Version: d.version, Arch: d.host.Arch, BootID: d.host.BootID, InternalIP: d.ip, Hardware: d.host.Hardware,
		MoreIPs: d.ips[1:], Folders: folders{d.process.Disk}, Host: d.host.System,
		Server: d.config.Role == k3sconfig.Server, ExternalCloud: d.config.ExternalCloud(),
		Labels: d.config.Labels, Taints: d.config.Taints, Password: strings.TrimSpace(string(password)),
	}}
	return k, d.retry(ctx, func() (err error) {
		if d.trouble().NeverRegisters {
			return errors.New("waiting for containerd startup: connection refused")
		}
		if k.cluster, err = find(); err != nil {
			return err
		}
		if err := errors.Join(d.checkNetwork(k.cluster), d.checkImages(k.cluster)); err != nil {
			return err
		}
		return d.world.change(k.announce)
	})
}

func (k *kubelet) announce() error {
	c := k.cluster
	if !c.hasQuorum() {
		return errNoQuorum
	}
	if !k.node.Server {
		if err := k.checkKubeletVersion(c); err != nil {
			return err
		}
	} else if c.Etcd {
		k.node.Member = k.member
	}
	if err := k.renewCertificates(c.cas, kubeletCertificates(k.name)); err != nil {
		return err
	}
	switch err := c.api.RegisterNode(k.node); {
	case errors.Is(err, kubeapi.ErrPasswordRejected):
		//nolint:staticcheck // k3s's own wording
		return fmt.Errorf("Node password rejected, duplicate hostname or contents of '%s' may not match server node-passwd entry", nodePasswordFile)
	case err != nil:
		return fmt.Errorf("unable to register node with API server: %w", err)
	}
	k.world.state.Homes[k.machine()] = c.ID
	return nil
}

// run reports to the cluster that find returns, until ctx ends.
func (k *kubelet) run(ctx context.Context, find func() (*cluster, error)) error {
	defer k.fallSilent()
	closePort, err := k.serveHealth()
	if err != nil {
		return err
	}
	defer closePort()
	k.log("info", "%s is up and running", k.product)
	systemd.Notify(ctx, nil)
	for k.process.Speed.Sleep(ctx, heartbeat) == nil {
		c, err := find()
		if err == nil {
			err = k.postStatus(c)
		}
		if err != nil && k.heard {
			k.log("error", "Error updating node status: %v", err)
			k.fallSilent()
		}
	}
	return context.Cause(ctx)
}

func (k *kubelet) postStatus(c *cluster) error {
	if cert, err := readCertificate(k.process.Disk, k.at(kubeletClientCertificate)); err == nil && time.Now().After(cert.NotAfter) {
		return errors.New("x509: certificate has expired or is not yet valid")
	}
	if k.heard && c == k.cluster {
		return nil
	}
	k.fallSilent()
	return k.world.change(func() error {
		if err := c.api.ResumeNode(k.node); err != nil {
			return err
		}
		k.cluster, k.heard, k.world.state.Homes[k.machine()] = c, true, c.ID
		return nil
	})
}

func (k *kubelet) fallSilent() {
	if k.heard {
		k.cluster.api.MissNode(k.name)
		k.heard = false
	}
}

// serveHealth answers for the kubelet alone, whether or not it reaches a server.
func (k *kubelet) serveHealth() (closePort func(), err error) {
	listener, err := k.host.Network.Ports.Listen(healthPort)
	if err != nil {
		return nil, fmt.Errorf("listen tcp :%d: bind: %w", healthPort, err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	return func() {
		_, _ = server.Close(), listener.Close()
		serving.Wait()
	}, nil
}
