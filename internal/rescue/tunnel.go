package rescue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/k3yard/k3yard/internal/remote"
)

// forwardTimeout ends the wait for a server that has fallen silent well before kubectl gives up.
const forwardTimeout = 5 * time.Second

// tunnel forwards connections to the API, through whichever server answers.
type tunnel struct {
	pool    *remote.Pool
	servers []remote.Target
	// first is the server that answered last.
	first atomic.Int64
}

func (k *Kit) tunnel() (*tunnel, error) {
	route, err := k.account.Route()
	if err != nil {
		return nil, err
	}
	t := &tunnel{pool: remote.NewPool(route)}
	for _, m := range k.servers() {
		target := remote.Target{Name: m.alias, Login: m.Login}
		if m.via != nil {
			target.Bastion = &m.via.Login
		}
		t.servers = append(t.servers, target)
	}
	return t, nil
}

func (t *tunnel) dial(ctx context.Context) (net.Conn, error) {
	var failures error
	first := int(t.first.Load())
	for turn := range t.servers {
		i := (first + turn) % len(t.servers)
		conn, err := t.dialThrough(ctx, t.servers[i])
		if err == nil {
			t.first.Store(int64(i))
			return conn, nil
		}
		failures = errors.Join(failures, fmt.Errorf("  %s: %w", t.servers[i].Name, err))
	}
	return nil, fmt.Errorf("no server leads to the API:\n%w", failures)
}

func (t *tunnel) dialThrough(ctx context.Context, server remote.Target) (net.Conn, error) {
	ssh, err := t.pool.Connect(ctx, server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, forwardTimeout)
	defer cancel()
	conn, err := ssh.Dial(ctx, onServer)
	if errors.Is(err, context.DeadlineExceeded) {
		ssh.Close()
	}
	return conn, err
}

// serve forwards until the context ends. It reports each connection that finds no server.
func (t *tunnel) serve(ctx context.Context, listener net.Listener, report func(error)) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() {
		_ = listener.Close()
		t.pool.Close()
	})
	for {
		client, err := listener.Accept()
		if err != nil {
			return unlessEnded(ctx, err)
		}
		conns.Go(func() {
			defer client.Close()
			defer context.AfterFunc(serving, func() { _ = client.Close() })()
			api, err := t.dial(serving)
			if err == nil {
				splice(api, client, client)
			} else if serving.Err() == nil {
				report(err)
			}
		})
	}
}

func unlessEnded(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// splice copies both ways until either side ends, and closes the connection.
func splice(conn net.Conn, in io.Reader, out io.Writer) {
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, in)
		_ = conn.Close()
	}()
	_, _ = io.Copy(out, conn)
}
