package service

import (
	"context"
	"slices"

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
	workloads := map[string][]cluster.Workload{}
	err = s.askOfAddons(ctx, c, func(ctx context.Context, client *kube.Client) (err error) {
		for _, a := range addonsOf(c) {
			if workloads[a.Name], err = client.Workloads(ctx, a); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		reading.Trouble = err.Error()
	} else {
		reading.Workloads = workloads
	}
	return reading, nil
}

// AddonLog reads the end of the log of an add-on's job. Like a node's, it can hold what viewers and other members must not see.
func (s *Service) AddonLog(ctx context.Context, actor Actor, name, addonName string) (log string, err error) {
	c, err := s.changeable(actor, name, "cluster.read-addon-log")
	if err != nil {
		return "", err
	}
	addons := addonsOf(c)
	i := slices.IndexFunc(addons, func(a addon.Addon) bool { return a.Name == addonName })
	if i < 0 {
		return "", refuse(NotFound, "The cluster has no add-on %s.", cluster.Quote(addonName))
	}
	err = s.askOfAddons(ctx, c, func(ctx context.Context, client *kube.Client) (err error) {
		if log, err = client.ChartLog(ctx, addons[i], addonLogLines); err == nil {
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

func addonsOf(c *cluster.Cluster) []addon.Addon {
	return slices.DeleteFunc(addon.Catalogue(), func(a addon.Addon) bool {
		return !slices.ContainsFunc(c.Status.Addons, func(status cluster.AddonStatus) bool { return status.Name == a.Name })
	})
}
