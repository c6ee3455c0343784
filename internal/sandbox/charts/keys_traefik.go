package charts

// The keys are those of Traefik's chart 41.3.0.
var traefikKeys = schema{
	"": `image:o commonLabels:o deployment:o podDisruptionBudget:o ingressClass:o core:o experimental:o gateway:o gatewayClass:o api:o
		ingressRoute:o updateStrategy:o readinessProbe:o livenessProbe:o startupProbe:o providers:o volumes:a
		additionalVolumeMounts:a log:o accessLog:o metrics:o ocsp:o tracing:o global:o additionalArguments:a env:a envFrom:a ports:o
		tlsOptions:o tlsStore:o service:o autoscaling:o persistence:o certificatesResolvers:o hostNetwork:b rbac:o serviceAccount:o
		serviceAccountAnnotations:o resources:o affinity:o nodeSelector:o tolerations:a topologySpreadConstraints:a
		priorityClassName:s securityContext:o podSecurityContext:o extraObjects:a namespaceOverride:s instanceLabelOverride:s
		versionOverride:s nameOverride:s fullnameOverride:s hub:o oci_meta:o offering_version:s enabled:b`,
	"deployment": `enabled:b kind:s replicas:n revisionHistoryLimit terminationGracePeriodSeconds:n minReadySeconds:n healthchecksPort
		healthchecksHost:s healthchecksScheme readinessPath:s livenessPath:s annotations:o labels:o podAnnotations:o podLabels:o
		additionalContainers:a additionalVolumes:a initContainers:a shareProcessNamespace:b hostUsers dnsPolicy:s dnsConfig:o
		hostAliases:a imagePullSecrets:a lifecycle:o runtimeClassName:s goMemLimitPercentage:n tmpVolume:o`,
	"ingressClass": "enabled:b isDefaultClass:b name:s",
	"providers":    "precedence:a kubernetesCRD:o kubernetesIngress:o kubernetesGateway:o file:o kubernetesIngressNGINX:o knative:o",
	"providers.kubernetesIngress": `enabled:b allowExternalNameServices:b allowEmptyServices:b crossProviderNamespaces:a disableIngressClassLookup:b ingressClass
		labelSelector namespaces:a publishedService:o ingressEndpoint:o nativeLBByDefault:b strictPrefixMatching:b`,
	"providers.kubernetesIngress.publishedService": "enabled:b pathOverride:s",
	"service": "enabled:b nameOverride:s single:b annotations:o annotationsTCP:o annotationsUDP:o labels:o spec:o additionalServices:o",
	"ports":   "*:o",
	"ports.*": `asDefault port:n expose:o exposedPort:n targetPort protocol:s nodePort allowACMEByPass:b http:o forwardedHeaders:o
		proxyProtocol:o transport:o uplink observability:o hostPort containerPort appProtocol http3:o hostIP`,
	"ports.*.expose":                           "*:b",
	"ports.*.proxyProtocol":                    "trustedIPs:a insecure:b",
	"service.annotations":                      "*:s",
	"service.additionalServices":               "*:o",
	"service.additionalServices.*":             "enabled:b single:b annotations:o annotationsTCP:o annotationsUDP:o labels:o spec:o",
	"service.additionalServices.*.annotations": "*:s",
}
