package views

import (
	"slices"
	"strings"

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

func cniText(cni outputs.CNIOutput) string {
	return strings.Join(withoutEmpty([]string{string(cni.Name), cni.Backend, either(cni.WireGuard, "encrypted", "")}), ", ")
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
		registries = append(registries, mirror.Registry+either(len(mirror.Endpoints) == 0, "", " from "+strings.Join(mirror.Endpoints, ", ")))
	}
	return registries
}

func withoutEmpty(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
}
