package addon

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Inputs is what the charts' values depend on.
type Inputs struct {
	Spec      cluster.Spec
	ClusterID string
	PodRange  string
	// Location is where load balancers go unless a Service says otherwise.
	Location  string
	NetworkID string
	// Endpoint is empty for the provider's own API.
	Endpoint    string
	Token       string
	Ingress     []cluster.IngressEntry
	Autoscaling Autoscaling
	Revisions   cluster.SecretRevisions
	// Secrets are filled in only to apply a chart.
	Secrets cluster.SecretValues
}

// sealed has revisions in the place of all that is filled in only to apply a chart.
func (in Inputs) sealed() Inputs {
	in.Secrets = nil
	in.Autoscaling.Groups = slices.Clone(in.Autoscaling.Groups)
	for i, group := range in.Autoscaling.Groups {
		in.Autoscaling.Groups[i].UserData = group.Revision
	}
	return in
}

// Chart is an add-on as it is applied to one cluster.
type Chart struct {
	Addon
	// Inputs are what it was rendered from.
	Inputs Inputs
	Values string
	// Secret must exist before the chart is installed. It has no name if none is needed.
	Secret Secret
}

// Secret is a Kubernetes Secret in the chart's namespace.
type Secret struct {
	Name string
	Data map[string]string
}

// Render fills in the add-on's values for a cluster.
func (a Addon) Render(in Inputs) Chart {
	chart := Chart{Addon: a, Inputs: in, Secret: a.secretFor(in)}
	if a.values != nil {
		chart.Values = plainYAML(a.values(in.sealed()))
	}
	return chart
}

func (a Addon) secretFor(in Inputs) Secret {
	switch {
	case a.secret != nil:
		return a.secret(in)
	case a.NeedsToken:
		return Secret{Name: "hcloud", Data: map[string]string{"token": in.Token, "network": in.NetworkID}}
	}
	return Secret{}
}

func plainYAML(values any) string {
	text, err := yaml.Marshal(values)
	if err != nil {
		panic(fmt.Sprintf("chart values hold only plain values: %v", err))
	}
	return string(text)
}

// Digest changes whenever the chart has to be applied again. Filling in secrets and user data leaves it as it is.
func (c Chart) Digest() string {
	content, _ := json.Marshal([]string{c.Repo, c.Chart, c.Version, c.Values, fmt.Sprint(c.secretFor(c.Inputs.sealed()))})
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}
