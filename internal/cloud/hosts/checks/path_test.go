package checks

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

var (
	server1 = End{Host: "s1", Role: cluster.RoleControlPlane, Address: ip("10.0.0.1")}
	server2 = End{Host: "s2", Role: cluster.RoleControlPlane, Address: ip("10.0.0.2")}
	worker1 = End{Host: "w1", Role: cluster.RoleWorker, Address: ip("10.0.0.3")}
	worker2 = End{Host: "w2", Role: cluster.RoleWorker, Address: ip("10.0.0.4")}
)

func TestTheRolesDecideWhichPortsAreTried(t *testing.T) {
	tried := func(a, b End) (targets []string) {
		for _, probe := range Probes(a, b) {
			targets = append(targets, fmt.Sprintf("%s:%d", probe.To.Host, probe.Port))
		}
		return targets
	}
	assert.Equal(t, []string{"s2:2379", "s2:2380", "s2:6443", "s2:10250", "s1:2379", "s1:2380", "s1:6443", "s1:10250"}, tried(server1, server2))
	assert.Equal(t, []string{"s1:6443", "s1:10250", "w1:10250"}, tried(worker1, server1))
	assert.Equal(t, []string{"w2:10250", "w1:10250"}, tried(worker1, worker2))
}

func TestAnSSHServersAnswerTellsAnOpenPathFromABlockedOne(t *testing.T) {
	connectFailed := func(message string) error {
		return &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: message}
	}
	for _, c := range []struct {
		err     error
		verdict inventory.Verdict
		says    string
	}{
		{nil, inventory.Passed, "are open"},
		{connectFailed("Connection refused"), inventory.Passed, "are open"},
		{connectFailed("No route to host"), failed, "w1 cannot reach s1 at 10.0.0.1 on TCP 6443 (No route to host)."},
		{connectFailed("open failed"), failed, "(open failed)"},
		{context.DeadlineExceeded, failed, "(no answer)"},
		{&ssh.OpenChannelError{Reason: ssh.Prohibited, Message: "open failed"}, warned, "The path from w1 could not be tried"},
		{io.EOF, warned, "could not be tried"},
	} {
		probes := Probes(worker1, server1)
		probes[0].Err = c.err
		path := Path(server1, probes)
		faults(t, path, Forwarding(c.err))
		assert.Equal(t, c.verdict, path.Verdict, c.err)
		assert.Contains(t, path.Detail, c.says)
		assert.Equal(t, c.verdict == inventory.Passed, Forwarding(c.err).Verdict == inventory.Passed, c.err)
	}
}

func TestAWorkerOfRKE2AlsoHasToReachTheSupervisor(t *testing.T) {
	server := End{Host: "a", Role: cluster.RoleControlPlane, Distribution: cluster.RKE2}
	var ports []uint16
	for _, probe := range Probes(End{Host: "b", Role: cluster.RoleWorker, Distribution: cluster.RKE2}, server) {
		if probe.To == server {
			ports = append(ports, probe.Port)
		}
	}
	assert.Equal(t, []uint16{6443, 9345, 10250}, ports)
}
