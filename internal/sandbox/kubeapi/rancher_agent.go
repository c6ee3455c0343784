package kubeapi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
	"github.com/k3yard/k3yard/internal/sandbox/rancher"
)

// podsSource stands for wherever a cluster's traffic comes from on the internet.
var podsSource = netip.MustParseAddrPort("203.0.113.1:40000")

// rancherAgentTender keeps the agent of an imported cluster connected, for as long as its pod runs and has its rights.
func (c *Cluster) rancherAgentTender() pass {
	var running string
	stop := func() {}
	return func(ctx context.Context, _ *pacer) error {
		var agent rancher.Agent
		var pod *corev1.Pod
		if err := c.locked(func() error {
			agent, pod = c.rancherAgent()
			return nil
		}); err != nil {
			return err
		}
		wanted := ""
		if pod != nil {
			wanted = digest(pod.UID, agent)
		}
		if wanted != running {
			stop()
			if running = wanted; pod != nil {
				stop = c.startRancherAgent(ctx, agent, pod)
			}
		}
		return nil
	}
}

func (c *Cluster) rancherAgent() (agent rancher.Agent, pod *corev1.Pod) {
	pod = c.runningPod(rancher.Namespace, rancher.AgentName)
	if pod == nil || c.store.objects[clusterRoleBindings][key{"", rancher.AgentBinding}] == nil ||
		c.store.objects[serviceAccounts][key{rancher.Namespace, pod.Spec.ServiceAccountName}] == nil {
		return agent, nil
	}
	for _, variable := range pod.Spec.Containers[0].Env {
		switch variable.Name {
		case "CATTLE_SERVER":
			agent.Server = variable.Value
		case "CATTLE_CA_CHECKSUM":
			agent.CAChecksum = variable.Value
		case "CATTLE_CREDENTIAL_NAME":
			agent.Token, _ = c.store.secretsIn(rancher.Namespace)(variable.Value, "token")
		}
	}
	return agent, pod
}

func (c *Cluster) startRancherAgent(ctx context.Context, agent rancher.Agent, pod *corev1.Pod) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	c.loops.Go(func() {
		for ctx.Err() == nil {
			ended := agent.Connect(ctx, c.dialFromPod)
			// Without quorum the agent can neither log nor tidy up.
			_ = c.locked(func() error {
				if deployment := c.store.objects[deployments][key{rancher.Namespace, rancher.AgentName}]; errors.Is(ended, rancher.ErrRemoved) && deployment != nil {
					return c.store.remove(deployments, deployment)
				}
				return edit(c.store, pods, pod, func(pod *corev1.Pod) { setLog(pod, ended.Error()) })
			})
			select {
			case <-ctx.Done():
			case <-time.After(c.scaled(firstBackoff)):
			}
		}
	})
	return stop
}

// dialFromPod reaches the sandbox's own port, and through its proxy the simulated clouds. It never leaves the sandbox.
func (c *Cluster) dialFromPod(ctx context.Context, network, address string) (net.Conn, error) {
	if base, err := url.Parse(c.config.BaseURL); err != nil || c.config.Web == nil {
		return nil, errors.New("the cluster has no way out")
	} else if address == base.Host {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	near, far := memnet.Pipe(podsSource, netip.AddrPort{})
	request := (&http.Request{Method: http.MethodConnect, URL: &url.URL{Host: address}, Host: address, RemoteAddr: podsSource.String(), Header: http.Header{}}).WithContext(ctx)
	go func() {
		defer far.Close()
		answer := &takenOver{ResponseRecorder: httptest.NewRecorder(), conn: far}
		if c.config.Web.ServeHTTP(answer, request); answer.Code != http.StatusOK {
			fmt.Fprintf(far, "HTTP/1.1 %d %s\r\n\r\n", answer.Code, http.StatusText(answer.Code))
		}
	}()
	reader := bufio.NewReader(near)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connect to %s: %w", address, err), near.Close())
	}
	return readAhead{near, reader}, nil
}

// takenOver lets a proxy in this process take a connection over.
type takenOver struct {
	*httptest.ResponseRecorder
	conn net.Conn
}

func (t *takenOver) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return t.conn, bufio.NewReadWriter(bufio.NewReader(t.conn), bufio.NewWriter(t.conn)), nil
}
