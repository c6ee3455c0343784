package kube

import (
	"crypto/x509"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

func TestK3yardsOwnCertificateIsNewForEachClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secrets, roots := must(pki.NewSecrets("test"))(t), x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM(secrets.ClientCA.Cert))
		verify := func(c *Client) error {
			_, err := c.transport.TLSClientConfig.Certificates[0].Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
			return err
		}
		first := must(NewClient(cluster.K3s, secrets, nil))(t)
		require.NoError(t, verify(first))
		time.Sleep(400 * 24 * time.Hour)
		require.Error(t, verify(first))
		require.NoError(t, verify(must(NewClient(cluster.K3s, secrets, nil))(t)))
	})
}
