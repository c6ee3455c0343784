package importer

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoSecretIsCopiedOrQuoted(t *testing.T) {
	const secret = "Sesame-0pen"
	const token, command = smallV2 + "hetzner_token: " + secret + "\n", "post_create_commands:\n- "
	likeHetzners := "Sesame" + strings.Repeat("x7", 29)
	for _, file := range []string{
		token + command + "run " + secret,
		token + command + "|\n  # was " + secret + "\n  run",
		token + command + "echo " + base64.StdEncoding.EncodeToString([]byte(secret+"\n")) + " | base64 -d",
		token + "hetzner_token: another\n" + command + "run " + secret,
		token + secret + ": 1",
		token + "cluster_name: " + secret,
		token + "kubelet_args: ['!" + secret + "']",
		token + "worker_node_pools: [{name: a, labels: {" + secret + ": a, b: " + secret + "}}]",
		smallV2 + "hetzner_token: &t " + secret + "\nexisting_network: *t",
		smallV2 + "hetzner_token: *" + secret,
		smallV2 + "hetzner_token: !" + secret + "! x",
		smallV2 + "hetzner_token: \"" + secret,
		smallV2 + "hetzner_token " + secret + "\nimage: a",
		smallV2 + "hetzner_token=" + secret + ": 1",
		smallV2 + "# hetzner_token: " + likeHetzners + "\n" + command + "run " + likeHetzners,
		smallV2 + "datastore: {external_datastore_endpoint: 'mysql://k3s:" + secret + "@tcp(db)/k3s'}\n" + command + "mysql -p" + secret,
		smallV2 + "s3_secret_key: " + secret + "\n" + command + "run " + secret,
		smallV2 + "kube_api_server_args: [oidc-client-secret=" + secret + "]",
		smallV2 + "addons: {embedded_registry_mirror: {private_registry_config: '[password: " + secret + "'}}",
		smallV2 + "addons: {embedded_registry_mirror: {private_registry_config: 'mirrors: {a.io: {endpoint: \"https://me:" + secret + "@b.io\"}}'}}",
		smallV2 + command + "export DB_PASSWORD=" + secret + "\n- run " + secret,
		smallV2 + command + "tailscale up --authkey " + secret,
		smallV2 + command + "docker login -u me -p " + secret,
		smallV2 + command + "curl -u me:" + secret + " https://example.com",
		smallV2 + command + "|\n  curl -H 'Authorization: Bearer " + secret + "' https://example.com",
		smallV2 + command + "echo 'root:" + secret + "' | chpasswd",
	} {
		result, err := HetznerK3s([]byte(file), Options{})
		told := result.everything()
		if err != nil {
			told = err.Error()
		}
		assert.NotContains(t, strings.ToLower(told), sesame, file)
		assert.NotContains(t, told, base64.StdEncoding.EncodeToString([]byte("Sesame")), file)
	}
}

func TestCommandsThatOnlyLookSecretAreKept(t *testing.T) {
	for _, command := range []string{
		"echo 'me ALL=(ALL) NOPASSWD:ALL' > /etc/sudoers.d/me",
		"sed -i 's/PasswordAuthentication yes/PasswordAuthentication no/' /etc/ssh/sshd_config",
		"echo " + strings.Repeat("0f", 32) + " tool | sha256sum -c",
		"join --token $(cat /root/token)",
		"test -f /var/run/reboot-required || true",
		"mkdir -p /srv/data",
	} {
		result := convert(t, smallV2+"post_create_commands:\n- |\n  "+command)
		require.Equal(t, []string{command}, result.Spec.Preparation.Before)
	}
}
