//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	chartsPath = "/apis/helm.cattle.io/v1/helmcharts"
	// inputsAnnotation tells whether a Job is for the chart as it is now.
	inputsAnnotation = "helmcharts.helm.cattle.io/configHash"
)

type helmChart struct {
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Metadata   metadata    `json:"metadata"`
	Spec       charts.Spec `json:"spec"`
	Status     struct {
		JobName string `json:"jobName"`
	} `json:"status"`
}

func (c helmChart) jobName() string { return "helm-install-" + c.Metadata.Name }

func (s *server) reconcileCharts(ctx context.Context) error {
	if s.config.Critical.DisableHelmController {
		return nil
	}
	var all list[helmChart]
	err := s.kube.get(ctx, chartsPath, &all)
	for _, chart := range all.Items {
		if chartErr := s.reconcileChart(ctx, chart); chartErr != nil {
			err = errors.Join(err, fmt.Errorf("chart %s: %w", chart.Metadata.Name, chartErr))
		}
	}
	return err
}

func (s *server) reconcileChart(ctx context.Context, chart helmChart) error {
	secrets, err := s.secretsIn(ctx, chart.Metadata.Namespace)
	if err != nil {
		return err
	}
	release, verdict := charts.Install(chart.Spec, secrets)
	target := cmp.Or(chart.Spec.TargetNamespace, chart.Metadata.Namespace)
	if err := s.findNamespace(ctx, target, chart.Spec.CreateNamespace); hasStatus(err, http.StatusNotFound) {
		verdict = errors.Join(verdict, fmt.Errorf("namespaces %q not found", target))
	} else if err != nil {
		return err
	}
	done, err := s.runJob(ctx, chart, verdict)
	if err := errors.Join(verdict, err); err != nil || !done || release.Chart != charts.CloudControllerChart {
		return err
	}
	return s.runCloudController(ctx, release, target)
}

func (s *server) findNamespace(ctx context.Context, name string, create bool) error {
	err := s.kube.get(ctx, "/api/v1/namespaces/"+name, nil)
	if !create || !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return s.kube.post(ctx, "/api/v1/namespaces", struct {
		Metadata metadata `json:"metadata"`
	}{metadata{Name: name}}, nil)
}

func (s *server) secretsIn(ctx context.Context, namespace string) (charts.Secrets, error) {
	var all list[secret]
	err := s.kube.get(ctx, secretsPath(namespace), &all)
	return func(name, key string) (string, bool) {
		for _, secret := range all.Items {
			if value, ok := secret.Data[key]; ok && secret.Metadata.Name == name {
				return string(value), true
			}
		}
		return "", false
	}, err
}

// runJob keeps the chart's Job up to date and reports whether it has succeeded.
func (s *server) runJob(ctx context.Context, chart helmChart, verdict error) (bool, error) {
	wanted, err := installJob(chart, verdict)
	if err != nil {
		return false, err
	}
	jobs := jobsPath(chart.Metadata.Namespace)
	var current job
	err = s.kube.get(ctx, jobs+"/"+chart.jobName(), &current)
	switch {
	case hasStatus(err, http.StatusNotFound):
		return false, s.kube.post(ctx, jobs, wanted, nil)
	case err != nil:
		return false, err
	case current.Metadata.Annotations[inputsAnnotation] != wanted.Metadata.Annotations[inputsAnnotation]:
		return false, s.kube.call(ctx, http.MethodDelete, jobs+"/"+chart.jobName()+"?propagationPolicy=Background", nil, nil)
	case chart.Status.JobName == "":
		chart.Status.JobName = chart.jobName()
		path := fmt.Sprintf("/apis/helm.cattle.io/v1/namespaces/%s/helmcharts/%s/status", chart.Metadata.Namespace, chart.Metadata.Name)
		err = s.kube.call(ctx, http.MethodPut, path, chart, nil)
	}
	return current.Status.Succeeded > 0, err
}

// installJob is a real Job with the placement of Helm's, so the real scheduler
// decides whether it can run. Its pod only prints the verdict and exits by it.
func installJob(chart helmChart, verdict error) (job, error) {
	message, status := "installed", "0"
	if verdict != nil {
		message, status = "Error: INSTALLATION FAILED: "+verdict.Error(), "1"
	}
	inputs, err := json.Marshal(chart.Spec)
	placement := chart.Spec.JobPlacement()

	j := job{Metadata: metadata{
		Name:            chart.jobName(),
		Labels:          map[string]string{"helmcharts.helm.cattle.io/chart": chart.Metadata.Name},
		Annotations:     map[string]string{inputsAnnotation: fmt.Sprintf("%x", sha256.Sum256(append(inputs, message...)))},
		OwnerReferences: []owner{{APIVersion: "helm.cattle.io/v1", Kind: "HelmChart", Name: chart.Metadata.Name, UID: chart.Metadata.UID}},
	}}
	j.Spec.BackoffLimit = *cmp.Or(chart.Spec.BackOffLimit, new(int32(1000)))
	j.Spec.Template.Spec = podSpec{
		RestartPolicy: "OnFailure",
		HostNetwork:   chart.Spec.Bootstrap,
		NodeSelector:  placement.NodeSelector,
		Containers: []container{{
			Name: "helm", Image: "localhost/busybox:1",
			Command: []string{"sh", "-c", `echo "$1"; exit "$2"`, "helm", message, status},
		}},
	}
	for _, t := range placement.Tolerations {
		j.Spec.Template.Spec.Tolerations = append(j.Spec.Template.Spec.Tolerations, toleration(t))
	}
	return j, err
}
