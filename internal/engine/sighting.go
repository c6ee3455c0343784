package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

const (
	knocksAtOnce = 8
	// mostWitnesses bounds the trusted machines that are asked for another's host key.
	mostWitnesses = 3
	sightTimeout  = 20 * time.Second
)

// Sight looks at a cluster whose record came from a backup, and changes nothing. The listing
// is a fresh one of its account, and confirmed holds the host keys that an admin vouches for, by machine.
func (e *Engine) Sight(ctx context.Context, c *cluster.Cluster, listing cloud.Listing, confirmed map[string]string) (plan.Sighting, error) {
	r, err := e.runnerOf(c)
	if err != nil {
		return plan.Sighting{}, err
	}
	sighting := plan.Sighting{Observation: *r.observe(), Knocks: map[string]plan.Knock{}}
	sighting.Cloud, sighting.Kube = r.confirmAbsences(ctx, c, listing), cluster.KubeState{}
	if !sighting.Cloud.Known {
		return sighting, nil
	}
	standing := plan.Standing(c, &sighting.Observation)
	a := r.apart()
	defer a.ssh.Close()
	a.latest = new(atomic.Pointer[cluster.Cluster])
	a.latest.Store(standing)
	a.knockAtAll(ctx, standing, confirmed, sighting.Knocks)

	switch {
	case !c.Spec.External():
		sighting.Kube, sighting.Members = a.sightKube(ctx, standing, sighting.Knocks)
	case !c.Spec.Blind():
		soon, cancel := context.WithTimeout(ctx, knockTimeout)
		defer cancel()
		_, sighting.Kube.Err = r.kube.awaitClient(soon)
		if state := r.kube.state(); state.Known {
			sighting.Kube = state
		}
	}
	if sighting.Kube.Err != nil {
		sighting.Kube.Err = errors.New(a.redact(sighting.Kube.Err.Error()))
	}
	return sighting, ctx.Err()
}

// confirmAbsences returns an unknown listing unless each recorded machine that it lacks is gone.
func (a access) confirmAbsences(ctx context.Context, c *cluster.Cluster, listing cloud.Listing) cloud.Listing {
	if !listing.Known {
		return listing
	}
	recorded := slices.Clone(c.Nodes)
	if c.NAT != nil {
		recorded = append(recorded, *c.NAT)
	}
	for _, n := range recorded {
		if _, listed := listing.Resources.Find(cloud.Ref{Kind: cloud.Machine, ID: n.MachineID}); listed {
			continue
		}
		if gone, err := a.machineGone(ctx, n); !gone {
			return cloud.Listing{Err: cmp.Or(err, fmt.Errorf("the listing has skipped %s", n.Name))}
		}
	}
	return listing
}

// knockAtAll leaves each machine of the record with the host key that is trusted, if there is one.
func (a access) knockAtAll(ctx context.Context, c *cluster.Cluster, confirmed map[string]string, knocks map[string]plan.Knock) {
	if c.NAT != nil {
		knock := a.knock(ctx, *c.NAT, confirmed[c.NAT.Name])
		if knocks[c.NAT.Name] = knock; knock.Trusted != "" {
			c.NAT.HostKeys = []string{knock.Trusted}
			c.NAT.Advance(cluster.Secured)
		}
	}
	answers := make([]plan.Knock, len(c.Nodes))
	forEach := func(visit func(i int, n cluster.Node)) {
		var group errgroup.Group
		group.SetLimit(knocksAtOnce)
		for i, n := range c.Nodes {
			group.Go(func() error {
				visit(i, n)
				return nil
			})
		}
		_ = group.Wait()
	}
	forEach(func(i int, n cluster.Node) { answers[i] = a.knock(ctx, n, confirmed[n.Name]) })

	var witnesses []cluster.Node
	for _, role := range []cluster.Role{cluster.RoleControlPlane, cluster.RoleWorker} {
		for i, n := range c.Nodes {
			if n.HostKeys = []string{answers[i].Trusted}; n.Role == role && answers[i].Trusted != "" && len(witnesses) < mostWitnesses {
				witnesses = append(witnesses, n)
			}
		}
	}
	// k3yard replaces a machine's key once. A later change is someone else's doing, and only a person can vouch for it.
	forEach(func(i int, n cluster.Node) {
		if key := answers[i].Presented; key != "" && !n.Reached(cluster.Secured) && (c.NAT != nil || a.witnessed(ctx, n, key, witnesses)) {
			answers[i] = plan.Knock{Trusted: key}
		}
	})
	for i, answer := range answers {
		if knocks[c.Nodes[i].Name] = answer; answer.Trusted != "" {
			c.Nodes[i].HostKeys = []string{answer.Trusted}
		}
	}
}

func (a access) knock(ctx context.Context, n cluster.Node, confirmed string) (knock plan.Knock) {
	ctx, cancel := context.WithTimeout(ctx, sightTimeout)
	defer cancel()
	if confirmed != "" {
		n.HostKeys = append(slices.Clone(n.HostKeys), confirmed)
	}
	conn, err := a.connect(ctx, n)
	if err == nil {
		if check, marked := a.distribution.CheckOwner(&n); marked && n.Reached(cluster.Installed) {
			_, err := conn.Run(ctx, check.Script, check.Input)
			exit, ran := errors.AsType[*remote.ExitError](err)
			knock.Released = ran && exit.Status == node.Occupied
		}
		knock.Trusted = conn.HostKey
		return knock
	}
	// A lent host's key is confirmed in its account's list.
	if target, noWay := a.target(n); noWay == nil && errors.Is(err, remote.ErrHostKey) && n.Host == "" {
		knock.Presented = a.scan(ctx, target)
	}
	return knock
}

// witnessed reports whether a trusted machine sees that key at the node's private address, where nobody outside can pose as it.
func (a access) witnessed(ctx context.Context, n cluster.Node, key string, witnesses []cluster.Node) bool {
	return slices.ContainsFunc(witnesses, func(witness cluster.Node) bool {
		way, err := a.target(witness)
		inside := remote.Login{Address: netip.AddrPortFrom(n.PrivateIP, cluster.SSHPort).String()}
		return err == nil && n.PrivateIP.IsValid() && a.scan(ctx, remote.Target{Login: inside, Bastion: &way.Login}) == key
	})
}

// scan is empty if the machine shows no key.
func (a access) scan(ctx context.Context, target remote.Target) string {
	key, err := remote.Scan(ctx, a.project.link.Load().route, target, func(ssh.PublicKey) bool { return true })
	if err != nil || key == nil {
		return ""
	}
	return pki.AuthorizedKey(key)
}

// sightKube asks the first trusted server whose API answers.
func (a access) sightKube(ctx context.Context, c *cluster.Cluster, knocks map[string]plan.Knock) (state cluster.KubeState, members []string) {
	state.Err = errors.New("no server answers with a trusted host key")
	for _, server := range c.Servers() {
		if knock := knocks[server.Name]; knock.Trusted == "" || knock.Released {
			continue
		}
		err := a.throughServer(server, func(client *kube.Client) (err error) {
			ctx, cancel := context.WithTimeout(ctx, sightTimeout)
			defer cancel()
			if state, err = firstState(ctx, client); err != nil {
				return err
			}
			listed, _ := client.Members(ctx) // Without them, each lost server is taken to be one.
			for _, member := range listed {
				members = append(members, cmp.Or(member.Node, member.Address.String()))
			}
			return nil
		})
		if state.Err = err; err == nil {
			break
		}
	}
	return state, members
}

func firstState(ctx context.Context, client *kube.Client) (cluster.KubeState, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var first atomic.Pointer[cluster.KubeState]
	err := client.Watch(ctx, func(state cluster.KubeState) {
		first.CompareAndSwap(nil, &state)
		stop()
	})
	if state := first.Load(); state != nil {
		return *state, nil
	}
	return cluster.KubeState{}, cmp.Or(err, ctx.Err())
}
