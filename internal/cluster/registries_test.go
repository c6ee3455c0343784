package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func mirrors(entries ...string) string {
	return "registries: {mirrors: [{" + strings.Join(entries, "}, {") + "}]}\n"
}

func TestEachFaultOfAMirrorIsReportedAtItsFieldWithoutItsPassword(t *testing.T) {
	const first, docker, through = "registries.mirrors[0].", "registry: docker.io, ", "endpoints: m.example"
	refusals := []refusal{
		{mirrors(through), first + "registry", "Name a registry"},
		{mirrors("registry: docker.io/library, " + through), first + "registry", "Name a registry"},
		{mirrors("registry: 'a.example:99999', " + through), first + "registry", "Name a registry"},
		{mirrors("registry: 'me:Hunter2@a.example', " + through), first + "registry", "without a user"},
		{mirrors(docker+through, "registry: index.docker.io, "+through), "registries.mirrors[1].registry", "twice"},
		{mirrors(docker + "endpoints: 'https://me:Hunter2@m.example'"), first + "endpoints[0]", "without a user"},
		{mirrors(docker + "endpoints: 'https://m.example/?token=Hunter2'"), first + "endpoints[0]", "without a query"},
		{mirrors(docker + "endpoints: 'ftp://m.example'"), first + "endpoints[0]", "http or https"},
		{mirrors(docker + "endpoints: [m.example, 'HTTPS://m.example/']"), first + "endpoints[1]", "twice"},
		{mirrors(docker + "endpoints: m.example/" + strings.Repeat("a", 500)), first + "endpoints[0]", "the most is 500"},
		{mirrors(docker + "endpoints: " + list("m%d.example", 11)), first + "endpoints", "the most is 10"},
		{mirrors(docker + through + ", password: Hunter2"), first + "password", "holds no password"},
		{mirrors(docker + "username: me, passwordSecret: Hunter2"), first + "passwordSecret", "not the name of a secret"},
		{mirrors(docker + "username: me"), first + "passwordSecret", "Name the team's secret"},
		{mirrors(docker + "passwordSecret: hub"), first + "username", "Give the user"},
		{mirrors(docker + "username: 'me:Hunter2', passwordSecret: hub"), first + "username", "without a colon"},
		{mirrors(docker + "ca: /etc/ssl/ca.pem"), first + "ca", "the certificate itself"},
		{mirrors(docker + "ca: '-----BEGIN PRIVATE KEY-----Hunter2'"), first + "ca", "private key"},
		{mirrors(docker + "ca: " + strings.Repeat("a", 16<<10)), first + "ca", "the most is 16384"},
		{mirrors("registry: docker.io"), first + "endpoints", "changes nothing"},
		{mirrors("registry: '*', username: me, passwordSecret: hub"), first + "endpoints", "Every registry would get this password"},
		{mirrors(docker+through, "registry: quay.io, username: me, passwordSecret: hub, "+through), "registries.mirrors[1]", "reaches m.example with another user"},
		{"registries: {mirrors: " + list("{registry: r%d.example}", 21) + "}", "registries.mirrors", "the most is 20"},
		{mirrors(docker+through) + "kubernetes: {settings: {private-registry: /etc/own.yaml}}", "kubernetes.settings.private-registry", "Keep only one"},
		{"registries: {embedded: false}\nkubernetes: {settings: {embedded-registry: true}}", "registries.embedded", "Keep only one"},
	}
	assertRefusals(t, refusals)
	for _, r := range refusals {
		_, problems := check(t, named(r.keys))
		assert.NotContains(t, strings.ToLower(problems.Error()), "hunter2")
	}
}

func TestAMirrorReadsTheSameHoweverItIsWritten(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	require.NoError(t, err)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))

	spec := clustertest.Spec(t, mirrors(fmt.Sprintf(
		"registry: 'https://Index.Docker.io/v1/', endpoints: 'M.example:5000/Hub/, http://10.0.0.9', username: ' me', passwordSecret: 'hub ', ca: %q",
		strings.ReplaceAll(ca, "\n", " \r\n  "))))
	assert.Equal(t, []cluster.Mirror{{
		Registry: "docker.io", Endpoints: []string{"https://m.example:5000/Hub", "http://10.0.0.9"}, Username: "me", PasswordSecret: "hub", CA: ca,
	}}, spec.Registries.Mirrors)
	assert.Equal(t, []cluster.SecretUse{{Path: "registries.mirrors[0].passwordSecret", Name: "hub"}}, spec.SecretUses())
	requireReadsBack(t, spec)
}
