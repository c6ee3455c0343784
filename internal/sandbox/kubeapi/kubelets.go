package kubeapi

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

const passwordSuffix = ".node-password.k3s"

// ErrPasswordRejected means that another machine has registered under a name.
var ErrPasswordRejected = errors.New("node password rejected")

func (s *store) nodePassword(node string) *corev1.Secret {
	return get[*corev1.Secret](s, secrets, metav1.NamespaceSystem, node+passwordSuffix)
}

func (k Kubelet) passwordHash() []byte {
	return fmt.Appendf(nil, "%x", sha256.Sum256([]byte(k.Password)))
}

func (s *store) checkPassword(k Kubelet) error {
	if secret := s.nodePassword(k.Name); secret != nil && !bytes.Equal(secret.Data["hash"], k.passwordHash()) {
		return ErrPasswordRejected
	}
	return nil
}

// keepPassword gives the Secret to the Node, so that the two go together.
func (s *store) keepPassword(k Kubelet) error {
	node := s.objects[nodes][key{name: k.Name}]
	if k.Password == "" || node == nil {
		return nil
	}
	return s.save(secrets, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: k.Name + passwordSuffix, OwnerReferences: ownedBy(nodes, node),
		},
		Data: map[string][]byte{"hash": k.passwordHash()},
	})
}

// MissNode notes that a kubelet has fallen silent. Its Node stays as it is for
// the grace period.
func (c *Cluster) MissNode(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.alive, name)
	c.store.notify()
}

// ResumeNode notes that a running kubelet is heard again. It posts its status,
// but only a start makes a Node that is missing.
func (c *Cluster) ResumeNode(k Kubelet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.serving() {
		return errUnavailable
	}
	if node := get[*corev1.Node](c.store, nodes, "", k.Name); node != nil {
		err := edit(c.store, nodes, node, func(node *corev1.Node) {
			node.Status.NodeInfo.KubeletVersion, node.Status.NodeInfo.BootID = k.Version, k.BootID
			c.setLive(node, true)
		})
		if err != nil {
			return err
		}
	}
	c.alive[k.Name], c.folders[k.Name], c.hosts[k.Name] = true, k.Folders, k.Host
	c.store.notify()
	return nil
}

// SetVersion changes the k3s version that the API reports.
func (c *Cluster) SetVersion(release string) error {
	parsed, err := version.ParseSemantic(release)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version, c.config.Version = parsed, release
	return nil
}
