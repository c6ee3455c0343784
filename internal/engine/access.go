package engine

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
)

// access is the way into one cluster's machines.
type access struct {
	secrets *pki.Secrets
	project *Project
	ssh     *remote.Pool
}

func newAccess(secrets *pki.Secrets, project *Project) access {
	return access{secrets: secrets, project: project, ssh: remote.NewPool(project.link.Load().route)}
}

func (a access) connect(ctx context.Context, n cluster.Node) (*remote.Conn, error) {
	key, err := a.secrets.LoginKey().Private()
	if err != nil {
		return nil, err
	}
	target, err := a.project.Provider().Access(n.MachineID, remote.Target{Login: remote.Login{
		Address: netip.AddrPortFrom(n.PublicIP, cluster.SSHPort).String(), User: remote.Root, HostKeys: n.HostKeys, Secret: remote.Secret{PrivateKey: key},
	}})
	if err != nil {
		return nil, err
	}
	target.Name = n.Name
	return a.ssh.Connect(ctx, target)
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
	for _, secret := range append(a.secrets.Passwords(), a.project.link.Load().token) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
