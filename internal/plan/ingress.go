package plan

import (
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// ingressBalancer finds what the cloud controller has made of one of the ingress's Services.
func (s situation) ingressBalancer(entry cluster.IngressEntry) (cloud.Resource, bool) {
	return first(s.Cloud.Resources, func(r cloud.Resource) bool {
		return r.Kind == cloud.Balancer && r.Name == entry.Name && r.ServiceUID != "" && s.owns(r)
	})
}

func (s situation) absorbIngress() {
	s.Ingress = nil
	for _, entry := range s.IngressEntries() {
		if r, exists := s.ingressBalancer(entry); exists && r.State == cloud.Available {
			s.Ingress = append(s.Ingress, s.describeBalancer(r))
		}
	}
}

// missingIngress lists the locations in which the ingress has no address yet.
func (s situation) missingIngress() []string {
	var locations []string
	for _, entry := range s.IngressEntries() {
		if !wants(s.Ingress, cluster.Balancer{Name: entry.Name}) {
			locations = append(locations, entry.Location)
		}
	}
	return locations
}

func (s situation) ingressSteps() []Step {
	if s.settled() || !s.Cloud.Known || len(s.missingIngress()) == 0 || !s.chartCurrent(string(cluster.Traefik)) {
		return nil
	}
	var steps []Step
	for _, location := range s.missingIngress() {
		steps = append(steps, step(AwaitIngress, location))
	}
	return steps
}
