package views

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/team"
)

// ReviewURL is the page on which a restored k3yard is reviewed.
const ReviewURL = "/review"

// Review is what is left to decide after a restore.
type Review struct {
	TakenAt  time.Time
	Clusters []ReviewedCluster
	Accounts []ReviewedAccount
	// Access is nil unless it is suspended.
	Access *SuspendedAccess
}

// ReviewedCluster is one cluster set against its restored record.
type ReviewedCluster struct {
	Name, Team, Account string
	Simulated           bool
	Outcome             plan.Outcome
	Differences         []plan.Difference
	HostKeys            []PresentedKey
	SSHKeys             []ReviewedKey
}

// PresentedKey is a host key that nobody vouches for.
type PresentedKey struct{ Machine, Fingerprint string }

// ReviewedKey is an SSH key of a restored spec.
type ReviewedKey struct{ Fingerprint, Comment, AddedBy string }

// ReviewedAccount cannot be listed, or holds what the backup does not know.
type ReviewedAccount struct {
	Name, Trouble string
	Unknown       []UnknownCluster
}

// UnknownCluster is what carries a label that the backup does not know.
type UnknownCluster struct {
	ID        string
	Machines  []string
	Resources int
}

// SuspendedAccess is what gave access when the backup was made.
type SuspendedAccess struct {
	People   []SuspendedPerson
	Tokens   []SuspendedToken
	Webhooks []*notify.Webhook
	Issuer   string
	Admits   []string
}

// SuspendedPerson is someone who was not disabled.
type SuspendedPerson struct {
	ID, Email  string
	Admin, SSO bool
	Roles      team.Memberships
}

// SuspendedToken is an API token, with its person's address if it has one.
type SuspendedToken struct {
	auth.APIToken
	Person string
}

// tick is one thing that can be chosen.
type tick struct{ value, label, detail string }

func (c ReviewedCluster) url(action string) string {
	return ReviewURL + "/clusters/" + c.Name + "/" + action
}

func outcomeLook(outcome plan.Outcome) (look, string) {
	switch outcome {
	case plan.Matches:
		return lookGood, "Matches the backup"
	case plan.Differs:
		return lookInfo, "Differs"
	case plan.NeedsPause:
		return lookPaused, "Has to stay paused"
	}
	return lookBad, "Cannot be resumed"
}

func (r Review) matching() []ReviewedCluster {
	return slices.DeleteFunc(slices.Clone(r.Clusters), func(c ReviewedCluster) bool { return c.Outcome != plan.Matches })
}

func keyTicks(clusters ...ReviewedCluster) []tick {
	var keys []tick
	for _, c := range clusters {
		for _, key := range c.SSHKeys {
			if !slices.ContainsFunc(keys, func(other tick) bool { return other.value == key.Fingerprint }) {
				keys = append(keys, tick{key.Fingerprint, cmp.Or(key.Comment, "No comment"), key.Fingerprint + either(key.AddedBy == "", "", ", added by "+key.AddedBy)})
			}
		}
	}
	return keys
}

func (a *SuspendedAccess) peopleTicks() (people []tick) {
	for _, person := range a.People {
		var facts []string
		if person.Admin {
			facts = append(facts, "admin")
		}
		for _, name := range slices.Sorted(maps.Keys(person.Roles)) {
			facts = append(facts, string(person.Roles[name])+" in "+name)
		}
		if person.SSO {
			facts = append(facts, "by single sign-on")
		}
		people = append(people, tick{person.ID, person.Email, strings.Join(facts, ", ")})
	}
	return people
}

func (a *SuspendedAccess) tokenTicks() (tokens []tick) {
	for _, token := range a.Tokens {
		whose := cmp.Or(token.Person, "admin")
		if token.Team != "" {
			whose = string(token.Role) + " in " + token.Team
		}
		tokens = append(tokens, tick{token.ID, token.Name, whose + either(token.CreatedBy == "", "", ", made by "+token.CreatedBy)})
	}
	return tokens
}

func (a *SuspendedAccess) webhookTicks() (hooks []tick) {
	for _, hook := range a.Webhooks {
		hooks = append(hooks, tick{hook.Name, hook.Name, hook.Host})
	}
	return hooks
}
