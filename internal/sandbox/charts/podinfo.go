package charts

// podinfo is a published chart that k3yard's catalogue does not have, to be installed as a user's own.
// Its keys are those of version 6.9.1. Its Deployment has the chart's name, whatever the release's is.
var podinfo = chart{
	name: "podinfo", repo: "https://stefanprodan.github.io/podinfo", oci: "oci://ghcr.io/stefanprodan/charts/podinfo",
	versions: []string{"6.9.0", "6.9.1"},
	keys: schema{
		"": `replicaCount:n logLevel:s host:s backend:s backends:a image:o ui:o faults:o service:o h2c:o config:o extraArgs:a tls:o
			certificate:o hpa:o cache:s redis:o serviceAccount:o securityContext:o podSecurityContext:o ingress:o linkerd:o
			serviceMonitor:o resources:o networkPolicies:o extraEnvs:a nodeSelector:o tolerations:a affinity:o podAnnotations:o
			topologySpreadConstraints:a podDisruptionBudget:o probes:o`,
		"ui": "color:s message:s logo:s",
	},
	defaults: `{replicaCount: 1, image: {repository: ghcr.io/stefanprodan/podinfo}, ui: {color: "#34577c", message: ""}, nodeSelector: {}, tolerations: []}`,
	check:    func(Release) error { return nil },
	files: files{"templates/deployment.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: podinfo}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {matchLabels: {app.kubernetes.io/name: podinfo}}
  template:
    metadata: {labels: {app.kubernetes.io/name: podinfo}}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: podinfo
          image: {{ .Values.image.repository }}
          env:
            - name: PODINFO_UI_COLOR
              value: {{ toJson .Values.ui.color }}
            - name: PODINFO_UI_MESSAGE
              value: {{ toJson .Values.ui.message }}
`},
}
