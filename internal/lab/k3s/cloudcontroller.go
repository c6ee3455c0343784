//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	providerPrefix = "hcloud://"
	// monitorPeriod is how often the cloud is asked about nodes that are not Ready.
	monitorPeriod = 5 * time.Second
)

var errNoServer = errors.New("no such server")

type cloudServer struct {
	ID         int64
	Name       string
	ServerType struct{ Name string } `json:"server_type"`
	Location   struct{ Name string }
	PublicNet  struct{ IPv4 struct{ IP string } } `json:"public_net"`
	PrivateNet []struct {
		Network int64
		IP      string
	} `json:"private_net"`
}

// runCloudController does what Hetzner's controller does for new and for dead nodes,
// if its pod could run and its settings work against the cloud API.
func (s *server) runCloudController(ctx context.Context, release charts.Release, namespace string) error {
	var nodes list[kubeNode]
	if err := s.kube.get(ctx, nodesPath, &nodes); err != nil {
		return err
	}
	monitoring := slices.ContainsFunc(nodes.Items, notReady) && time.Since(s.cloudAskedAt) > monitorPeriod
	if !monitoring && !slices.ContainsFunc(nodes.Items, uninitialized) {
		return nil
	}
	if !s.config.Critical.DisableCloudController {
		return errors.New("k3s's own cloud controller would claim the nodes: set disable-cloud-controller")
	}
	pod, wanted := release.Controller()
	if !wanted || !slices.ContainsFunc(nodes.Items, func(n kubeNode) bool { return accepts(n, pod.Placement) }) {
		return errors.New("no node would run the cloud controller")
	}
	secrets, err := s.secretsIn(ctx, namespace)
	if err != nil {
		return err
	}
	settings, err := release.CloudController(secrets, s.config.Critical.ClusterCIDRs[0].String())
	if err != nil {
		return err
	}
	cloud := newREST(cmp.Or(settings.Endpoint, cloudEndpoint), nil)
	defer cloud.client.CloseIdleConnections()
	cloud.authorization = "Bearer " + settings.Token
	network, err := findNetwork(ctx, cloud, settings.Network)
	if err != nil {
		return err
	}
	for _, n := range nodes.Items {
		if uninitialized(n) {
			err = errors.Join(err, s.initializeNode(ctx, cloud, network, n))
		}
		if monitoring && notReady(n) {
			s.cloudAskedAt = time.Now()
			err = errors.Join(err, s.deleteIfGone(ctx, cloud, n))
		}
	}
	return err
}

func notReady(n kubeNode) bool { return n.condition("Ready").Status != "True" }

func (s *server) deleteIfGone(ctx context.Context, cloud rest, n kubeNode) error {
	_, err := findServer(ctx, cloud, n)
	if !errors.Is(err, errNoServer) && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return s.kube.remove(ctx, nodePath(n.Metadata.Name))
}

func isUninitializedTaint(t taint) bool { return t.Key == charts.UninitializedTaint }

func uninitialized(n kubeNode) bool { return slices.ContainsFunc(n.Spec.Taints, isUninitializedTaint) }

func accepts(n kubeNode, placement charts.Placement) bool {
	var taints []charts.Taint
	for _, t := range n.Spec.Taints {
		taints = append(taints, charts.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return placement.Refusal(n.Metadata.Labels, taints) == ""
}

// findNetwork returns 0 if no network is configured.
func findNetwork(ctx context.Context, cloud rest, idOrName string) (int64, error) {
	if idOrName == "" {
		return 0, nil
	}
	if id, err := strconv.ParseInt(idOrName, 10, 64); err == nil {
		return id, cloud.get(ctx, "/networks/"+idOrName, nil)
	}
	var found struct{ Networks []struct{ ID int64 } }
	if err := cloud.get(ctx, "/networks?name="+url.QueryEscape(idOrName), &found); err != nil {
		return 0, err
	}
	if len(found.Networks) == 0 {
		return 0, fmt.Errorf("network %s not found", idOrName)
	}
	return found.Networks[0].ID, nil
}

func findServer(ctx context.Context, cloud rest, n kubeNode) (cloudServer, error) {
	var found struct {
		Server  cloudServer
		Servers []cloudServer
	}
	if n.Spec.ProviderID != "" {
		id, ok := strings.CutPrefix(n.Spec.ProviderID, providerPrefix)
		if !ok {
			return cloudServer{}, fmt.Errorf("provider ID %q lacks the prefix %s", n.Spec.ProviderID, providerPrefix)
		}
		err := cloud.get(ctx, "/servers/"+url.PathEscape(id), &found)
		return found.Server, err
	}
	if err := cloud.get(ctx, "/servers?name="+url.QueryEscape(n.Metadata.Name), &found); err != nil {
		return cloudServer{}, err
	}
	if len(found.Servers) == 0 {
		return cloudServer{}, fmt.Errorf("%s: %w", n.Metadata.Name, errNoServer)
	}
	return found.Servers[0], nil
}

func (c cloudServer) addresses(network int64) []address {
	addresses := []address{{Type: "Hostname", Address: c.Name}}
	if public := c.PublicNet.IPv4.IP; public != "" {
		addresses = append(addresses, address{Type: "ExternalIP", Address: public})
	}
	for _, private := range c.PrivateNet {
		if private.Network == network {
			addresses = append(addresses, address{Type: "InternalIP", Address: private.IP})
		}
	}
	return addresses
}

func (s *server) initializeNode(ctx context.Context, cloud rest, network int64, n kubeNode) error {
	machine, err := findServer(ctx, cloud, n)
	if err != nil {
		return err
	}
	addresses := machine.addresses(network)
	nodeIP := n.Metadata.Annotations["alpha.kubernetes.io/provided-node-ip"]
	if !slices.ContainsFunc(addresses, func(a address) bool { return a.Address == nodeIP }) {
		return fmt.Errorf("failed to get node address from cloud provider that matches ip: %s", nodeIP)
	}
	path := nodePath(n.Metadata.Name)
	var latest kubeNode
	err = s.kube.call(ctx, http.MethodPatch, path+"/status", kubeNode{Status: nodeStatus{Addresses: addresses}}, &latest)
	if err != nil {
		return err
	}
	// Taints are replaced as a whole, so the version guards against losing one.
	return s.kube.call(ctx, http.MethodPatch, path, kubeNode{
		Metadata: metadata{ResourceVersion: latest.Metadata.ResourceVersion, Labels: map[string]string{
			"node.kubernetes.io/instance-type": machine.ServerType.Name,
			"topology.kubernetes.io/region":    machine.Location.Name,
		}},
		Spec: nodeSpec{
			ProviderID: fmt.Sprint(providerPrefix, machine.ID),
			Taints:     slices.DeleteFunc(latest.Spec.Taints, isUninitializedTaint),
		},
	}, nil)
}
