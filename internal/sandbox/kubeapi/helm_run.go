package kubeapi

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// The statuses of a revision.
const (
	deployed       = "deployed"
	failedRevision = "failed"
	superseded     = "superseded"
)

var errTimedOut = errors.New("context deadline exceeded")

// history lists the records of a chart's release, the oldest first.
func (c *Cluster) history(chart *helmChart) []*corev1.Secret {
	records := slices.DeleteFunc(list[*corev1.Secret](c.store, secrets), func(s *corev1.Secret) bool {
		return s.Type != releaseSecretType || s.Namespace != chart.targetNamespace() || s.Labels["name"] != chart.Name
	})
	slices.SortFunc(records, func(a, b *corev1.Secret) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	return records
}

// latestRevision is nil if there is no release.
func (c *Cluster) latestRevision(chart *helmChart) *corev1.Secret {
	if records := c.history(chart); len(records) > 0 {
		return records[len(records)-1]
	}
	return nil
}

func revisionOf(record *corev1.Secret) int {
	if record == nil {
		return 0
	}
	number, _ := strconv.Atoi(record.Labels["version"])
	return max(number, 1)
}

func (c *Cluster) deployedBy(chart *helmChart, job *batchv1.Job) bool {
	latest := c.latestRevision(chart)
	return latest != nil && latest.Labels["status"] == deployed && latest.Labels[configHashAnnotation] == configHash(job)
}

// runHelm is one run of a job's container. It gives what that prints, and an error if it exits with one.
func (c *Cluster) runHelm(chart *helmChart, job *batchv1.Job) (string, error) {
	latest := c.latestRevision(chart)
	revision := corev1.EnvVar{Name: expectedRevision, Value: strconv.Itoa(revisionOf(latest))}
	switch {
	case chart.DeletionTimestamp != nil && c.failing(chart) && latest != nil && latest.Labels["status"] == deployed:
		return c.failToUninstall(chart, errTimedOut)
	case chart.DeletionTimestamp != nil:
		if err := c.checkUninstall(chart); err != nil {
			return c.failToUninstall(chart, err)
		}
		return fmt.Sprintf("release %q uninstalled", chart.Name), c.uninstall(chart)
	case latest == nil:
		return c.deploy(chart, job, "install", "INSTALLATION")
	case !slices.Contains(job.Spec.Template.Spec.Containers[0].Env, revision):
		return "The release has another revision than this job was made for", nil
	case latest.Labels["status"] == deployed:
		return c.deploy(chart, job, "upgrade", "UPGRADE")
	case chart.Spec.FailurePolicy == "abort":
		return "The release has failed, and the failure policy is 'abort'", errors.New("aborted")
	case chart.Spec.FailurePolicy == "retry":
		log, _ := c.deploy(chart, job, "upgrade", "UPGRADE") // Under this policy the job ends well whatever Helm says.
		return log, nil
	}
	if err := c.uninstall(chart); err != nil {
		return "Error: " + err.Error(), err
	}
	return c.deploy(chart, job, "install", "INSTALLATION")
}

func (c *Cluster) deploy(chart *helmChart, job *batchv1.Job, verb, noun string) (string, error) {
	command := fmt.Sprintf("+ helm %s --namespace %s --version %q %s %s\n", verb, chart.targetNamespace(), chart.Spec.Version, chart.Name, chart.Spec.Chart)
	if err := c.addRevision(chart, job); err != nil {
		return fmt.Sprintf("%sError: %s FAILED: %v", command, noun, err), err
	}
	return fmt.Sprintf("%sNAME: %s\nNAMESPACE: %s\nSTATUS: deployed", command, chart.Name, chart.targetNamespace()), nil
}

// addRevision records nothing for a chart that cannot be fetched or rendered. A later
// failure is recorded, and leaves the earlier revision deployed.
func (c *Cluster) addRevision(chart *helmChart, job *batchv1.Job) error {
	release, err := charts.Install(chart.Spec, c.store.secretsIn(chart.Namespace))
	if err != nil {
		return err
	}
	if err := release.CheckKubernetes(c.version.Minor()); err != nil {
		return err
	}
	objects, err := c.build(release, chart)
	if err != nil {
		return err
	}
	namespace := chart.targetNamespace()
	if chart.Spec.CreateNamespace && get[*corev1.Namespace](c.store, namespaces, "", namespace) == nil {
		if err := c.store.save(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); err != nil {
			return err
		}
	}
	number := strconv.Itoa(revisionOf(c.latestRevision(chart)) + 1)
	record := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprintf("sh.helm.release.v1.%s.v%s", chart.Name, number),
			Labels: map[string]string{"owner": "helm", "name": chart.Name, "status": deployed, "version": number, configHashAnnotation: configHash(job)},
		},
		Type: releaseSecretType,
		Data: map[string][]byte{"release": encode(release)},
	}
	failure := errTimedOut
	if !c.failing(chart) {
		failure = c.applyRendered(objects, chart)
	}
	if failure != nil {
		record.Labels["status"], record.Data["release"] = failedRevision, packFailure(chart, failure)
		return errors.Join(failure, c.store.save(secrets, record))
	}
	if err := errors.Join(c.runComponents(release, chart), c.bindProgram(release, chart)); err != nil {
		return err
	}
	for _, earlier := range c.history(chart) {
		if earlier.Labels["status"] == deployed {
			err = errors.Join(err, edit(c.store, secrets, earlier, func(s *corev1.Secret) { s.Labels["status"] = superseded }))
		}
	}
	return errors.Join(err, c.store.save(secrets, record))
}

// packFailure is a failed revision as Helm stores it: JSON, gzipped, in base64.
func packFailure(chart *helmChart, failure error) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = fmt.Fprintf(writer, `{"info":{"status":"failed","description":%q}}`, fmt.Sprintf("Release %q failed: %v", chart.Name, failure))
	_ = writer.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

// failToUninstall ends well, since k3s's job ignores how `helm uninstall` ends. The HelmChart then goes, and the release stays.
func (c *Cluster) failToUninstall(chart *helmChart, failure error) (string, error) {
	var err error
	for _, k := range kinds {
		for _, obj := range c.store.objects[k] {
			if metav1.IsControlledBy(obj, chart) && inRelease(obj, chart) {
				err = errors.Join(err, edit(c.store, k, obj, func(obj object) { obj.SetOwnerReferences(nil) }))
			}
		}
	}
	return "Error: " + failure.Error(), errors.Join(err, edit(c.store, secrets, c.latestRevision(chart), func(s *corev1.Secret) { s.Labels["status"] = "uninstalling" }))
}

func (c *Cluster) uninstall(chart *helmChart) error {
	err := c.applyRendered(nil, chart)
	for _, k := range []*kind{deployments, daemonSets, services, configMaps, clusterRoleBindings} {
		for _, obj := range c.store.objects[k] {
			if metav1.IsControlledBy(obj, chart) {
				err = errors.Join(err, c.store.remove(k, obj))
			}
		}
	}
	for _, record := range c.history(chart) {
		err = errors.Join(err, c.store.remove(secrets, record))
	}
	return err
}

// adopt marks an object as part of a chart's release.
func adopt(object *metav1.ObjectMeta, chart *helmChart) {
	object.OwnerReferences = ownedBy(helmCharts, chart)
	metav1.SetMetaDataLabel(object, "app.kubernetes.io/managed-by", "Helm")
	metav1.SetMetaDataAnnotation(object, "meta.helm.sh/release-name", chart.Name)
	metav1.SetMetaDataAnnotation(object, "meta.helm.sh/release-namespace", chart.targetNamespace())
}
