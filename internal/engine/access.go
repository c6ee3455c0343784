package engine

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
)

// access is the way into one cluster's machines.
type access struct {
	// distribution cannot change while the cluster exists.
	distribution node.Distribution
	secrets      *pki.Secrets
	project      *Project
	ssh          *remote.Pool
	// latest is the record as of the last pass. Nobody changes it.
	latest *atomic.Pointer[cluster.Cluster]
	// hidden are the texts of the team's secrets that the spec names, or has named.
	hidden *atomic.Pointer[[]string]
}

func newAccess(c *cluster.Cluster, secrets *pki.Secrets, project *Project) access {
	a := access{distribution: node.Of(c.Spec.Distribution()), secrets: secrets, project: project, latest: new(atomic.Pointer[cluster.Cluster]), hidden: new(atomic.Pointer[[]string])}
	a.latest.Store(c)
	a.hidden.Store(new([]string))
	return a.apart()
}

// apart is the same access with connections of its own.
func (a access) apart() access {
	a.ssh = remote.NewPool(a.project.link.Load().route)
	return a
}

var errNoBastion = errors.New("the NAT machine, through which k3yard reaches the nodes, is not up")

func (a access) connect(ctx context.Context, n cluster.Node) (*remote.Conn, error) {
	target, err := a.target(n)
	if err != nil {
		return nil, err
	}
	return a.ssh.Connect(ctx, target)
}

func (a access) target(n cluster.Node) (remote.Target, error) {
	if n.OnWindows() {
		return remote.Target{}, errNoSSH
	}
	key, err := a.secrets.LoginKey().Private()
	if err != nil {
		return remote.Target{}, err
	}
	c := a.latest.Load()
	login := func(address netip.Addr, hostKeys []string) remote.Login {
		return remote.Login{Address: netip.AddrPortFrom(address, cluster.SSHPort).String(), User: c.Spec.Can().User, HostKeys: hostKeys, Secret: remote.Secret{PrivateKey: key}}
	}
	booted := remote.Target{Login: login(n.PublicIP, n.HostKeys)}
	if c.Spec.Network.NAT.On() && n.Role != cluster.RoleNAT {
		if c.NAT == nil || c.NAT.Discarded || !c.NAT.Reached(cluster.Secured) {
			return remote.Target{}, errNoBastion
		}
		booted = remote.Target{Login: login(n.PrivateIP, n.HostKeys), Bastion: new(login(c.NAT.PublicIP, c.NAT.HostKeys))}
	}
	target, err := a.project.Provider().Access(n.MachineID, booted)
	if err != nil {
		return remote.Target{}, err
	}
	target.Name = n.Name
	return target, nil
}

func (a access) exec(ctx context.Context, n cluster.Node, command node.Command) (string, error) {
	conn, err := a.connect(ctx, n)
	if err != nil {
		return "", err
	}
	return conn.Run(ctx, command.Script, command.Input)
}

func failedThere(err error) bool {
	_, ran := errors.AsType[*remote.ExitError](err)
	return ran
}

// turnedAway is true if the machine answered, and k3yard could not recognise it or get root's rights there.
func turnedAway(err error) bool {
	return errors.Is(err, remote.ErrHostKey) || errors.Is(err, remote.ErrSignIn) || errors.Is(err, remote.ErrSudo)
}

// redact covers text that came from a machine or an API, which may quote what it was sent.
func (a access) redact(text string) string {
	for _, secret := range slices.Concat(a.secrets.Passwords(), []string{a.project.link.Load().token}, *a.hidden.Load()) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
