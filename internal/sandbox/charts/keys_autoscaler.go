package charts

import "strings"

// The keys are those of the autoscaler's chart 9.59.0.
var autoscalerKeys = schema{
	"": `affinity:o additionalLabels:o autoDiscovery:o autoscalingGroups:a autoscalingGroupsnamePrefix:a awsAccessKeyID awsRegion
		awsSecretAccessKey azureClientID azureClientSecret azureResourceGroup azureSubscriptionID azureTenantID
		azureUseManagedIdentityExtension:b azureUserAssignedIdentityID azureUseWorkloadIdentityExtension:b azureVMType:s
		azureEnableForceDelete:b azureEnableVMSSEtag:b civoApiUrl:s civoApiKey civoClusterID civoRegion cloudConfigPath
		cloudProvider:s clusterAPICloudConfigPath:s clusterAPIConfigMapsNamespace clusterAPIKubeconfigSecret clusterAPIMode:s
		clusterAPIWorkloadKubeconfigPath:s containerSecurityContext:o deployment:o dnsConfig:o dnsPolicy:s envFromConfigMap
		envFromSecret expanderPriorities:o extraArgs:o customArgs:a extraEnv:o extraEnvConfigMaps:o extraEnvSecrets:o
		extraObjects:a extraVolumeMounts:a extraVolumes:a extraVolumeSecrets:o initContainers:a fullnameOverride hostNetwork:b
		image:o kubeTargetVersionOverride kwokConfigMapName:s magnumCABundlePath:s magnumClusterName nameOverride nodeSelector:o
		podAnnotations:o podDisruptionBudget:o podLabels:o priorityClassName:s priorityConfigMapAnnotations:o prometheusRule:o
		rbac:o replicaCount:n resources:o revisionHistoryLimit:n securityContext:o service:o serviceMonitor:o tolerations:a
		topologySpreadConstraints:a updateStrategy:o vpa:o secretKeyRefNameOverride`,
	"autoscalingGroups":    "name:s minSize:n maxSize:n instanceType:s region:s",
	"extraEnvSecrets":      "*:o",
	"extraEnvSecrets.*":    "name:s key:s",
	"extraVolumeSecrets":   "*:o",
	"extraVolumeSecrets.*": "name:s mountPath:s items:a",
	"image":                "repository:s tag:s pullPolicy:s pullSecrets:a",
	"nodeSelector":         "*:s",
	"tolerations":          tolerationKeys,
}

// autoscalerEnv lists the variables that the Hetzner provider reads, less "HCLOUD_".
var autoscalerEnv = strings.Fields(`TOKEN ENDPOINT CLUSTER_CONFIG CLUSTER_CONFIG_FILE CLOUD_INIT IMAGE PUBLIC_IPV4 PUBLIC_IPV6
	SSH_KEY NETWORK FIREWALL SERVER_CREATION_TIMEOUT`)

// autoscalerFlags are the commoner of the program's flags. Any other counts as a typo.
var autoscalerFlags = strings.Fields(`v logtostderr stderrthreshold enforce-node-group-min-size scan-interval expander
	scale-down-enabled scale-down-delay-after-add scale-down-delay-after-delete scale-down-delay-after-failure
	scale-down-unneeded-time scale-down-unready-time scale-down-utilization-threshold skip-nodes-with-local-storage
	skip-nodes-with-system-pods skip-nodes-with-custom-controller-pods startup-taint max-node-provision-time
	balance-similar-node-groups ignore-daemonsets-utilization cordon-node-before-terminating max-nodes-total`)
