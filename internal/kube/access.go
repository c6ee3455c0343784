package kube

import (
	"context"
	"crypto/sha256"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyrbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k3yard/k3yard/internal/pki"
)

// bindingName hashes the user, whose name may hold what an object's name may not.
func bindingName(user string) string {
	sum := sha256.Sum256([]byte(user))
	return fmt.Sprintf("k3yard-direct-%x", sum[:8])
}

// Grant makes a user cluster-admin, by a binding that Revoke can take away again.
func (c *Client) Grant(ctx context.Context, user string) error {
	binding := applyrbac.ClusterRoleBinding(bindingName(user)).WithLabels(managed).
		WithRoleRef(applyrbac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName("cluster-admin")).
		WithSubjects(applyrbac.Subject().WithAPIGroup(rbacv1.GroupName).WithKind(rbacv1.UserKind).WithName(user))
	_, err := c.typed.RbacV1().ClusterRoleBindings().Apply(ctx, binding, applyOptions)
	return err
}

// Revoke removes a user's binding.
func (c *Client) Revoke(ctx context.Context, user string) error {
	return ignoreNotFound(c.typed.RbacV1().ClusterRoleBindings().Delete(ctx, bindingName(user), metav1.DeleteOptions{}))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Kubeconfig describes one person's access to one cluster.
type Kubeconfig struct {
	// Name names the cluster, user and context, so that files for several clusters merge.
	Name     string
	Server   string
	ProxyURL string
	CA       []byte
	Client   pki.Pair
}

// Render writes the file.
func (k Kubeconfig) Render() ([]byte, error) {
	config := clientcmdapi.NewConfig()
	config.Clusters[k.Name] = &clientcmdapi.Cluster{Server: k.Server, ProxyURL: k.ProxyURL, CertificateAuthorityData: k.CA}
	config.AuthInfos[k.Name] = &clientcmdapi.AuthInfo{ClientCertificateData: k.Client.Cert, ClientKeyData: k.Client.Key}
	config.Contexts[k.Name] = &clientcmdapi.Context{Cluster: k.Name, AuthInfo: k.Name}
	config.CurrentContext = k.Name
	return clientcmd.Write(*config)
}
