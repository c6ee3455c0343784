//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const agentDir = k3sconfig.DataDir + "/agent"

// The machine shares the host's disk, so kubelet must not react to how full it is.
const kubeletFormat = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: %[1]s/client-ca.crt}}
tlsCertFile: %[1]s/serving-kubelet.crt
tlsPrivateKeyFile: %[1]s/serving-kubelet.key
clusterDNS: [%[2]q]
clusterDomain: %[3]q
resolvConf: ""
cgroupDriver: cgroupfs
oomScoreAdj: 0
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%%", nodefs.inodesFree: "0%%", imagefs.available: "0%%"}
`

const cniFormat = `{"cniVersion": "1.0.0", "name": "lab", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isGateway": true, "ipam": {"type": "host-local", "ranges": [%s]}}]}
`

func (n *node) startKubelet(ctx context.Context, grant nodeGrant) error {
	if err := grant.Critical.AdmitNode(n.config.NodeIPs); err != nil {
		return err
	}
	flannel := grant.Critical.FlannelBackend != "none"
	if flannel {
		if err := n.checkFlannelInterface(); err != nil {
			return err
		}
	}
	client, clientErr := keepLeaf(agentDir+"/client-kubelet", grant.Client)
	_, servingErr := keepLeaf(agentDir+"/serving-kubelet", grant.Serving)
	err := writeFiles(map[string][]byte{
		agentDir + "/client-ca.crt":      grant.ClientCA,
		agentDir + "/kubelet.kubeconfig": kubeconfig(innerURL, grant.ServerCA, client),
		agentDir + "/kubelet.yaml":       fmt.Appendf(nil, kubeletFormat, agentDir, grant.Critical.ClusterDNS[0], grant.Critical.ClusterDomain),
	})
	if err := errors.Join(clientErr, servingErr, err); err != nil {
		return err
	}
	if err := n.startContainerd(ctx); err != nil {
		return err
	}
	if err := n.launch(ctx, kubernetesProgram("kubelet"), n.kubeletFlags()...); err != nil {
		return err
	}
	config, err := trusting(grant.ServerCA, client)
	if err != nil {
		return err
	}
	kube := newREST(innerURL, config)
	if flannel {
		go func() {
			_ = until(ctx, "for a pod range", time.Second, func(ctx context.Context) error { return n.writeCNI(ctx, kube) })
		}()
	}
	return until(ctx, "for the Node", time.Second, func(ctx context.Context) error { return kube.get(ctx, nodePath(n.name), nil) })
}

func (n *node) kubeletFlags() []string {
	flags := []string{
		"--config=" + agentDir + "/kubelet.yaml", "--kubeconfig=" + agentDir + "/kubelet.kubeconfig",
		"--hostname-override=" + n.name, "--node-ip=" + commaList(n.config.NodeIPs),
		"--container-runtime-endpoint=unix://" + containerdSocket, "--containerd=" + containerdSocket,
	}
	for name, value := range n.config.Labels {
		flags = append(flags, "--node-labels="+name+"="+value)
	}
	if len(n.config.Taints) > 0 {
		flags = append(flags, "--register-with-taints="+strings.Join(n.config.Taints, ","))
	}
	return append(flags, n.extraFlags("kubelet-arg")...)
}

// checkFlannelInterface stands in for flannel, which would otherwise send pod
// traffic to an address that the other nodes do not expect.
func (n *node) checkFlannelInterface() error {
	device, err := net.InterfaceByName(n.config.FlannelIface)
	if err != nil {
		return fmt.Errorf("unable to find flannel-iface %q: %w", n.config.FlannelIface, err)
	}
	addresses, err := device.Addrs()
	if err == nil && !slices.ContainsFunc(addresses, func(a net.Addr) bool { return strings.HasPrefix(a.String(), n.ip.String()+"/") }) {
		return fmt.Errorf("flannel-iface %s does not have the node's address %s", device.Name, n.ip)
	}
	return err
}

// writeCNI gives pods addresses from the node's range, after which it turns Ready.
func (n *node) writeCNI(ctx context.Context, kube rest) error {
	var own kubeNode
	if err := kube.get(ctx, nodePath(n.name), &own); err != nil {
		return err
	}
	var ranges []string
	for _, subnet := range own.Spec.PodCIDRs {
		ranges = append(ranges, fmt.Sprintf(`[{"subnet": %q}]`, subnet))
	}
	if ranges == nil {
		return errors.New("the Node has none yet")
	}
	return writeFiles(map[string][]byte{agentDir + "/etc/cni/net.d/10-lab.conflist": fmt.Appendf(nil, cniFormat, strings.Join(ranges, ", "))})
}
