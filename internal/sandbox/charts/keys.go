package charts

// The keys are those of the cloud controller's chart 1.35.0, the CSI driver's
// 2.22.1 and cert-manager's 1.21.1, and stand for the other versions too.

const (
	tolerationKeys = "key:s operator:s value:s effect:s tolerationSeconds:n"
	valueFromKeys  = "secretKeyRef:o configMapKeyRef:o fieldRef:o resourceFieldRef:o"
	secretRefKeys  = "name:s key:s optional:b"
	resourceKeys   = "limits:o requests:o claims:a"
)

var cloudControllerKeys = schema{
	"": `args:o kind:s replicaCount:n env:o image:o monitoring:o nameOverride:s networking:o resources:o
		podSecurityContext:o securityContext:o selectorLabels:o strategy:o additionalTolerations:a
		nodeSelector:o affinity:o priorityClassName:s robot:o rbac:o serviceAccount:o podLabels:o
		podAnnotations:o extraVolumeMounts:a extraVolumes:a dnsPolicy:s dnsConfig:o`,
	"additionalTolerations":        tolerationKeys,
	"env":                          "*:o",
	"env.*":                        "value:s valueFrom:o",
	"env.*.valueFrom":              valueFromKeys,
	"env.*.valueFrom.secretKeyRef": secretRefKeys,
	"image":                        "repository:s tag:s pullSecrets:a",
	"monitoring":                   "enabled:b podMonitor:o",
	"monitoring.podMonitor":        "enabled:b labels:o annotations:o spec:o",
	"nodeSelector":                 "*:s",
	"rbac":                         "create:b",
	"resources":                    resourceKeys,
	"robot":                        "enabled:b",
	"serviceAccount":               "annotations:o",

	"networking":                                "enabled:b clusterCIDR:s network:o",
	"networking.network":                        "value:s valueFrom:o",
	"networking.network.valueFrom":              valueFromKeys,
	"networking.network.valueFrom.secretKeyRef": secretRefKeys,
}

const csiPodKeys = `image:o containerPorts:o service:o livenessProbe:o customLivenessProbe:o
	customReadinessProbe:o customStartupProbe:o resources:o podSecurityContext:o podLabels:o podAnnotations:o
	affinity:o nodeSelector:o tolerations:a updateStrategy:o priorityClassName:s schedulerName:s
	lifecycleHooks:o extraEnvVars:a extraVolumes:a extraVolumeMounts:a sidecars:a initContainers:a `

const (
	csiControllerContainers = "csiAttacher:o csiResizer:o csiProvisioner:o livenessProbe:o hcloudCSIDriver:o"
	csiNodeContainers       = "csiNodeDriverRegistrar:o livenessProbe:o hcloudCSIDriver:o"
)

var csiKeys = schema{
	"": `global:o nameOverride:s fullnameOverride:s namespaceOverride:s commonLabels:o commonAnnotations:o
		controller:o node:o serviceAccount:o metrics:o storageClasses:a`,
	"global":         "imagePullSecrets:a enableProvidedByTopology:b",
	"metrics":        "enabled:b serviceMonitor:o",
	"serviceAccount": "create:b name:s annotations:o automountServiceAccountToken:b",
	"storageClasses": "name:s defaultStorageClass:b reclaimPolicy:s annotations:o extraParameters:o",

	"controller": csiPodKeys + `replicaCount:n hcloudToken:o hcloudVolumeDefaultLocation:s volumeExtraLabels:o
		rbac:o podDisruptionBudget:o topologySpreadConstraints:a`,
	"controller.extraEnvVars":                        "name:s value:s valueFrom:o",
	"controller.extraEnvVars.valueFrom":              valueFromKeys,
	"controller.extraEnvVars.valueFrom.secretKeyRef": secretRefKeys,
	"controller.hcloudToken":                         "value:s file:s existingSecret:o",
	"controller.hcloudToken.existingSecret":          "name:s key:s",
	"controller.image":                               csiControllerContainers,
	"controller.nodeSelector":                        "*:s",
	"controller.podDisruptionBudget":                 "create:b minAvailable maxUnavailable",
	"controller.rbac":                                "create:b rules:a",
	"controller.resources":                           csiControllerContainers,
	"controller.tolerations":                         tolerationKeys,
	"controller.volumeExtraLabels":                   "*:s",

	"node":              csiPodKeys + "hostNetwork:b serviceAccountName:s kubeletDir:s",
	"node.extraEnvVars": "name:s value:s valueFrom:o",
	"node.image":        csiNodeContainers,
	"node.nodeSelector": "*:s",
	"node.resources":    csiNodeContainers,
	"node.tolerations":  tolerationKeys,
}

const certManagerPodKeys = `affinity:o automountServiceAccountToken:b containerSecurityContext:o
	enableServiceLinks:b extraArgs:a extraEnv:a image:o nodeSelector:o podAnnotations:o podLabels:o resources:o
	runtimeClassName:s securityContext:o serviceAccount:o tolerations:a volumeMounts:a volumes:a `

const certManagerDeploymentKeys = certManagerPodKeys + `config:o deploymentAnnotations:o featureGates:s
	networkPolicy:o podDisruptionBudget:o replicaCount:n serviceAnnotations:o serviceLabels:o strategy:o
	topologySpreadConstraints:a `

var certManagerKeys = schema{
	"": certManagerDeploymentKeys + `acmesolver:o approveSignerNames:a cainjector:o clusterResourceNamespace:s
		crds:o creator:s disableAutoApproval:b dns01RecursiveNameservers:s dns01RecursiveNameserversOnly:b
		enableCertificateOwnerRef:b enabled:b extraContainers:a extraObjects:a fullnameOverride:s global:o
		hostAliases:a http_proxy:s https_proxy:s imageNamespace:s imageRegistry:s ingressShim:o installCRDs:b
		livenessProbe:o maxConcurrentChallenges:n nameOverride:s namespace:s no_proxy:s podDnsConfig:o
		podDnsPolicy:s prometheus:o serviceIPFamilies:a serviceIPFamilyPolicy:s startupapicheck:o webhook:o`,
	"acmesolver": "image:o runtimeClassName:s",
	"cainjector": certManagerDeploymentKeys + "enabled:b",
	"crds":       "enabled:b keep:b",
	"global": `commonLabels:o hostUsers:b imagePullSecrets:a leaderElection:o logLevel:n nodeSelector:o
		podSecurityPolicy:o priorityClassName:s rbac:o revisionHistoryLimit:n runtimeClassName:s`,
	"image":          "digest:s name:s pullPolicy:s registry:s repository:s tag:s",
	"ingressShim":    "defaultIssuerGroup:s defaultIssuerKind:s defaultIssuerName:s",
	"prometheus":     "enabled:b podmonitor:o servicemonitor:o",
	"resources":      resourceKeys,
	"serviceAccount": "annotations:o automountServiceAccountToken:b create:b labels:o name:s",
	"startupapicheck": certManagerPodKeys + `backoffLimit:n enabled:b jobAnnotations:o rbac:o timeout:s
		ttlSecondsAfterFinished`,
	"tolerations": tolerationKeys,
	"webhook": certManagerDeploymentKeys + `apiserverClientCertSubjects:s clientCAFile:s
		enableClientVerification:b hostNetwork:b livenessProbe:o loadBalancerIP:s mutatingWebhookConfiguration:o
		mutatingWebhookConfigurationAnnotations:o readinessProbe:o securePort:n serviceIPFamilies:a
		serviceIPFamilyPolicy:s serviceType:s timeoutSeconds:n url:o validatingWebhookConfiguration:o
		validatingWebhookConfigurationAnnotations:o`,
}
