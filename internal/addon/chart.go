package addon

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	// RancherHostname is for a spec that names none.
	RancherHostname string
	Revisions       cluster.SecretRevisions
	// Secrets and RancherPassword are filled in only to apply a chart.
	Secrets         cluster.SecretValues
	RancherPassword string
}

// sealed has revisions in the place of all that is filled in only to apply a chart.
func (in Inputs) sealed() Inputs {
	in.Secrets, in.RancherPassword = nil, ""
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
	// Secret must exist in the chart's namespace before the chart is installed. It has no name if none is needed.
	Secret Secret
	// SealedValues is a Secret beside the HelmChart that has the last of its values. It has no name if the spec names no secret.
	SealedValues Secret
}

// ValuesKey holds the values in a chart's SealedValues.
const ValuesKey = "values.yaml"

// Secret is a Kubernetes Secret.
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
	overrides := in.Spec.Addons.OverridesOf(a.Name)
	chart.Values = override(chart.Values, overrides.Values)
	if name := overrides.ValuesSecret; name != "" {
		// Each revision has a Secret of its own, so that it and the rest of an edit reach Helm together.
		chart.SealedValues = Secret{
			Name: "k3yard-values-" + a.Name + "-" + digest(string(name), in.Revisions[name])[:8],
			Data: map[string]string{ValuesKey: in.Secrets[name]},
		}
	}
	return chart
}

// SharedSecret holds the cloud's token for every chart that has no Secret of its own.
const SharedSecret = "hcloud"

func (a Addon) secretFor(in Inputs) Secret {
	switch {
	case a.secret != nil:
		return a.secret(in)
	case a.NeedsToken:
		return Secret{Name: SharedSecret, Data: map[string]string{TokenKey: in.Token, "network": in.NetworkID}}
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
	parts := []string{c.Repo, c.Chart, c.Version, c.Values, fmt.Sprint(c.secretFor(c.Inputs.sealed()))}
	if c.SealedValues.Name != "" {
		parts = append(parts, c.SealedValues.Name)
	}
	if c.Own {
		parts = append(parts, c.Namespace, strings.Join(c.Needs, ","))
	}
	if c.manifest != nil {
		parts = append(parts, c.manifest.Namespace, c.manifest.Content)
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	content, _ := json.Marshal(parts)
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}
