# The controller's objects, by the names under which a spec overrides them. It makes the definition of Plans itself.
serviceAccount:
  apiVersion: v1
  kind: ServiceAccount
  metadata: {name: system-upgrade}

# A Plan's jobs run under the same account, so it may also cordon and drain.
clusterRole:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: system-upgrade-controller}
  rules:
    - {apiGroups: [upgrade.cattle.io], resources: [plans, plans/status], verbs: [get, list, watch, create, update, patch, delete]}
    - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, create, update, patch]}
    - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update, patch]}
    - {apiGroups: [""], resources: [events], verbs: [get, create, update, patch]}
    - {apiGroups: [""], resources: [pods], verbs: [get, list, delete]}
    - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
    - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [system-upgrade-controller], verbs: [get, update]}
clusterRoleBinding:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: system-upgrade}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system-upgrade-controller}
  subjects: [{kind: ServiceAccount, namespace: system-upgrade, name: system-upgrade}]
role:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: system-upgrade-controller}
  rules:
    - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
    - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
roleBinding:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: system-upgrade}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: system-upgrade-controller}
  subjects: [{kind: ServiceAccount, namespace: system-upgrade, name: system-upgrade}]

settings:
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: default-controller-env}
  data:
    SYSTEM_UPGRADE_CONTROLLER_LEADER_ELECT: "true"
    SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS: "900"
    SYSTEM_UPGRADE_JOB_BACKOFF_LIMIT: "99"
    SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY: Always

deployment:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: system-upgrade-controller}
  spec:
    strategy: {type: Recreate}
    selector:
      matchLabels: {upgrade.cattle.io/controller: system-upgrade-controller}
    template:
      metadata:
        # A Plan's drain spares the pods that have this label.
        labels: {upgrade.cattle.io/controller: system-upgrade-controller}
      spec:
        serviceAccountName: system-upgrade
        nodeSelector: {node-role.kubernetes.io/control-plane: "true"}
        tolerations:
          - {key: CriticalAddonsOnly, operator: Exists}
          - {key: node-role.kubernetes.io/control-plane, operator: Exists}
          - {key: node-role.kubernetes.io/etcd, operator: Exists}
        containers:
          - name: system-upgrade-controller
            image: rancher/system-upgrade-controller:$VERSION
            envFrom: [{configMapRef: {name: default-controller-env}}]
            env:
              - {name: SYSTEM_UPGRADE_CONTROLLER_NAME, value: system-upgrade-controller}
              - {name: SYSTEM_UPGRADE_CONTROLLER_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
              - {name: SYSTEM_UPGRADE_CONTROLLER_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            securityContext:
              runAsNonRoot: true
              runAsUser: 65534
              runAsGroup: 65534
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
            volumeMounts:
              - {name: tmp, mountPath: /tmp}
              - {name: ssl, mountPath: /etc/ssl, readOnly: true}
              - {name: pki, mountPath: /etc/pki, readOnly: true}
              - {name: ca-certificates, mountPath: /etc/ca-certificates, readOnly: true}
        # Its image has no certificate authorities, which it needs to ask a Plan's channel.
        volumes:
          - {name: tmp, emptyDir: {}}
          - {name: ssl, hostPath: {path: /etc/ssl, type: DirectoryOrCreate}}
          - {name: pki, hostPath: {path: /etc/pki, type: DirectoryOrCreate}}
          - {name: ca-certificates, hostPath: {path: /etc/ca-certificates, type: DirectoryOrCreate}}

planPolicy:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: k3yard-upgrade-plans}
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [upgrade.cattle.io], apiVersions: ["*"], resources: [plans], operations: [CREATE, UPDATE]}]
    validations:
      - expression: "![object.?spec.?upgrade.?image.orValue(''), object.?spec.?prepare.?image.orValue('')].exists(image, image.matches('$K3S_IMAGE'))"
        message: k3yard upgrades k3s in this cluster; change kubernetes.version in its spec instead
        reason: Forbidden
planPolicyBinding:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: k3yard-upgrade-plans}
  spec: {policyName: k3yard-upgrade-plans, validationActions: [Deny]}

# This is judged once for each Node. It also stops a Plan that was there before the policy above.
jobPolicy:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: k3yard-upgrade-jobs}
  spec:
    paramKind: {apiVersion: v1, kind: Node}
    matchConstraints:
      objectSelector:
        matchExpressions: [{key: upgrade.cattle.io/plan, operator: Exists}]
      resourceRules: [{apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}]
    validations:
      - expression: "!object.spec.template.spec.containers.exists(c, c.image.matches('$K3S_IMAGE'))"
        message: k3yard upgrades k3s in this cluster; change kubernetes.version in its spec instead
        reason: Forbidden
      - expression: "!params.metadata.?annotations[?'$BUSY'].hasValue()"
        message: k3yard is restarting or removing nodes, and a Plan waits for that
        reason: Forbidden
jobPolicyBinding:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: k3yard-upgrade-jobs}
  spec:
    policyName: k3yard-upgrade-jobs
    validationActions: [Deny]
    paramRef: {selector: {}, parameterNotFoundAction: Allow}
