package charts

// The keys are those of Cilium's chart 1.20.0.
var ciliumKeys = schema{
	"": `namespaceOverride:s commonLabels:o upgradeCompatibility debug:o rbac:o imagePullSecrets:a iptablesRandomFully:b
		kubeConfigPath:s k8sServiceHostRef:o k8sServiceHost:s k8sServicePort k8sServiceLookupConfigMapName:s
		k8sServiceLookupNamespace:s k8sClientRateLimit:o k8sClientExponentialBackoff:o cluster:o serviceAccounts:o
		terminationGracePeriodSeconds:n agent:b name:s rollOutCiliumPods:b configDriftDetection:o image:o scheduling:o affinity:o
		nodeSelector:o tolerations:a priorityClassName:s dnsPolicy:s extraContainers:a extraInitContainers:a extraArgs:a extraEnv:a
		extraHostPathMounts:a extraVolumes:a extraVolumeMounts:a extraConfig:o annotations:o podSecurityContext:o podAnnotations:o
		podLabels:o resources:o initResources:o securityContext:o minReadySeconds:n updateStrategy:o aksbyocni:o autoDirectNodeRoutes
		directRoutingSkipUnreachable:b annotateK8sNode:b azure:o alibabacloud:o bandwidthManager:o nat46x64Gateway:o
		l2announcements:o l2podAnnouncements:o bgpControlPlane:o pmtuDiscovery:o bpf:o bpfClockProbe:b cleanBpfState:b cleanState:b
		waitForKubeProxy:b cni:o connectivityProbeFrequencyRatio conntrackGCInterval:s conntrackGCMaxInterval:s crdWaitTimeout:s
		datapathPlugins:o daemon:o tmpVolume:o devices forceDeviceDetection:b ciliumEndpointSlice:o identityManagementMode:s
		envoyConfig:o ingressController:o gatewayAPI:o enableXTSocketFallback:b encryption:o endpointHealthChecking:o
		endpointPolicyUpdateTimeoutDuration endpointRoutes:o k8sNetworkPolicy:o k8sClusterNetworkPolicy:o
		endpointLockdownOnMapOverflow:b eni:o gke:o preferIpv6:b healthChecking:b healthPort:n healthCheckICMPFailureThreshold:n
		hostFirewall:o enableNoServiceEndpointsRoutable:b socketLB:o certgen:o hubble:o identityAllocationMode:s
		identityChangeGracePeriod:s installNoConntrackIptablesRules:b ipam:o defaultLBServiceIPAM:s nodeIPAM:o apiRateLimit
		ipMasqAgent:o ipv4:o ipv6:o k8s:o keepDeprecatedLabels:b keepDeprecatedProbes:b startupProbe:o livenessProbe:o
		readinessProbe:o kubeProxyReplacement kubeProxyReplacementHealthzBindAddr:s l2NeighDiscovery:o l7Proxy:b
		localRedirectPolicy:b localRedirectPolicies:o logSystemLoad:b maglev:o enableIPv4Masquerade enableIPv6Masquerade:b
		enableMasqueradeRouteSource:b enableIPv4BIGTCP:b enableIPv6BIGTCP:b nat:o egressGateway:o vtep:o ipv4NativeRoutingCIDR:s
		ipv6NativeRoutingCIDR:s nativeRoutingCIDRFromClusterPool:b monitor:o loadBalancer:o nodePort:o policyEnforcementMode:s
		policyCIDRMatchMode pprof:o prometheus:o dashboards:o envoy:o nodeSelectorLabels:b resourceQuotas:o
		secretsNamespaceAnnotations:o secretsNamespaceLabels:o sleepAfterInit:b synchronizeK8sNodes:b tls:o tunnelProtocol:s
		underlayProtocol:s routingMode:s tunnelPort:n tunnelSourcePortRange:s serviceNoBackendResponse:s policyDenyResponse:s MTU:n
		disableEndpointCRD:b wellKnownIdentities:o etcd:o operator:o nodeinit:o preflight:o enableCriticalPriorityClass:b
		clustermesh:o cgroup:o sysctlfix:o agentNotReadyTaintKey:s dnsProxy:o sctp:o enableNonDefaultDenyPolicies:b authentication:o
		enableInternalTrafficPolicy:b enableLBIPAM:b standaloneDnsProxy:o`,
	"cni": `install:b uninstall:b chainingMode chainingTarget exclusive:b logFile:s customConf:b confPath:s binPath:s configMap:s
		configMapKey:s confFileMountPath:s hostConfDirMountPath:s resources:o enableRouteMTUForCNIChaining:b iptablesRemoveAWSRules:b`,
	"encryption": "enabled:b type:s nodeEncryption:b strictMode:o ipsec:o wireguard:o ztunnel:o",
	"envoy": `xdsMode enabled baseID:n log:o connectTimeoutSeconds:n initialFetchTimeoutSeconds:n maxConcurrentRetries:n
		clusterMaxConnections:n clusterMaxPendingRequests:n clusterMaxRequests:n maxGlobalDownstreamConnections:n httpRetryCount:n
		maxRequestsPerConnection:n maxConnectionDurationSeconds:n idleTimeoutDurationSeconds:n streamIdleTimeoutDurationSeconds:n
		xffNumTrustedHopsL7PolicyIngress:n xffNumTrustedHopsL7PolicyEgress:n useOriginalSourceAddress:b policyRestoreTimeoutDuration
		httpUpstreamLingerTimeout image:o initContainers:a extraContainers:a extraArgs:a extraEnv:a extraHostPathMounts:a
		extraVolumes:a extraVolumeMounts:a terminationGracePeriodSeconds:n healthPort:n minReadySeconds:n updateStrategy:o
		rollOutPods:b bootstrapConfigMap nodeLocality:o annotations:o podSecurityContext:o podAnnotations:o podLabels:o resources:o
		startupProbe:o livenessProbe:o readinessProbe:o securityContext:o affinity:o nodeSelector:o tolerations:a priorityClassName
		dnsPolicy debug:o prometheus:o`,
	"ipam": "mode:s ciliumNodeUpdateRate:s multiPoolPreAllocation:s installUplinkRoutesForDelegatedIPAM:b operator:o nodeSpec:o",
	"k8s":  "requireIPv4PodCIDR:b requireIPv6PodCIDR:b apiServerURLs",
	"nodePort": `addresses bindProtection:b autoProtectPortRange:b enableHealthCheck:b enableHealthCheckLoadBalancerIP:b
		enableDynamicSourceLookup:b`,
	"operator": `enabled:b rollOutPods:b image:o replicas:n priorityClassName:s dnsPolicy:s updateStrategy:o affinity:o
		topologySpreadConstraints:a nodeSelector:o tolerations:a extraArgs:a extraEnv:a extraHostPathMounts:a extraVolumes:a
		extraVolumeMounts:a annotations:o hostNetwork:b hostUsers:b podSecurityContext:o podAnnotations:o podLabels:o
		podDisruptionBudget:o resources:o securityContext:o endpointGCInterval:s nodeGCInterval:s identityGCInterval:s
		identityHeartbeatTimeout:s pprof:o prometheus:o dashboards:o skipCRDCreation:b removeNodeTaints:b setNodeTaints
		setNodeNetworkStatus:b unmanagedPodWatcher:o`,
	"operator.tolerations": tolerationKeys,
}
