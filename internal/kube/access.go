package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/k3yard/k3yard/internal/pki"
)

// bindingName hashes the user, whose name may hold what an object's name may not.
func bindingName(user string) string {
	sum := sha256.Sum256([]byte(user))
	return fmt.Sprintf("k3yard-direct-%x", sum[:8])
}

func directBinding(user string) binding {
	return binding{name: bindingName(user), role: "cluster-admin", kind: rbacv1.UserKind, subject: user}
}

// Grant makes a user cluster-admin, by a binding that Revoke can take away again.
func (c *Client) Grant(ctx context.Context, user string) error {
	return c.bind(ctx, directBinding(user))
}

// Revoke removes a user's binding.
func (c *Client) Revoke(ctx context.Context, user string) error {
	return c.unbind(ctx, directBinding(user))
}

func grantees(bindings []binding) []string {
	var users []string
	for _, b := range bindings {
		if b.name == bindingName(b.subject) {
			users = append(users, b.subject)
		}
	}
	return users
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
	// It has a certificate or a token.
	Client pki.Pair
	Token  string
}

// Render writes one file for all the entries. The first is its current context.
func Render(entries ...Kubeconfig) ([]byte, error) {
	config := clientcmdapi.NewConfig()
	for _, k := range entries {
		config.Clusters[k.Name] = &clientcmdapi.Cluster{Server: k.Server, ProxyURL: k.ProxyURL, CertificateAuthorityData: k.CA}
		config.AuthInfos[k.Name] = &clientcmdapi.AuthInfo{ClientCertificateData: k.Client.Cert, ClientKeyData: k.Client.Key, Token: k.Token}
		config.Contexts[k.Name] = &clientcmdapi.Context{Cluster: k.Name, AuthInfo: k.Name}
		config.CurrentContext = cmp.Or(config.CurrentContext, k.Name)
	}
	return clientcmd.Write(*config)
}
