package kube

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

var firstAddress, secondAddress = netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3")

// withMembers has the voter control-1, and the given members beside it.
func withMembers(t *testing.T, others ...listedMember) *rig {
	r := newRig(t, fast)
	r.members = append([]listedMember{{ID: 1<<63 + 1, Name: "control-1-0a1b2c3d", PeerURLs: peerURLs("10.0.0.2")}}, others...)
	r.register(kubeapi.Kubelet{Name: "control-1", Server: true, Member: "control-1-0a1b2c3d", InternalIP: firstAddress})
	return r
}

func TestMembersAreNamedByTheirNodes(t *testing.T) {
	r := withMembers(t, listedMember{ID: 2, PeerURLs: peerURLs("10.0.0.3"), IsLearner: true})
	assert.Equal(t, []Member{
		{Name: "control-1-0a1b2c3d", Node: "control-1", Address: firstAddress}, {Address: secondAddress, Learner: true},
	}, must(r.Members(r.ctx))(t))
}

func TestAMemberIsRemovedWhateverStateItsNodeIsIn(t *testing.T) {
	const name = "control-2-ffffffff"
	kubelet := kubeapi.Kubelet{Name: "control-2", Server: true, Member: name, InternalIP: secondAddress}
	for state, c := range map[string]struct{ member, patch string }{
		"as k3s made it":        {name, `{}`},
		"without annotations":   {name, `{"metadata":{"annotations":null,"labels":null}}`},
		"marked as removed":     {name, `{"metadata":{"annotations":{"etcd.k3s.cattle.io/removed-node-name":"` + name + `"}}}`},
		"of an earlier member":  {"control-2-00000000", `{}`},
		"never registered":      {name, ""},
		"of one never started":  {"", ""},
		"left by one unstarted": {"", `{}`},
	} {
		t.Run(state, func(t *testing.T) {
			r := withMembers(t, listedMember{ID: 2, Name: c.member, PeerURLs: peerURLs("10.0.0.3")})
			if c.patch != "" {
				r.register(kubelet)
				r.meddle("control-2", c.patch)
			}
			require.ErrorIs(t, r.RemoveMember(r.ctx, "control-2", secondAddress), ErrStillMember)
			r.eventually(func(t *assert.CollectT) { assert.NoError(t, r.RemoveMember(r.ctx, "control-2", secondAddress)) })
			assert.Len(t, must(r.Members(r.ctx))(t), 1)

			if c.patch != "" {
				assert.True(t, r.api.HasNode("control-2"))
				require.NoError(t, r.RemoveNode(r.ctx, "control-2"))
			}
			r.eventually(func(t *assert.CollectT) { assert.False(t, r.api.HasNode("control-2")) })
		})
	}
}

func TestAServerThatCannotAskEtcdProvesNoRemoval(t *testing.T) {
	r := withMembers(t)
	r.api.SetQuorum(false)
	require.ErrorContains(t, r.RemoveMember(r.ctx, "control-2", secondAddress), "not ready")

	r.api.SetQuorum(true)
	r.mu.Lock()
	r.members[0].ID = 0
	r.mu.Unlock()
	require.ErrorContains(t, r.RemoveMember(r.ctx, "control-2", secondAddress), "could not ask etcd")
}

func TestTheLastVoterIsNotAskedToLeave(t *testing.T) {
	r := withMembers(t, listedMember{ID: 2, PeerURLs: peerURLs("10.0.0.3"), IsLearner: true})
	require.ErrorContains(t, r.RemoveMember(r.ctx, "control-1", firstAddress), "last voting member")
	assert.NotContains(t, r.node("control-1").Annotations, "etcd.k3s.cattle.io/remove")
}
