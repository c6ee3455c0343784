package charts

// The keys are those of ceph-csi's charts 3.17.1.

var cephRBDKeys = schema{
	"": `rbac:o serviceAccounts:o csiConfig:a csiMapping:a encryptionKMSConfig:o commonLabels:o logLevel:n sidecarLogLevel:n
		logSlowOperationInterval:s CSIDriver:o nodeplugin:o provisioner:o topology:o storageClass:o volumeSnapshotClass:o
		volumeGroupSnapshotClass:o selinuxMount:b secret:o cephconf:s extraDeploy:a provisionerSocketFile:s pluginSocketFile:s
		kubeletDir:s cephLogDirHostPath:s driverName:s configMapName:s externallyManagedConfigmap:b cephConfConfigMapName:s
		kmsConfigMapName:s instanceID:s readAffinity:o configMapKey:s nameOverride:s fullnameOverride:s`,
	"nodeplugin": `name:s priorityClassName:s updateStrategy:s httpMetrics:o imagePullSecrets:a profiling:o registrar:o plugin:o nodeSelector:o
		tolerations:a affinity:o annotations:o podSecurityContext:o podAnnotations:o fencing:b`,
	"nodeplugin.httpMetrics": "enabled:b containerPort:n service:o",
	"provisioner": `name:s replicaCount:n strategy:o defaultFSType:s deployController:b timeout:s hardMaxCloneDepth:n softMaxCloneDepth:n
		maxSnapshotsOnImage:n minSnapshotsOnImage:n priorityClassName:s enableHostNetwork:b fencing:b httpMetrics:o
		imagePullSecrets:a profiling:o provisioner:o setmetadata:b attacher:o resizer:o snapshotter:o nodeSelector:o tolerations:a
		affinity:o annotations:o podSecurityContext:o podAnnotations:o clustername:s`,
	"secret": "create:b name:s annotations:o userID:s userKey:s encryptionPassphrase:s",
	"storageClass": `create:b name:s annotations:o clusterID:s dataPool:s pool:s imageFeatures:s mounter:s cephLogDir:s cephLogStrategy:s
		volumeNamePrefix:s encrypted:s encryptionKMSID:s topologyConstrainedPools:a mapOptions:s unmapOptions:s stripeUnit:s
		stripeCount:s objectSize:s provisionerSecret:s provisionerSecretNamespace:s controllerExpandSecret:s
		controllerExpandSecretNamespace:s controllerPublishSecret:s controllerPublishSecretNamespace:s nodeStageSecret:s
		nodeStageSecretNamespace:s fstype:s reclaimPolicy:s allowVolumeExpansion:b mountOptions:a`,
	"nodeplugin.tolerations": tolerationKeys,
}

var cephFSKeys = schema{
	"": `rbac:o serviceAccounts:o csiConfig:a encryptionKMSConfig:o commonLabels:o logLevel:n sidecarLogLevel:n
		logSlowOperationInterval:s CSIDriver:o nodeplugin:o provisioner:o selinuxMount:b storageClass:o volumeSnapshotClass:o
		volumeGroupSnapshotClass:o secret:o cephconf:s extraDeploy:a provisionerSocketFile:s pluginSocketFile:s kubeletDir:s
		driverName:s configMapName:s externallyManagedConfigmap:b cephConfConfigMapName:s kmsConfigMapName:s instanceID:s
		readAffinity:o configMapKey:s nameOverride:s fullnameOverride:s`,
	"nodeplugin": `name:s updateStrategy:s priorityClassName:s httpMetrics:o imagePullSecrets:a profiling:o registrar:o plugin:o nodeSelector:o
		tolerations:a affinity:o annotations:o podSecurityContext:o podAnnotations:o kernelmountoptions:s fusemountoptions:s
		fencing:b`,
	"nodeplugin.httpMetrics": "enabled:b containerPort:n service:o",
	"provisioner": `name:s replicaCount:n strategy:o timeout:s priorityClassName:s enableHostNetwork:b httpMetrics:o imagePullSecrets:a
		profiling:o provisioner:o setmetadata:b deployController:b fencing:b attacher:o resizer:o snapshotter:o nodeSelector:o
		tolerations:a affinity:o annotations:o podSecurityContext:o podAnnotations:o clustername:s`,
	"secret": "create:b name:s annotations:o userID:s userKey:s",
	"storageClass": `create:b name:s annotations:o clusterID:s fsName:s pool:s fuseMountOptions:s kernelMountOptions:s mounter:s
		volumeNamePrefix:s encrypted:s encryptionKMSID:s provisionerSecret:s provisionerSecretNamespace:s controllerExpandSecret:s
		controllerExpandSecretNamespace:s controllerPublishSecret:s controllerPublishSecretNamespace:s nodeStageSecret:s
		nodeStageSecretNamespace:s reclaimPolicy:s allowVolumeExpansion:b mountOptions:a`,
	"nodeplugin.tolerations": tolerationKeys,
}
