package views

import (
	"slices"

	"github.com/k3yard/k3yard/internal/outputs"
)

const (
	notKnownYet = "Not known yet"
	noValue     = "–"
)

// HasOutputs reports whether the tab shows what scripts are told.
func (t Tab) HasOutputs() bool { return t.Slug == "outputs" }

func (c Cluster) outputsURL(format string) string {
	return ClusterURL(c.Name(), "outputs", "download") + "?format=" + format
}

func (c Cluster) subnetRanges() []string {
	var ranges []string
	for _, subnet := range c.Outputs.Network.Subnets {
		ranges = append(ranges, subnet.Range)
	}
	return ranges
}

func endpointURLs(endpoints []outputs.EndpointOutput) []string {
	var urls []string
	for _, endpoint := range endpoints {
		urls = append(urls, endpoint.URL)
	}
	return urls
}

func mirroredRegistries(mirrors []outputs.MirrorOutput) []string {
	var registries []string
	for _, mirror := range mirrors {
		registries = append(registries, mirror.Registry)
	}
	return registries
}

func withoutEmpty(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
}
