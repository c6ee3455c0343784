package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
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

// TeamSecret finds one of a team's secrets.
func (s *Service) TeamSecret(ctx context.Context, actor Actor, teamName, name string) (SecretInfo, error) {
	all, err := s.TeamSecrets(ctx, actor, teamName)
	if i := slices.IndexFunc(all, func(info SecretInfo) bool { return string(info.Name) == name }); i >= 0 {
		return all[i], err
	}
	return SecretInfo{}, cmp.Or(err, missing(store.ErrNotFound, "secret", name))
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
	for _, use := range uses {
		if effect := effectOfExternalValue(use); effect != "" {
			effects = append(effects, effect)
		}
	}
	if slices.ContainsFunc(uses, func(use cluster.SecretUse) bool { return !isForChart(use) && effectOfExternalValue(use) == "" }) {
		effects = append(effects, c.Spec.Distribution().Reword("restarts k3s node by node"))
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

// NewSecret is a value for a secret, as it was written.
type NewSecret struct {
	Name, Value string
	// MustBeNew keeps a mistyped name from overwriting a value, and MustExist a deleted secret from coming back.
	MustBeNew, MustExist bool
}

// SaveSecret adds a secret or replaces its value, and reports whether it is new. The clusters that name it take the value up.
func (s *Service) SaveSecret(_ context.Context, actor Actor, teamName string, in NewSecret) (info SecretInfo, added bool, err error) {
	if _, err := s.team(actor, teamName, team.Owner, saveSecretAction); err != nil {
		return info, false, err
	}
	in.Name = strings.TrimSpace(in.Name)
	name := cluster.SecretName(in.Name)
	value, valueProblems := team.ReadSecretValue(in.Value)
	saved, outcome, err := s.store.SaveSecret(store.SecretWrite{
		Secret: team.Secret{Team: teamName, Name: name, SavedBy: actor.Name, SavedAt: now()}, Value: value,
		Admit:  func(existing []*team.Secret) error { return in.check(existing, valueProblems) },
		Affect: func(c *cluster.Cluster) error { return takeUp(c, name, value) },
	})
	if err != nil {
		return info, false, missing(err, "team", teamName)
	}
	return describeSecret(saved), outcome == store.SecretAdded, s.announceSecret(actor, saved, outcome)
}

func (in NewSecret) check(existing []*team.Secret, valueProblems cluster.Problems) error {
	var problems cluster.Problems
	switch exists := slices.ContainsFunc(existing, func(other *team.Secret) bool { return string(other.Name) == in.Name }); {
	case in.MustExist && !exists:
		return missing(store.ErrNotFound, "secret", in.Name)
	case !cluster.CheckName(&problems, "name", in.Name):
	case in.Name == cluster.NoneExisting:
		problems.Addf("name", "In a spec, none stands for no secret. Choose another name.")
	case in.MustBeNew && exists:
		problems.Addf("name", "The team already has a secret %s. Replace its value, or choose another name.", in.Name)
	case !exists && len(existing) >= team.MaxSecrets:
		problems.Addf("name", "A team can have %d secrets. Delete one first.", team.MaxSecrets)
	}
	return problems.Merge(valueProblems).Err()
}

// takeUp sets a cluster to work on a secret's new value. It counts as a retry, since the old value may be what blocked the cluster.
func takeUp(c *cluster.Cluster, name cluster.SecretName, value string) error {
	for _, use := range usesOf(c, name) {
		if refusal := addon.SecretRefusal(use, value); refusal != "" {
			return problem("value", "Cluster %s names it at %s. %s", c.Name(), use.Path, refusal)
		}
	}
	if c.Deletion == nil {
		c.Retries++
		plan.Begin(c, cluster.Updating, now())
	}
	return nil
}

func (s *Service) announceSecret(actor Actor, saved store.UsedSecret, outcome store.SecretOutcome) (err error) {
	s.record(actor, audit.Entry{Action: saveSecretAction, Team: saved.Team, Target: string(saved.Name), Detail: map[store.SecretOutcome]string{
		store.SecretAdded: "added the secret", store.SecretReplaced: "replaced the value", store.SecretUnchanged: "sent the value that it already had",
	}[outcome]})
	if outcome != store.SecretReplaced {
		return nil
	}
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

// checkSecrets tells a preview what the store would refuse. Whoever may not write the spec learns nothing of the team's secrets.
func (s *Service) checkSecrets(p *Preview) error {
	if p.team == nil || p.team.Name != p.Spec.Team || len(p.forbidden) > 0 {
		return nil
	}
	s.warnOfReaders(p)
	err := s.store.CheckSecrets(&p.Spec)
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		p.add(problems)
		return nil
	}
	return err
}

// warnOfReaders speaks up when an edit brings a secret into the cluster of a member who administers it.
func (s *Service) warnOfReaders(p *Preview) {
	var fresh []string
	for _, use := range p.Spec.SecretUses() {
		if _, had := p.current.Secrets[use.Name]; !had && !use.Withheld && !slices.Contains(fresh, string(use.Name)) {
			fresh = append(fresh, string(use.Name))
		}
	}
	if len(fresh) == 0 || p.current.OwnerID == "" {
		return
	}
	holder := auth.Holder{UserID: p.current.OwnerID}
	if p.current.OwnerID == p.current.TokenID {
		holder = auth.Holder{TokenID: p.current.TokenID}
	}
	creator, err := s.resolve(holder, "")
	if err != nil || creator.Role(p.Spec.Team) != team.Member {
		return
	}
	if level, _ := s.levelIn(creator, &cluster.Cluster{Spec: p.Spec, OwnerID: p.current.OwnerID, TokenID: p.current.TokenID}); level == cluster.AdminLevel {
		p.Warnings = append(p.Warnings, creator.Name+" created this cluster and administers it, and so can read there what the team keeps as "+cluster.All(fresh)+".")
	}
}
