package service

import (
	"context"
	"fmt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/team"
)

const revealPassword audit.Action = "password.reveal"

var generatedPasswords = map[cluster.LoginName]func(*pki.Secrets) string{
	cluster.WindowsLogin: (*pki.Secrets).WindowsPassword,
	cluster.RancherLogin: (*pki.Secrets).RancherPassword,
}

// Password is a login with the password that k3yard generated for it.
type Password struct {
	cluster.Login
	Password string
}

// RevealPasswords opens whichever generated passwords a cluster has, for an owner of its team.
func (s *Service) RevealPasswords(_ context.Context, actor Actor, name string) ([]Password, error) {
	c, err := s.clusterFor(actor, name, revealPassword)
	if err != nil {
		return nil, err
	}
	entry := audit.Entry{Action: revealPassword, Team: c.Spec.Team, Target: name}
	if rightsOver(actor, c).Role != team.Owner {
		return nil, s.deny(actor, entry, "Only the team's owners may see a cluster's passwords.")
	}
	logins := c.Logins()
	if len(logins) == 0 {
		return nil, refuse(Conflict, "%s has no Windows workers and no Rancher, and so no password.", name)
	}
	secrets, err := s.store.ClusterSecrets(c.ID)
	if err != nil {
		return nil, missing(err, "cluster", name)
	}
	var passwords []Password
	var titles []string
	for _, login := range logins {
		passwords = append(passwords, Password{Login: login, Password: generatedPasswords[login.Name](secrets)})
		titles = append(titles, login.Title)
	}
	entry.Detail = "revealed the password for " + cluster.All(titles)
	if err := s.mustRecord(actor, entry); err != nil {
		return nil, fmt.Errorf("audit the passwords' reveal: %w", err)
	}
	if err := s.noteDisclosure(actor, c, nil, cluster.DisclosedPasswords); err != nil {
		return nil, err
	}
	return passwords, nil
}
