package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	saveSecretAction   audit.Action = "secret.save"
	deleteSecretAction audit.Action = "secret.delete"
)

// SecretInfo is one of a team's secrets, without its value.
type SecretInfo struct {
	team.Secret
	UsedBy []SecretUser
}

// SecretUser is a cluster whose spec names a secret.
type SecretUser struct {
	Cluster string `json:"cluster"`
	// Fields are the spec's that name it.
	Fields []string `json:"fields" nullable:"false"`
	// Effect says what a new value does there.
	Effect string `json:"effect"`
}

// TeamSecrets lists a team's secrets by name, for its owners.
func (s *Service) TeamSecrets(_ context.Context, actor Actor, teamName string) ([]SecretInfo, error) {
	if _, err := s.team(actor, teamName, team.Owner, "secret.list"); err != nil {
		return nil, err
	}
	secrets, err := s.store.TeamSecrets(teamName)
	infos := make([]SecretInfo, len(secrets))
	for i, secret := range secrets {
		infos[i] = describeSecret(secret)
	}
	return infos, err
}

func describeSecret(secret store.UsedSecret) SecretInfo {
	info := SecretInfo{Secret: secret.Secret, UsedBy: []SecretUser{}}
	for _, c := range secret.Clusters {
		uses := usesOf(c, secret.Name)
		user := SecretUser{Cluster: c.Name(), Effect: effectOfNewValue(c, uses)}
		for _, use := range uses {
			user.Fields = append(user.Fields, use.Path)
		}
		info.UsedBy = append(info.UsedBy, user)
	}
	return info
}

func usesOf(c *cluster.Cluster, name cluster.SecretName) []cluster.SecretUse {
	return slices.DeleteFunc(c.Spec.SecretUses(), func(use cluster.SecretUse) bool { return use.Name != name })
}

func isForChart(use cluster.SecretUse) bool { return use.Values }

func effectOfNewValue(c *cluster.Cluster, uses []cluster.SecretUse) string {
	if c.Deletion != nil {
		return "A new value changes nothing, since the cluster is being deleted."
	}
	var effects []string
	if slices.ContainsFunc(uses, func(use cluster.SecretUse) bool { return !isForChart(use) }) {
		effects = append(effects, "restarts k3s node by node")
	}
	if slices.ContainsFunc(uses, isForChart) {
		effects = append(effects, "upgrades each installed chart that reads it")
	}
	effect := "A new value " + cluster.All(effects)
	if c.Paused {
		effect += ", once the cluster is resumed"
	}
	return effect + "."
}

// SaveSecret adds a secret or replaces its value, and reports whether it is new. The clusters that name it take the value up.
func (s *Service) SaveSecret(_ context.Context, actor Actor, teamName, name, written string) (info SecretInfo, added bool, err error) {
	if _, err := s.team(actor, teamName, team.Owner, saveSecretAction); err != nil {
		return info, false, err
	}
	secret := team.Secret{Team: teamName, Name: cluster.SecretName(strings.TrimSpace(name)), SavedBy: actor.Name, SavedAt: now()}
	value, problems := team.ReadSecretValue(written)
	if err := s.checkSecretName(secret, &problems); err != nil {
		return info, false, err
	}
	if len(problems) > 0 {
		return info, false, problems
	}
	saved, replaced, err := s.store.SaveSecret(secret, value, func(c *cluster.Cluster) error { return takeUp(c, secret.Name, value) })
	if err != nil {
		return info, false, missing(err, "team", teamName)
	}
	return describeSecret(saved), !replaced, s.announceSecret(actor, saved, replaced)
}

func (s *Service) checkSecretName(secret team.Secret, problems *cluster.Problems) error {
	existing, err := s.store.TeamSecrets(secret.Team)
	isNew := !slices.ContainsFunc(existing, func(other store.UsedSecret) bool { return other.Name == secret.Name })
	if cluster.CheckName(problems, "name", string(secret.Name)) && isNew && len(existing) >= team.MaxSecrets {
		problems.Addf("name", "A team can have %d secrets. Delete one first.", team.MaxSecrets)
	}
	return err
}

// takeUp sets a cluster to work on a secret's new value. It counts as a retry, since the old value may be what blocked the cluster.
func takeUp(c *cluster.Cluster, name cluster.SecretName, value string) error {
	if slices.ContainsFunc(usesOf(c, name), isForChart) && !team.IsChartValues(value) {
		return problem("value", "Cluster %s reads this secret as a chart's values, so it must be one YAML mapping.", c.Name())
	}
	if c.Deletion == nil {
		c.Retries++
		plan.Begin(c, cluster.Updating, now())
	}
	return nil
}

func (s *Service) announceSecret(actor Actor, saved store.UsedSecret, replaced bool) (err error) {
	entry := audit.Entry{Action: saveSecretAction, Team: saved.Team, Target: string(saved.Name), Detail: "added the secret"}
	if replaced {
		entry.Detail = "replaced the value"
	}
	s.record(actor, entry)
	for _, c := range saved.Clusters {
		d := deed{action: "cluster.renew-secret", text: "replaced the value of secret " + string(saved.Name)}
		err = errors.Join(err, s.announce(actor, c, d, &c.Spec))
	}
	return err
}

// DeleteSecret removes a secret that no cluster names.
func (s *Service) DeleteSecret(_ context.Context, actor Actor, teamName, name string) error {
	if _, err := s.team(actor, teamName, team.Owner, deleteSecretAction); err != nil {
		return err
	}
	entry := audit.Entry{Action: deleteSecretAction, Team: teamName, Target: name}
	users, err := s.store.DeleteSecret(teamName, cluster.SecretName(name))
	if errors.Is(err, store.ErrInUse) {
		entry.Refused, entry.Detail = true, "Secret "+name+" is in use by "+cluster.All(users)+". Take it out of each spec first."
		s.record(actor, entry)
		return refuse(Conflict, "%s", entry.Detail)
	} else if err != nil {
		return missing(err, "secret", name)
	}
	s.record(actor, entry)
	return nil
}

// checkSecrets tells a preview what the store would refuse. Of a team that the actor cannot build for, it tells nothing.
func (s *Service) checkSecrets(p *Preview) error {
	if p.team == nil || p.team.Name != p.Spec.Team {
		return nil
	}
	err := s.store.CheckSecrets(&p.Spec)
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		p.add(problems)
		return nil
	}
	return err
}
