package cluster

import "slices"

// SecretName names one of the team's sealed secrets. A spec holds only such names, so it can be shown, kept and shared.
type SecretName string

// SecretValues are opened secrets.
type SecretValues map[SecretName]string

// SecretRevisions stand for the secrets' values, and change whenever those do.
type SecretRevisions map[SecretName]string

// SecretUse is a place where a spec names a secret.
type SecretUse struct {
	Path string
	Name SecretName
	// Values says that the secret has to hold a chart's values, as YAML.
	Values bool
	// Withheld says that k3yard alone uses it, and puts it nowhere in the cluster.
	Withheld bool
	// Check is nil unless the value has to agree with the spec. Its error continues "Secret <name>".
	Check func(value string) error
}

// SecretUses lists every secret that the spec names.
func (s *Spec) SecretUses() []SecretUse {
	uses := append(s.Addons.secretUses(), s.ExternalSecretUses()...)
	for i, mirror := range s.Registries.Mirrors {
		uses = append(uses, SecretUse{Path: item("registries.mirrors", i) + ".passwordSecret", Name: mirror.PasswordSecret})
	}
	uses = append(uses, SecretUse{Path: "rancher.tokenSecret", Name: s.Rancher.TokenSecret, Withheld: true})
	return slices.DeleteFunc(uses, func(use SecretUse) bool { return use.Name == "" })
}
