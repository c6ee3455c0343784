package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views/specform"
)

// seal makes a secret of the team's from each value that was pasted and suits the spec, and names it in the form.
// It never replaces one, since other clusters may name that. What it cannot keep stays in its box, with the reason.
func (e *editing) seal() error {
	for _, pasted := range []struct{ path, noun string }{{cluster.TokenPath, "token"}, {cluster.KubeconfigPath, "kubeconfig"}} {
		value, given := e.Form.External.Pasted[pasted.path]
		if !given {
			continue
		}
		name, err := e.keepSecret(pasted.path, pasted.noun, value)
		if problems := formProblems(err); problems != nil {
			e.Unsealed.Addf(specform.PasteField(pasted.path), "%s", problems[0].Message)
			continue
		} else if err != nil {
			return err
		}
		*e.Form.External.SecretAt(pasted.path) = name
		delete(e.Form.External.Pasted, pasted.path)
	}
	return nil
}

func (e *editing) keepSecret(path, noun, text string) (cluster.SecretName, error) {
	spec := new(e.Form.Document().Spec).WithDefaults()
	existing, err := e.service.TeamSecrets(e.ctx(), e.actor, spec.Team)
	if err != nil {
		return "", err
	}
	value, problems := team.ReadSecretValue(text)
	for _, use := range spec.ExternalSecretUses() {
		if use.Path != path {
			continue
		}
		if unfit := use.Check(value); unfit != nil {
			problems.Addf(path, "This %v.", unfit)
		}
	}
	if len(problems) > 0 {
		return "", problems
	}
	name := freeSecretName(spec.Name, noun, existing)
	_, _, err = e.service.SaveSecret(e.ctx(), e.actor, spec.Team, service.NewSecret{Name: name, Value: value, MustBeNew: true})
	return cluster.SecretName(name), err
}

func freeSecretName(clusterName, noun string, existing []service.SecretInfo) string {
	const roomForCluster = 24
	if !cluster.CheckName(new(cluster.Problems), "", clusterName) {
		clusterName = ""
	}
	first := cmp.Or(strings.TrimRight(clusterName[:min(len(clusterName), roomForCluster)], "-"), "workers") + "-" + noun
	name := first
	for number := 2; slices.ContainsFunc(existing, func(other service.SecretInfo) bool { return string(other.Name) == name }); number++ {
		name = fmt.Sprintf("%s-%d", first, number)
	}
	return name
}
