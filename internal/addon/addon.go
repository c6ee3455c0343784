// Package addon is the catalogue of add-ons, at pinned versions, and renders
// them as Helm charts for k3s's Helm controller.
package addon

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The Kubernetes minors that every pinned add-on supports. The cloud controller sets both.
const (
	OldestMinor = 33
	NewestMinor = 36
)

// Addon is one entry of the catalogue.
type Addon struct {
	// Name is its key in the spec, and the name of its Helm release.
	Name    string
	Title   string
	Summary string

	Repo, Chart, Version string
	Namespace            string
	// Bootstrap installs it from a server, before any node is initialised.
	Bootstrap bool
	// NeedsToken says that it reads the cloud's token from a Secret.
	NeedsToken bool
	// Loses names the data that an uninstall deletes, to follow "deletes". It is empty if there is none.
	Loses string
	// Leaves says in whole sentences what stops or stays behind after an uninstall, if that needs saying.
	Leaves string
	// Fixed says why it cannot be switched on or off once a cluster exists. It is empty if it can.
	Fixed string

	// Setting points at its switch in a spec.
	Setting func(*cluster.Addons) *cluster.Addon
	values  func(Inputs) chartValues
}

// Inputs is what the charts' values depend on.
type Inputs struct {
	ClusterID string
	PodRange  string
	// Location is where load balancers go unless a Service says otherwise.
	Location  string
	NetworkID string
	// Endpoint is empty for the provider's own API.
	Endpoint string
	Token    string
}

// Chart is an add-on as it is applied to one cluster.
type Chart struct {
	Addon
	Values string
	// Secret must exist before the chart is installed. It has no name if none is needed.
	Secret Secret
}

// Secret is a Kubernetes Secret in the chart's namespace.
type Secret struct {
	Name string
	Data map[string]string
}

// Enabled lists the add-ons that a spec switches on.
func Enabled(spec *cluster.Spec) []Addon {
	var enabled []Addon
	for _, a := range Catalogue() {
		if a.Setting(&spec.Addons).On() {
			enabled = append(enabled, a)
		}
	}
	return enabled
}

// Render fills in the add-on's values for a cluster.
func (a Addon) Render(in Inputs) Chart {
	values, err := yaml.Marshal(a.values(in))
	if err != nil {
		panic(fmt.Sprintf("chart values hold only plain values: %v", err))
	}
	chart := Chart{Addon: a, Values: string(values)}
	if a.NeedsToken {
		chart.Secret = Secret{Name: "hcloud", Data: map[string]string{"token": in.Token, "network": in.NetworkID}}
	}
	return chart
}

// Digest changes whenever the chart has to be applied again.
func (c Chart) Digest() string {
	content, _ := json.Marshal([]string{c.Repo, c.Chart, c.Version, c.Values, fmt.Sprint(c.Secret)})
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}
