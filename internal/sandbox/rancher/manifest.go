package rancher

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// The names of the agent's objects.
const (
	Namespace = "cattle-system"
	AgentName = "cattle-cluster-agent"
	// AgentBinding makes the agent's account an administrator.
	AgentBinding = "cattle-admin-binding"
)

// agentObjects keep two oddities of Rancher's: an empty first document, and a ClusterRoleBinding with a namespace.
const agentObjects = `
---
{apiVersion: v1, kind: Namespace, metadata: {name: cattle-system}}
---

{apiVersion: v1, kind: ServiceAccount, metadata: {name: cattle, namespace: cattle-system}}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cattle-admin-binding, namespace: cattle-system}
subjects: [{kind: ServiceAccount, name: cattle, namespace: cattle-system}]
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cattle-admin}
---
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, namespace: cattle-system}
data: {token: %[2]q, namespace: ""}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cattle-admin}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}, {nonResourceURLs: ["*"], verbs: ["*"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cattle-cluster-agent, namespace: cattle-system}
spec:
  selector: {matchLabels: {app: cattle-cluster-agent}}
  template:
    metadata: {labels: {app: cattle-cluster-agent}}
    spec:
      serviceAccountName: cattle
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}]
      containers:
        - name: cluster-register
          image: rancher/rancher-agent:v2.15.0
          env:
            - {name: CATTLE_SERVER, value: %[3]q}
            - {name: CATTLE_CA_CHECKSUM, value: %[4]q}
            - {name: CATTLE_CREDENTIAL_NAME, value: %[1]s}
---
apiVersion: v1
kind: Service
metadata: {name: cattle-cluster-agent, namespace: cattle-system}
spec:
  selector: {app: cattle-cluster-agent}
  ports: [{name: http, port: 80, protocol: TCP}]
`

func checksum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func manifest(state *State, r *http.Request) reply {
	token, id, _ := strings.Cut(strings.TrimSuffix(r.PathValue("file"), ".yaml"), "_")
	if c := state.cluster(id); c == nil || !slices.Contains(c.Tokens, token) || state.ServerURL == "" {
		return text(http.StatusBadRequest, "cluster not found or invalid token")
	}
	secret := "cattle-credentials-" + checksum(token)[:10]
	return text(http.StatusOK, fmt.Sprintf(agentObjects, secret, base64.StdEncoding.EncodeToString([]byte(token)), state.ServerURL, checksum(state.CA)))
}
