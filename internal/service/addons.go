package service

import (
	"context"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
)

const addonLogLines = 200

// AddonReading is a cluster's add-ons, with what Kubernetes says of them now.
type AddonReading struct {
	Addons []cluster.AddonStatus
	// Workloads are by add-on. They are nil if Kubernetes could not be asked, and Trouble says why.
	Workloads map[string][]cluster.Workload
	Trouble   string
}

// ReadAddons asks Kubernetes for the workloads of a cluster's add-ons.
func (s *Service) ReadAddons(ctx context.Context, actor Actor, name string) (AddonReading, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return AddonReading{}, err
	}
	reading := AddonReading{Addons: c.Status.Addons}
	if len(reading.Addons) == 0 {
		return reading, nil
	}
	var workloads map[cluster.Release][]cluster.Workload
	err = s.askOfAddons(ctx, c, func(ctx context.Context, client *kube.Client) (err error) {
		workloads, err = client.Workloads(ctx)
		return err
	})
	if err != nil {
		reading.Trouble = err.Error()
		return reading, nil //nolint:nilerr // The last states are still worth showing.
	}
	reading.Workloads = map[string][]cluster.Workload{}
	for _, a := range addonsOf(c) {
		reading.Workloads[a.Name] = workloads[a.Release()]
	}
	return reading, nil
}

// AddonLog reads the end of the log of an add-on's job. Like a node's, it can hold what viewers and other members must not see.
func (s *Service) AddonLog(ctx context.Context, actor Actor, name, addonName string) (log string, err error) {
	c, err := s.changeable(actor, name, "cluster.read-addon-log")
	if err != nil {
		return "", err
	}
	a, known := addon.Named(addonsOf(c), addonName)
	if !known {
		return "", refuse(NotFound, "The cluster has no add-on %s.", cluster.Quote(addonName))
	} else if a.HostsOnly() {
		return "", nil
	}
	err = s.askOfAddons(ctx, c, func(ctx context.Context, client *kube.Client) (err error) {
		if log, err = client.ChartLog(ctx, a, addonLogLines); err == nil {
			log, err = s.engine.Redact(c, log)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return log, nil
}

func (s *Service) askOfAddons(ctx context.Context, c *cluster.Cluster, ask func(context.Context, *kube.Client) error) error {
	if !c.Founded {
		return refuse(Conflict, "The control plane has not come up yet.")
	}
	return s.askKube(ctx, c, ask)
}

// addonsOf lists the add-ons that the status has, which may have left the spec.
func addonsOf(c *cluster.Cluster) []addon.Addon {
	var addons []addon.Addon
	inSpec := addon.Of(&c.Spec)
	for _, status := range c.Status.Addons {
		a, known := addon.Named(inSpec, status.Name)
		if !known {
			a = addon.Former(cluster.KubeChart{Name: status.Name, Namespace: status.Namespace, Version: status.Version})
		}
		addons = append(addons, a)
	}
	return addons
}
