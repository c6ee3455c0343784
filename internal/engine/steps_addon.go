package engine

import (
	"context"
	"errors"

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
		return client.RemoveChart(ctx, step.Subject)
	case plan.ReportAddonFailed:
		log, _ := client.ChartLog(ctx, step.Chart.Addon, maxLogLines)
		return &blockedError{
			message: "Helm could not apply " + step.Chart.Title + " " + step.Chart.Version + ". Nothing has been uninstalled.",
			advice:  "Retry when the cause is mended.", log: log,
		}
	}
	// The first of its writes already ends the step, which must not cut the others short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceTimeout)
	defer cancel()
	if err = client.ApplyChart(ctx, step.Chart, c.Retries); errors.Is(err, kube.ErrForeignChart) {
		return &blockedError{
			message: "The cluster has a HelmChart " + step.Subject + " in kube-system that k3yard did not make.",
			advice:  "k3yard leaves it alone. Switch the add-on off, or delete that HelmChart and retry.",
		}
	}
	return err
}

func (j *journal) addonChanges(before, after []cluster.AddonStatus) {
	was, is := addonStates(before), addonStates(after)
	for _, a := range after {
		if a.Installed && was[a.Name] != cluster.AddonInstalled {
			j.add(cluster.LogInfo, a.Title+" "+a.Version+" is installed")
		}
	}
	for _, a := range before {
		if a.State == cluster.AddonUninstalling && is[a.Name] == "" {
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
