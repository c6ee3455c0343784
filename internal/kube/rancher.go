package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/k3yard/k3yard/internal/cluster"
)

const rancherAgent = "cattle-cluster-agent"

// clusterWide are the kinds of the agent's manifest that have no namespace, though the manifest gives one of them one.
var clusterWide = []string{"Namespace", "ClusterRole", "ClusterRoleBinding", "PriorityClass"}

// RancherAuthorities gives as PEM what may have signed the certificate of the cluster's own Rancher:
// the authority that Rancher makes, and the one that its chart takes as a private one.
func (c *Client) RancherAuthorities(ctx context.Context) ([]byte, error) {
	var all []byte
	for name, key := range map[string]string{"tls-rancher": "tls.crt", "tls-ca": "cacerts.pem"} {
		secret, err := c.typed.core.Secrets(cluster.RancherNamespace).Get(ctx, name, metav1.GetOptions{})
		if ignoreNotFound(err) != nil {
			return nil, fmt.Errorf("read the Secret %s: %w", name, err)
		} else if err == nil {
			all = append(append(all, secret.Data[key]...), '\n')
		}
	}
	return all, nil
}

// RancherOfAgent is where the cluster's agent connects. It is empty if there is no agent.
func (c *Client) RancherOfAgent(ctx context.Context) (string, error) {
	agent, err := c.typed.apps.Deployments(cluster.RancherNamespace).Get(ctx, rancherAgent, metav1.GetOptions{})
	if err != nil {
		return "", ignoreNotFound(err)
	}
	for _, container := range agent.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == "CATTLE_SERVER" {
				return strings.TrimSuffix(variable.Value, "/"), nil
			}
		}
	}
	return "", nil
}

// ApplyRancherAgent applies the manifest that Rancher has made for the cluster.
func (c *Client) ApplyRancherAgent(ctx context.Context, manifest []byte) error {
	var objects []*unstructured.Unstructured
	for documents := kubeyaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		object := &unstructured.Unstructured{}
		if err := documents.Decode(&object.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return errors.New("the agent's manifest is not YAML") // The parser would quote its token.
		} else if len(object.Object) > 0 {
			objects = append(objects, object)
		}
	}
	if !slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == "Deployment" && o.GetName() == rancherAgent
	}) {
		return errors.New("the manifest has no agent")
	}
	for _, object := range objects {
		if slices.Contains(clusterWide, object.GetKind()) {
			object.SetNamespace("")
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if _, err := c.dynamic.Resource(resource).Namespace(object.GetNamespace()).Apply(ctx, object.GetName(), object, applyOptions); err != nil {
			return fmt.Errorf("apply the agent's %s: %w", object.GetKind(), err)
		}
	}
	return nil
}

// RemoveRancherAgent ends Rancher's way in and its rights, also where Rancher could not tidy up itself. It leaves another Rancher's agent.
func (c *Client) RemoveRancherAgent(ctx context.Context, serverURL string) error {
	if other, err := c.RancherOfAgent(ctx); err != nil || other != "" && other != serverURL {
		return err
	}
	return errors.Join(
		ignoreNotFound(c.typed.apps.Deployments(cluster.RancherNamespace).Delete(ctx, rancherAgent, metav1.DeleteOptions{})),
		ignoreNotFound(c.typed.rbac.ClusterRoleBindings().Delete(ctx, "cattle-admin-binding", metav1.DeleteOptions{})))
}
