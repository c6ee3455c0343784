package service

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// exposures works out which secrets someone could have copied, gravest first.
func (s *Service) exposures(user *auth.User, d *Departure, clusters []*cluster.Cluster) ([]auth.Exposure, error) {
	var found []auth.Exposure
	for _, c := range clusters {
		account, err := s.store.Account(c.Spec.Account)
		found = append(found, exposedIn(c, user, err == nil && account.CreatorsAdminister)...)
	}
	deleted, deletedErr := s.exposedInDeleted(user, d)
	archived, archivedErr := s.exposedInArchives(user, d)
	tokens, tokensErr := s.exposedTokens(user, d)
	entered, enteredErr := s.exposedByDeeds(user, d)
	sealed, sealedErr := s.exposedTeamSecrets(user, d)
	disclosed, disclosedErr := s.exposedByDisclosure(user, d, clusters)
	found = slices.DeleteFunc(slices.Concat(found, deleted, archived, tokens, entered, sealed, disclosed), s.isTokenOfHosts)

	order := func(a, b auth.Exposure) int {
		kinds := auth.SecretKinds()
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Team, b.Team))
	}
	slices.SortStableFunc(found, order)
	return slices.CompactFunc(found, func(a, b auth.Exposure) bool { return order(a, b) == 0 }), errors.Join(deletedErr, archivedErr, tokensErr, enteredErr, sealedErr, disclosedErr)
}

// isTokenOfHosts is true of a secret that does not exist: an account of hosts has no token.
func (s *Service) isTokenOfHosts(e auth.Exposure) bool {
	if e.Kind != auth.CloudToken {
		return false
	}
	account, err := s.store.Account(e.Name)
	return err == nil && account.Provider.Can().Inventory
}

func hasKeyOn(c *cluster.Cluster, user *auth.User) bool {
	return slices.Contains(slices.Collect(maps.Values(c.KeyOwners)), user.ID)
}

func exposedIn(c *cluster.Cluster, user *auth.User, creatorsAdminister bool) []auth.Exposure {
	var found []auth.Exposure
	add := func(kind auth.SecretKind, name, why string) {
		found = append(found, auth.Exposure{Kind: kind, Name: name, Team: c.Spec.Team, Why: why})
	}
	role := user.HighestRole(c.Spec.Team)
	tokenInside := addon.HoldsToken(&c.Spec)
	root := ""
	switch {
	case hasKeyOn(c, user):
		root = "They had an SSH key on " + c.Name()
	case role == team.Owner || c.OwnerID == user.ID && (!tokenInside || creatorsAdminister):
		root = "They could administer " + c.Name()
	case role == team.Member:
		namespaces := slices.Concat([]string{"default"}, c.Spec.Namespaces)
		add(auth.NamespaceSecrets, c.Name(), "They could edit "+strings.Join(namespaces, ", ")+".")
	}
	if root != "" {
		add(auth.JoinTokens, c.Name(), root+".")
		add(auth.ClusterSecrets, c.Name(), root+".")
		for name := range c.Secrets {
			add(auth.TeamSecret, string(name), root+", which holds it.")
		}
		if tokenInside {
			add(auth.CloudToken, c.Spec.Account, root+", which holds it.")
		}
	}
	if keys := c.KeysNotOf(user.ID); len(keys) > 0 && (role.Valid() || root != "") {
		add(auth.SSHKeys, c.Name(), "Someone else may have added a key of theirs: "+nameKeys(keys)+".")
	}
	last := now()
	for _, grant := range c.Grants {
		if grant.UserID == user.ID && grant.Expires.After(last) {
			last = grant.Expires
		}
	}
	if last.After(now()) {
		add(auth.DirectKubeconfig, c.Name(), "Their certificate is valid until "+last.Format("2006-01-02 15:04 MST")+".")
	}
	return found
}

// nameKeys gives the end of each public key, and its comment.
func nameKeys(keys []string) string {
	const shown = 12
	names := make([]string, len(keys))
	for i, key := range keys {
		_, rest, _ := strings.Cut(key, " ")
		material, comment, _ := strings.Cut(strings.TrimSpace(rest), " ")
		names[i] = strings.TrimSpace("…" + material[max(0, len(material)-shown):] + " " + comment)
	}
	return strings.Join(names, ", ")
}

// exposedInDeleted covers cloud tokens, which outlive the clusters that held them.
func (s *Service) exposedInDeleted(user *auth.User, d *Departure) ([]auth.Exposure, error) {
	farewells, err := s.store.Farewells()
	var found []auth.Exposure
	for _, f := range farewells {
		if leaves(d, f.Team) && user.HighestRole(f.Team) == team.Owner && f.DeletedAt.After(user.CreatedAt) {
			why := "They could administer " + f.Name + ", since deleted, which may have held it."
			if f.Detached {
				why = "They could administer " + f.Name + ", since detached, which may hold it."
			}
			found = append(found, auth.Exposure{Kind: auth.CloudToken, Name: f.Account, Team: f.Team, Why: why})
		}
	}
	return found, err
}

// exposedInArchives covers the tokens that open the snapshots of deleted clusters.
func (s *Service) exposedInArchives(user *auth.User, d *Departure) ([]auth.Exposure, error) {
	archives, err := s.store.Archives()
	var found []auth.Exposure
	for _, a := range archives {
		if leaves(d, a.Spec.Team) && user.HighestRole(a.Spec.Team) == team.Owner {
			why := "They could reveal it, and it opens the snapshots in the archive."
			found = append(found, auth.Exposure{Kind: auth.ArchiveToken, Name: a.Spec.Name, Team: a.Spec.Team, Why: why})
		}
	}
	return found, err
}

// exposedTeamSecrets covers every secret of a team that the person owned, since an owner can name any in a cluster and read it there.
func (s *Service) exposedTeamSecrets(user *auth.User, d *Departure) ([]auth.Exposure, error) {
	teams, err := s.store.Teams()
	var found []auth.Exposure
	for _, t := range teams {
		if !leaves(d, t.Name) || user.HighestRole(t.Name) != team.Owner {
			continue
		}
		secrets, listErr := s.store.TeamSecrets(t.Name)
		err = errors.Join(err, listErr)
		for _, secret := range secrets {
			found = append(found, auth.Exposure{Kind: auth.TeamSecret, Name: string(secret.Name), Team: t.Name, Why: "They owned the team, and could read it in any cluster."})
		}
	}
	return found, err
}

// exposedTokens lists the unexpired team tokens that the person created, and those that these made in turn.
func (s *Service) exposedTokens(user *auth.User, d *Departure) ([]auth.Exposure, error) {
	tokens, err := s.store.APITokens()
	slices.SortFunc(tokens, func(a, b *auth.APIToken) int { return a.CreatedAt.Compare(b.CreatedAt) })
	var found []auth.Exposure
	whyByCreator := map[string]string{user.ID: "They created it."}
	for _, token := range tokens {
		if why := whyByCreator[token.CreatorID]; why != "" && token.Team != "" && leaves(d, token.Team) && !token.Expired(now()) {
			whyByCreator[token.ID] = "It was made with " + token.Name + ", which they could use."
			found = append(found, auth.Exposure{Kind: auth.TeamToken, Name: token.Name, Team: token.Team, Why: why})
		}
	}
	return found, err
}

// enteredSecrets gives the kind of secret that each deed sets or ends, under the name that is its target.
var enteredSecrets = map[audit.Action]auth.SecretKind{
	"account.add": auth.CloudToken, "account.replace-token": auth.CloudToken,
	"storage.add": auth.StorageKeys, "storage.replace-keys": auth.StorageKeys,
	"webhook.add": auth.WebhookSecret, "webhook.remove": auth.WebhookSecret,
}

// exposedByDeeds reads the audit trail for the installation's secrets that the
// person set. Only the latest deed on each counts: an earlier secret is out of use.
func (s *Service) exposedByDeeds(user *auth.User, d *Departure) ([]auth.Exposure, error) {
	if !d.Altogether && !user.FormerAdminOnly() {
		return nil, nil
	}
	var found []auth.Exposure
	superseded := map[auth.Exposure]bool{}
	err := s.store.WalkAudit(0, func(entry *audit.Entry) bool {
		// An edit may have left a host's credentials as they were, so no deed supersedes another here.
		if account, _, _ := strings.Cut(entry.Target, "/"); (entry.Action == hostAdd || entry.Action == hostChange) && !entry.Refused && entry.Actor == user.Email {
			found = append(found, auth.Exposure{Kind: auth.HostCredentials, Name: account, Why: "They added or changed hosts there."})
		}
		secret := auth.Exposure{Kind: enteredSecrets[entry.Action], Name: entry.Target, Why: "They set it."}
		if secret.Kind != "" && !entry.Refused && !superseded[secret] {
			if superseded[secret] = true; entry.Actor == user.Email && entry.Action != "webhook.remove" {
				found = append(found, secret)
			}
		}
		return !entry.Time.Before(user.CreatedAt)
	})
	return found, err
}
