package charts

import (
	"cmp"
	"strings"
)

const (
	reloaderDefaults = "{image: {tag: v1.4.21}, reloader: {watchGlobally: true, rbac: {enabled: true}}}"
	headlampDefaults = "clusterRoleBinding: {create: true, clusterRoleName: cluster-admin}"
)

// The keys are those of Reloader's chart 2.2.16.
var reloaderKeys = schema{
	"":      "global:o kubernetes:o nameOverride:s fullnameOverride:s namespace:s image:o reloader:o",
	"image": "name:s repository:s tag:s digest:s pullPolicy:s",
	"reloader": `autoReloadAll:b isArgoRollouts:b isOpenshift:b ignoreSecrets:b ignoreConfigMaps:b ignoreJobs:b
		ignoreCronJobs:b reloadOnCreate:b reloadOnDelete:b syncAfterRestart:b reloadStrategy:s ignoreNamespaces:s
		namespaceSelector:s resourceLabelSelector:s logFormat:s logLevel:s watchGlobally:b namespaces enableHA:b
		enablePProf:b enableCSIIntegration:b pprofAddr:s readOnlyRootFileSystem:b legacy:o matchLabels:o
		enableMetricsByNamespace:b deployment:o service:o rbac:o serviceAccount:o custom_annotations:o
		serviceMonitor:o podMonitor:o podDisruptionBudget:o netpol:o verticalPodAutoscaler:o webhookUrl:s`,
	"reloader.rbac": "enabled:b labels:o",
}

// The keys are those of Headlamp's chart 0.45.0.
var headlampKeys = schema{
	"": `replicaCount:n image:o imagePullSecrets:a nameOverride:s fullnameOverride:s namespaceOverride:s
		initContainers:a extraContainers:a config:o env:a automountServiceAccountToken:b serviceAccount:o
		clusterRoleBinding:o deploymentAnnotations:o podAnnotations:o podLabels:o hostUsers:b podSecurityContext:o
		securityContext:o service:o volumeMounts:a volumes:a persistentVolumeClaim:o ingress:o httpRoute:o
		resources:o nodeSelector:o tolerations:a affinity:o hostAliases:a topologySpreadConstraints:a
		priorityClassName:s probes:o pluginsManager:o podDisruptionBudget:o extraManifests:a`,
	"clusterRoleBinding": "create:b clusterRoleName:s annotations:o",
	"config": `inCluster:b inClusterContextName:s baseURL:s sessionTTL:n unsafeUseServiceAccountToken:b
		serviceAccountTokenPath:s oidc:o pluginsDir:s staticPlugins:o enableHelm:b watchPlugins:b podDebugImage:s
		nodeShellImage:s nodeShellNamespace:s clusterInventory:o extraArgs:a`,
	"config.oidc": `secret:o clientID:s clientSecret:s issuerURL:s scopes:s callbackURL:s validatorClientID:s
		validatorIssuerURL:s useAccessToken:b usePKCE:b useCookie:b externalSecret:o meUserInfoURL:s`,
	"config.oidc.secret": "create:b name:s",
	"image":              "registry:s repository:s pullPolicy:s tag:s",
	"ingress":            "enabled:b annotations:o labels:o ingressClassName:s hosts:a tls:a",
}

// Program is the one Deployment of Reloader's or Headlamp's chart. Its service account has the same name.
type Program struct {
	Name, Image string
	// Binding gives the account ClusterRole everywhere. Both are empty if the chart makes none.
	Binding, ClusterRole string
}

type programValues struct {
	Image              struct{ Tag string }
	ClusterRoleBinding struct {
		Create          bool
		ClusterRoleName string
	}
	Reloader struct {
		WatchGlobally bool
		RBAC          struct{ Enabled bool }
	}
}

func checkProgram(r Release) error { return r.Values.decode(&programValues{}) }

// Program reports false for a release of any other chart. name is the release's.
func (r Release) Program(name string) (Program, bool) {
	var v programValues
	if r.Values.decode(&v) != nil {
		return Program{}, false
	}
	switch r.Chart {
	case ReloaderChart:
		p := Program{Name: name + "-" + r.Chart, Image: "ghcr.io/stakater/reloader:" + v.Image.Tag}
		if v.Reloader.WatchGlobally && v.Reloader.RBAC.Enabled {
			p.Binding, p.ClusterRole = p.Name+"-role-binding", p.Name+"-role"
		}
		return p, true
	case HeadlampChart:
		p := Program{Name: name, Image: "ghcr.io/headlamp-k8s/headlamp:" + cmp.Or(v.Image.Tag, "v"+r.Version)}
		if !strings.Contains(name, r.Chart) {
			p.Name += "-" + r.Chart
		}
		if v.ClusterRoleBinding.Create {
			p.Binding, p.ClusterRole = p.Name+"-admin", v.ClusterRoleBinding.ClusterRoleName
		}
		return p, true
	default:
		return Program{}, false
	}
}
