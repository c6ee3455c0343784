package api

import (
	"time"

	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// RestoreReview is how reality differs from the backup that the data came from.
type RestoreReview struct {
	Open       bool              `json:"open" doc:"Whether anything is left to decide"`
	TakenAt    time.Time         `json:"takenAt,omitzero" doc:"When the backup was made"`
	RestoredAt time.Time         `json:"restoredAt,omitzero"`
	Clusters   []ReviewedCluster `json:"clusters" doc:"Those that still wait"`
	Accounts   []ReviewedAccount `json:"accounts" doc:"Those that cannot be listed, or hold clusters that the backup does not know"`
	Access     *SuspendedAccess  `json:"access,omitempty" doc:"Left out unless access is suspended"`
}

// ReviewedCluster is one cluster set against its restored record.
type ReviewedCluster struct {
	Name        string             `json:"name"`
	Team        string             `json:"team"`
	Account     string             `json:"account"`
	Outcome     plan.Outcome       `json:"outcome" enum:"matches,differs,needs-pause,held"`
	Differences []ReviewDifference `json:"differences"`
	HostKeys    []PresentedHostKey `json:"hostKeys" doc:"Those that nobody vouches for"`
	SSHKeys     []ReviewedSSHKey   `json:"sshKeys"`
}

// ReviewDifference is one way in which a cluster is not as its record says.
type ReviewDifference struct {
	Kind    plan.DifferenceKind `json:"kind"`
	Outcome plan.Outcome        `json:"outcome" enum:"differs,needs-pause,held" doc:"The best that a cluster with this difference can have"`
	Text    string              `json:"text"`
}

// PresentedHostKey is the host key that a machine shows.
type PresentedHostKey struct {
	Machine     string `json:"machine"`
	Fingerprint string `json:"fingerprint"`
}

// ReviewedSSHKey is an SSH key of a restored spec.
type ReviewedSSHKey struct {
	Fingerprint string `json:"fingerprint"`
	Comment     string `json:"comment,omitempty"`
	AddedBy     string `json:"addedBy,omitempty"`
}

// ReviewedAccount is what a cloud account holds beyond the backup.
type ReviewedAccount struct {
	Name    string           `json:"name"`
	Trouble string           `json:"trouble,omitempty" doc:"Why it cannot be listed"`
	Unknown []UnknownCluster `json:"unknownClusters"`
}

// UnknownCluster is what carries a cluster's label that the backup does not know.
type UnknownCluster struct {
	ID        string   `json:"id"`
	Machines  []string `json:"machines,omitempty"`
	Resources int      `json:"resources"`
}

// SuspendedAccess is what gave access when the backup was made.
type SuspendedAccess struct {
	People   []SuspendedPerson  `json:"people"`
	Tokens   []ListedToken      `json:"tokens"`
	Webhooks []SuspendedWebhook `json:"webhooks"`
	Issuer   string             `json:"singleSignOnIssuer,omitempty"`
	Admits   []string           `json:"singleSignOnAdmits,omitempty" doc:"Its domains, and the rights of its groups"`
}

// SuspendedPerson is someone who was not disabled.
type SuspendedPerson struct {
	ID    string           `json:"id"`
	Email string           `json:"email"`
	Admin bool             `json:"admin"`
	SSO   bool             `json:"singleSignOn"`
	Roles team.Memberships `json:"roles,omitempty"`
}

// SuspendedWebhook is where notifications went.
type SuspendedWebhook struct {
	Name string `json:"name"`
	Host string `json:"host"`
}

func toRestoreReview(r service.RestoreReview) RestoreReview {
	review := RestoreReview{
		Open: r.Open(), TakenAt: r.TakenAt, RestoredAt: r.RestoredAt, Clusters: converted(r.Clusters, toReviewedCluster),
		Accounts: converted(r.Accounts, func(a service.AccountReview) ReviewedAccount {
			return ReviewedAccount{Name: a.Name, Trouble: a.Trouble, Unknown: converted(a.Unknown, func(u service.UnknownCluster) UnknownCluster { return UnknownCluster(u) })}
		}),
	}
	if access := r.Access; access != nil {
		review.Access = &SuspendedAccess{
			People: converted(access.People, func(p service.SuspendedPerson) SuspendedPerson { return SuspendedPerson(p) }),
			Tokens: converted(access.Tokens, toAPIToken), Webhooks: []SuspendedWebhook{}, Issuer: access.Issuer, Admits: access.Admits,
		}
		for _, hook := range access.Webhooks {
			review.Access.Webhooks = append(review.Access.Webhooks, SuspendedWebhook{Name: hook.Name, Host: hook.Host})
		}
	}
	return review
}

func toReviewedCluster(c service.ClusterReview) ReviewedCluster {
	return ReviewedCluster{
		Name: c.Name, Team: c.Team, Account: c.Account, Outcome: c.Outcome,
		Differences: converted(c.Differences, func(d plan.Difference) ReviewDifference { return ReviewDifference(d) }),
		HostKeys:    converted(c.HostKeys, func(k service.PresentedKey) PresentedHostKey { return PresentedHostKey(k) }),
		SSHKeys:     converted(c.SSHKeys, func(k service.ReviewedKey) ReviewedSSHKey { return ReviewedSSHKey(k) }),
	}
}
