package auth

import "time"

// Departure is the record of someone leaving teams, or the installation.
type Departure struct {
	ID    string    `json:"id"`
	Email string    `json:"email"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	// Teams are those that they were taken out of. Altogether means that their account went too.
	Teams      []string `json:"teams,omitempty"`
	Altogether bool     `json:"altogether,omitempty"`
	// SSO marks someone whom the identity provider can bring back.
	SSO bool `json:"sso,omitempty"`

	Clusters []Handover `json:"clusters,omitempty"`
	Rotate   []Exposure `json:"rotate,omitempty"`
}

// Handover is what a departure changed in one cluster.
type Handover struct {
	Cluster string `json:"cluster"`
	Team    string `json:"team"`
	// Passed is true if the cluster was theirs, and is now the team's.
	Passed  bool `json:"passed,omitempty"`
	SSHKeys int  `json:"sshKeys,omitempty"`
	// Paused means that the keys stay on the nodes until the cluster's deletion is resumed.
	Paused bool `json:"paused,omitempty"`
}

// SecretKind is a sort of secret that someone may have seen.
type SecretKind string

// The kinds, gravest first.
const (
	CloudToken       SecretKind = "cloud-token"
	HostCredentials  SecretKind = "host-credentials"
	ClusterKeys      SecretKind = "cluster-keys"
	JoinTokens       SecretKind = "join-tokens"
	ArchiveToken     SecretKind = "archive-token"
	SSHKeys          SecretKind = "ssh-keys"
	ClusterPasswords SecretKind = "cluster-passwords"
	ClusterSecrets   SecretKind = "cluster-secrets"
	TeamSecret       SecretKind = "team-secret"
	NamespaceSecrets SecretKind = "namespace-secrets"
	DirectKubeconfig SecretKind = "direct-kubeconfig"
	TeamToken        SecretKind = "team-token"
	StorageKeys      SecretKind = "storage-keys"
	WebhookSecret    SecretKind = "webhook-secret"
)

// SecretKinds lists the kinds, gravest first.
func SecretKinds() []SecretKind {
	return []SecretKind{CloudToken, HostCredentials, ClusterKeys, JoinTokens, ArchiveToken, SSHKeys, ClusterPasswords, ClusterSecrets, TeamSecret, NamespaceSecrets, DirectKubeconfig, TeamToken, StorageKeys, WebhookSecret}
}

// Exposure names a secret that someone could have copied. It never holds the secret.
type Exposure struct {
	Kind SecretKind `json:"kind"`
	// Name is that of the account, cluster, secret, token or webhook.
	Name string `json:"name"`
	// Team is whose owners may read this. Only admins read one that has none.
	Team string `json:"team,omitempty"`
	Why  string `json:"why"`
}
