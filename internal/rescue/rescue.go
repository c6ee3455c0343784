package rescue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"time"
)

// The bounds of a kubeconfig's life. Its certificate cannot be revoked.
const (
	DefaultTTL = 8 * time.Hour
	minTTL     = time.Minute
	maxTTL     = 24 * time.Hour
)

// Options are the flags of k3yard rescue.
type Options struct {
	Source
	// Out is the folder to write. If it is empty, a new one is named after the cluster.
	Out string
	TTL time.Duration
	// TunnelPort may be zero with Tunnel, for any that is free.
	Tunnel     bool
	TunnelPort int
	// Program is the path of k3yard itself, which ssh runs to get through a proxy.
	Program string
}

func (o Options) check() error {
	switch {
	case o.TTL < minTTL || o.TTL > maxTTL:
		return errors.New("--ttl: give 1m to 24h")
	case o.TunnelPort < 0 || o.TunnelPort > math.MaxUint16 || o.TunnelPort == 0 && !o.Tunnel:
		return errors.New("--tunnel-port: give 1 to 65535, or with --tunnel 0 for any free port")
	}
	return nil
}

// Run writes a cluster's access files and says how to use them. With a tunnel, it returns when the context ends.
func Run(ctx context.Context, name string, o Options, stdout, stderr io.Writer) error {
	if err := o.check(); err != nil {
		return err
	}
	k, takenAt, err := o.read(ctx, name)
	if err != nil {
		return err
	}
	if len(k.machines) == 0 && !k.hasAPI() && len(k.cluster.Logins()) == 0 {
		return fmt.Errorf("%s has no machine to reach yet", name)
	}
	a := access{user: "k3yard-rescue", expires: time.Now().Add(o.TTL), port: o.TunnelPort, tunnelled: o.Tunnel, program: o.Program}
	var listener net.Listener
	if o.Tunnel {
		if listener, err = k.listen(ctx, o.TunnelPort); err != nil {
			return err
		}
		defer listener.Close()
		a.port = listener.Addr().(*net.TCPAddr).Port
	}
	dir, err := k.write(o.Out, a)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Wrote %s. It gives full control of %s, so delete it when you are done.\n", dir, name)
	if !takenAt.IsZero() {
		fmt.Fprintf(stdout, "The machines are those of the backup, from %s.\n", takenAt.UTC().Format(timeLayout))
	}
	fmt.Fprintf(stdout, "\nRun everything from inside it:\n  cd %s\n\n%s", shellWord(dir), k.guide(a))
	if o.Tunnel {
		return k.keepTunnel(ctx, listener, stdout, stderr)
	}
	if k.private() && len(k.servers()) > 0 {
		fmt.Fprintln(stdout, "  With --tunnel, k3yard rescue keeps the forward open itself, and needs no ssh.")
	}
	return nil
}

func (k *Kit) write(dir string, a access) (string, error) {
	files, err := k.accessFiles(a)
	if err != nil {
		return "", err
	}
	if dir == "" {
		dir, err = newFolder(k.cluster.Name() + "-rescue")
	} else {
		err = makeFolder(dir)
	}
	if err != nil {
		return "", err
	}
	return dir, writeFiles(dir, append(files, File{readmeFile, []byte("Run everything from inside this folder.\n\n" + k.guide(a))}))
}

func (k *Kit) listen(ctx context.Context, port int) (net.Listener, error) {
	switch name := k.cluster.Name(); {
	case k.cluster.Spec.External():
		return nil, fmt.Errorf("--tunnel: someone else runs the control plane of %s; leave it out to get SSH access to the workers", name)
	case len(k.servers()) == 0:
		return nil, fmt.Errorf("--tunnel: %s has no server that has come up and can be signed in to; leave it out to get what access there is", name)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", onLoopback(port))
	if err != nil {
		return nil, fmt.Errorf("%w: name another port with --tunnel-port", err)
	}
	return listener, nil
}

// keepTunnel stays open while no server answers, since someone may be mending one over SSH.
func (k *Kit) keepTunnel(ctx context.Context, listener net.Listener, stdout, stderr io.Writer) error {
	t, err := k.tunnel()
	if err != nil {
		return err
	}
	warnings := log.New(stderr, "Warning: ", 0)
	if probe, err := t.dial(ctx); err == nil {
		_ = probe.Close()
	} else if ctx.Err() == nil {
		warnings.Print(err)
	}
	fmt.Fprintf(stdout, "\nThe tunnel is open at %s. Ctrl-C ends it.\n", listener.Addr())
	return t.serve(ctx, listener, func(err error) { warnings.Print(err) })
}
