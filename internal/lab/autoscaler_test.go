//go:build linux && lab

package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const hasOwnHostKey = `key=$(ssh-keyscan -t ed25519 127.0.0.1 | cut -d ' ' -f 3)
[ -n "$key" ] && ! grep -qF "$key" /var/lib/cloud/instance/user-data.txt`

// autoscaledMachineJoins keeps k3yard down until the machine is Ready and set up.
func (r *trial) autoscaledMachineJoins(t *testing.T) {
	var name string
	r.withoutDashboard(t, func() {
		name = r.orderAsAutoscaler(t, r.autoscalerSettings(t))
		require.NoError(t, scenario.Wait(r.ctx, time.Second, func() error {
			_, err := r.lab.Shell(name, "grep ^after /root/setup")
			return err
		}))
		r.run(t, "wait", "node/"+name, "--for=condition=Ready", "--timeout=5m")
		assert.Equal(t, []string{"burst"}, r.fields(t, "node/"+name, "{.metadata.labels.purpose}"))
	})
	r.await(t, func(c scenario.Cluster) error {
		if !slices.ContainsFunc(c.Status.Nodes, func(n scenario.Node) bool { return n.Name == name && n.Phase == "Ready" }) {
			return fmt.Errorf("k3yard does not show %s as Ready: %s", name, c.Status)
		}
		if _, err := r.lab.Shell(name, hasOwnHostKey); err != nil {
			return fmt.Errorf("%s still has the host key of its whole pool: %w", name, err)
		}
		return nil
	})
	r.settle(t, 1, 1)

	worker := r.workers()[0]
	assert.Equal(t, "burst", worker.Pool)
	assert.True(t, privateWorkers.Contains(netip.MustParseAddr(worker.PrivateIP)), "its address is %s", worker.PrivateIP)
	assert.Contains(t, r.shell(t, worker, "cloud-init schema --system"), "Valid cloud-config")
	r.livesBehindNAT(t, worker)
	r.usesBalancerPort(t, 443)
	r.run(t, "run", "burst", "--image="+PodImage, "--restart=Never", `--overrides={"spec": {"nodeSelector": {"purpose": "burst"}}}`, "--", "true")
	r.run(t, "wait", "pod/burst", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=5m")
	r.run(t, "delete", "pod/burst")
}

// autoscalerSettings reads what the autoscaler's pod would: its chart's values, and the Secret that they name.
func (r *trial) autoscalerSettings(t *testing.T) charts.Autoscaler {
	var installed struct{ Items []struct{ Spec charts.Spec } }
	require.NoError(t, json.Unmarshal([]byte(r.run(t, "get", "helmcharts", "--all-namespaces", "--output=json")), &installed))
	i := slices.IndexFunc(installed.Items, func(item struct{ Spec charts.Spec }) bool { return item.Spec.Chart == charts.AutoscalerChart })
	require.GreaterOrEqual(t, i, 0, "no HelmChart installs the autoscaler")

	secrets := func(name, key string) (string, bool) {
		var secret struct{ Data map[string][]byte }
		require.NoError(t, json.Unmarshal([]byte(cmp.Or(r.run(t, "get", "secret", name, "--namespace=kube-system", "--ignore-not-found", "--output=json"), "{}")), &secret))
		value, found := secret.Data[key]
		return string(value), found
	}
	release, err := charts.Install(installed.Items[i].Spec, secrets)
	require.NoError(t, err)
	var minor uint
	_, err = fmt.Sscanf(r.servers()[0].Version, "v1.%d", &minor)
	require.NoError(t, err)
	settings, err := release.Autoscaler(secrets, minor)
	require.NoError(t, err)
	return settings
}

// orderAsAutoscaler grows the only pool as the autoscaler does one with a subnet. Like it, it calls the API from a server.
func (r *trial) orderAsAutoscaler(t *testing.T, settings charts.Autoscaler) (name string) {
	require.Len(t, settings.Groups, 1)
	group := settings.Groups[0]
	machines := r.lab.fleet.machines()
	server := machines[slices.IndexFunc(machines, func(m *machine) bool { return m.Name == r.servers()[0].Name })]
	cloud := hcloud.NewClient(
		hcloud.WithEndpoint(settings.Endpoint), hcloud.WithToken(settings.Token), hcloud.WithHTTPClient(server.namespace.place().HTTPClient()))

	network, _, err := cloud.Network.Get(r.ctx, settings.Network)
	require.NoError(t, err)
	require.NotNil(t, network)
	key, _, err := cloud.SSHKey.Get(r.ctx, settings.SSHKey)
	require.NoError(t, err)
	require.NotNil(t, key)
	_, subnet, err := net.ParseCIDR(group.SubnetIPRange)
	require.NoError(t, err)
	require.Empty(t, settings.Firewall, "Hetzner refuses a firewall for a private server")

	labels := map[string]string{"hcloud/node-group": group.Name}
	maps.Copy(labels, group.ServerLabels)
	created, _, err := cloud.Server.Create(r.ctx, hcloud.ServerCreateOpts{
		Name: fmt.Sprintf("%s-%x", group.Name, rand.Int64()), UserData: group.CloudInit, Labels: labels, SSHKeys: []*hcloud.SSHKey{key},
		ServerType: &hcloud.ServerType{Name: group.InstanceType}, Location: &hcloud.Location{Name: group.Region},
		Image: &hcloud.Image{Name: group.ImagesForArch.Amd64}, StartAfterCreate: new(false),
		PublicNet: &hcloud.ServerCreatePublicNet{EnableIPv4: settings.PublicIPv4, EnableIPv6: settings.PublicIPv6},
	})
	finish := func(action *hcloud.Action, _ *hcloud.Response, err error) {
		require.NoError(t, err)
		require.NoError(t, cloud.Action.WaitFor(r.ctx, action))
	}
	finish(created.Action, nil, err)
	finish(cloud.Server.AttachToNetwork(r.ctx, created.Server, hcloud.ServerAttachToNetworkOpts{Network: network, IPRange: subnet}))
	finish(cloud.Server.Poweron(r.ctx, created.Server))
	return created.Server.Name
}
