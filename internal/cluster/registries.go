package cluster

// Registries say where nodes pull images from.
type Registries struct {
	// Embedded lets nodes share the images that they have.
	Embedded *bool    `json:"embedded,omitempty" yaml:"embedded,omitempty"`
	Mirrors  []Mirror `json:"mirrors,omitempty" yaml:"mirrors,omitempty"`
}

// Shared reports whether k3s's embedded mirror is on.
func (r Registries) Shared() bool { return isTrue(r.Embedded) }

// Mirror says how one registry is reached.
type Mirror struct {
	// Registry is as in an image's name, such as docker.io, or * for all.
	Registry string `json:"registry" yaml:"registry"`
	// Endpoints are URLs that are tried in order, before the registry itself.
	Endpoints []string `json:"endpoints,omitempty" yaml:"endpoints,omitempty,flow"`
	// Username and the password are for the endpoints, or for the registry if there are none.
	Username       string     `json:"username,omitempty" yaml:"username,omitempty"`
	PasswordSecret SecretName `json:"passwordSecret,omitempty" yaml:"passwordSecret,omitempty"`
	// CA is a PEM certificate to trust there.
	CA string `json:"ca,omitempty" yaml:"ca,omitempty"`
}
