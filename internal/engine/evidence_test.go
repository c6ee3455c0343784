package engine

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

// journalOnly is a provider whose one machine answers only a request for its agent's log.
type journalOnly struct {
	cloud.Provider
	listener net.Listener
	log      string
}

func (j journalOnly) Access(_ string, target remote.Target) (remote.Target, error) {
	target.Address = j.listener.Addr().String()
	return target, nil
}

func (j journalOnly) serve(hostKey ssh.Signer) {
	socket, err := j.listener.Accept()
	if err != nil {
		return
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(hostKey)
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		session, asked, err := offered.Accept()
		if err != nil {
			return
		}
		exec := <-asked
		_ = exec.Reply(true, nil)
		_, _ = io.Copy(io.Discard, session)
		if strings.Contains(string(exec.Payload), "journalctl -u k3s-agent") {
			fmt.Fprintln(session, "k3yard-output\n"+j.log)
		}
		_, _ = session.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{}))
		_ = session.Close()
	}
}

func TestAJoinThatHangsHasADeadlineAndEndsWithTheAgentsLog(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	c, secrets, project := clustertest.Cluster(t, ""), newSecrets(t), &Project{}
	machine, hostKey := journalOnly{listener: listener, log: "Node password rejected"}, secrets.FirstHostKey("web")
	go machine.serve(hostKey.Signer())
	project.link.Store(&link{provider: machine})
	r := newRunner(nil, c, secrets, project)
	defer r.ssh.Close()

	for _, action := range []plan.Action{plan.Start, plan.AwaitNode} {
		step := stepOf(action)
		step.Node = cluster.Node{Name: "web", Role: cluster.RoleWorker, HostKeys: []string{hostKey.Public()}}
		assert.LessOrEqual(t, step.Deadline(), 15*time.Minute)
		block := r.explain(t.Context(), c, step, context.DeadlineExceeded)
		assert.Contains(t, block.Message, "did not succeed within")
		assert.Equal(t, "web", block.Node)
		assert.Equal(t, []string{machine.log}, block.Log)
	}
}
