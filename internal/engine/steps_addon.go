package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/plan"
)

func (r *runner) performOnAddon(ctx context.Context, c *cluster.Cluster, step plan.Step) error {
	client, err := r.kube.awaitClient(ctx)
	if err != nil {
		return err
	}
	switch step.Action {
	case plan.RemoveAddon:
		if step.Subject == cluster.RancherAddon {
			if err := client.UnguardRancherName(ctx); err != nil {
				return err
			}
		}
		return client.RemoveChart(ctx, step.Subject)
	case plan.ReportAddonFailed:
		log, _ := client.ChartLog(ctx, step.Chart.Addon, maxLogLines)
		return &blockedError{
			message: "Helm could not apply " + step.Chart.Label() + ". Nothing has been uninstalled.",
			advice:  "Retry when the cause is mended.", log: log,
		}
	}
	chart, err := r.unseal(c, step.Chart)
	if err != nil {
		return err
	}
	// The first of its writes already ends the step, which must not cut the others short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceTimeout)
	defer cancel()
	if err = client.ApplyChart(ctx, chart, c.Retries); errors.Is(err, kube.ErrForeignChart) {
		return &blockedError{
			message: "The cluster has a HelmChart " + step.Subject + " in kube-system that k3yard did not make.",
			advice:  "k3yard leaves it alone. Switch the add-on off or rename it, or delete that HelmChart and retry.",
		}
	} else if errors.Is(err, kube.ErrForeignRelease) {
		return &blockedError{
			message: fmt.Sprintf("Helm has a release %s in %s that k3yard does not manage.", chart.Name, chart.Namespace),
			advice: fmt.Sprintf("Switch the add-on off, or uninstall the release and retry. To have k3yard take it over, with k3yard's values in place of its own, "+
				"run kubectl -n %s label secret -l owner=helm,name=%s %s=true and retry.", chart.Namespace, chart.Name, kube.AdoptLabel),
		}
	}
	return err
}

// unseal renders a planned chart again, with the secrets and the user data that a plan does not hold.
func (r *runner) unseal(c *cluster.Cluster, planned addon.Chart) (chart addon.Chart, err error) {
	in := planned.Inputs
	if in.Autoscaling.Groups = slices.Clone(in.Autoscaling.Groups); len(in.Autoscaling.Groups) > 0 {
		if err := r.fillUserData(c, &in.Autoscaling); err != nil {
			return chart, err
		}
	}
	if name := in.Spec.Addons.OverridesOf(planned.Name).ValuesSecret; name != "" {
		if in.Secrets, err = r.secretValues(c); err != nil {
			return chart, err
		}
		if in.Secrets[name] == "" {
			return chart, fmt.Errorf("the secret %s cannot be read", name)
		}
	}
	in.RancherPassword = r.secrets.RancherPassword()
	return planned.Render(in), nil
}

func (j *journal) addonChanges(before, after []cluster.AddonStatus) {
	was, is := addonStates(before), addonStates(after)
	for _, a := range after {
		if a.Installed && was[a.Name] != cluster.AddonInstalled {
			j.add(cluster.LogInfo, strings.TrimSpace(a.Title+" "+a.Version)+" is installed")
		}
	}
	for _, a := range before {
		if a.Off && is[a.Name] == "" {
			j.add(cluster.LogInfo, a.Title+" is uninstalled")
		}
	}
}

func addonStates(addons []cluster.AddonStatus) map[string]cluster.AddonState {
	states := map[string]cluster.AddonState{}
	for _, a := range addons {
		if states[a.Name] = a.State; a.Installed {
			states[a.Name] = cluster.AddonInstalled // Older records have no state.
		}
	}
	return states
}

// Redact takes the cluster's secrets and its account's token out of a text.
func (e *Engine) Redact(c *cluster.Cluster, text string) (string, error) {
	r, err := e.runnerOf(c)
	if err != nil {
		return "", err
	}
	return r.redact(text), nil
}
