package charts

import (
	"errors"
	"fmt"
	"strings"
)

// RancherChart is also the name of its Deployment.
const RancherChart = "rancher"

// rancherLimits has the first Kubernetes minor that each line's kubeVersion refuses.
var rancherLimits = map[string]uint{"2.13.": 35, "2.14.": 36, "2.15.": 37}

// The keys are those of version 2.15.0, and those that its templates read without a default.
var rancher = chart{
	name: RancherChart, repo: "https://releases.rancher.com/server-charts/latest",
	versions: []string{"2.13.8", "2.14.3", "2.14.4", "2.15.0"},
	keys: schema{
		"": `additionalTrustedCAs:b addLocal:s agentTLSMode:s aggregationRegistrationTimeout antiAffinity:s auditLog:o bootstrapPassword:s
			cacheSyncTimeout certmanager:o customLogos:o debug:b extraEnv:a extraNodeSelectorTerms extraObjects:a extraTolerations features:s
			fleet gateway:o hostname:s hostNetwork:b hostPort:n image:o imagePullSecrets:a ingress:o letsEncrypt:o livenessProbe:o
			networkExposure:o noDefaultAdmin noProxy:s postDelete:o preUpgrade:o priorityClassName:s privateCA:b proxy:s rancherNamespaces:o
			readinessProbe:o replicas:n resources:o service:o startupProbe:o systemDefaultRegistry:s systemRegistryInheritsPullSecrets:b
			tls:s topologyKey:s useBundledSystemChart:b webhook`,
		"ingress":     "enabled:b includeDefaultExtraAnnotations:b extraAnnotations:o configurationSnippet:s ingressClassName:s pathType:s path:s servicePort:n tls:o",
		"ingress.tls": "source:s secretName:s",
	},
	defaults: "ingress: {tls: {source: rancher}}",
	check: func(r Release) error {
		if err := decodes[RancherValues](r); err != nil || r.Rancher().Hostname != "" {
			return err
		}
		return errors.New(`Ingress "rancher" is invalid: spec.tls[0].hosts[0]: Invalid value: ""`) //nolint:staticcheck // Kubernetes names the kind first.
	},
	// The Issuer fails the install where cert-manager has not defined its kind.
	files: files{"templates/issuer.yaml": `
{{ if ne .Values.ingress.tls.source "secret" }}
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: rancher}, spec: {ca: {secretName: tls-rancher}}}
{{ end }}
`},
}

// RancherValues are those that the stand-in acts on.
type RancherValues struct {
	Hostname, BootstrapPassword string
	Ingress                     struct {
		IngressClassName string
		TLS              struct{ Source string }
	}
}

// Rancher is for a release of that chart.
func (r Release) Rancher() RancherValues { return read[RancherValues](r) }

// CheckKubernetes is Helm's check of a chart's kubeVersion.
func (r Release) CheckKubernetes(minor uint) error {
	for line, limit := range rancherLimits {
		if r.Chart == RancherChart && strings.HasPrefix(r.Version, line) && minor >= limit {
			return fmt.Errorf("chart requires kubeVersion: < 1.%d.0-0 which is incompatible with Kubernetes v1.%d", limit, minor)
		}
	}
	return nil
}
