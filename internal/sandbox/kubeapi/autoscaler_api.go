package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

type hetznerServerType struct {
	ID           int64   `json:"id"`
	Name         string  `json:"name"`
	Cores        int     `json:"cores"`
	Memory       float64 `json:"memory"`
	Architecture string  `json:"architecture"`
}

type firewallUse struct {
	Firewall int64 `json:"firewall"`
}

type serverRequest struct {
	Name      string            `json:"name"`
	Type      int64             `json:"server_type"`
	Image     int64             `json:"image"`
	Location  string            `json:"location"`
	UserData  string            `json:"user_data"`
	Start     bool              `json:"start_after_create"`
	Labels    map[string]string `json:"labels"`
	SSHKeys   []int64           `json:"ssh_keys,omitempty"`
	Networks  []int64           `json:"networks,omitempty"`
	Firewalls []firewallUse     `json:"firewalls,omitempty"`
	PublicNet struct {
		IPv4 bool `json:"enable_ipv4"`
		IPv6 bool `json:"enable_ipv6"`
	} `json:"public_net"`
}

type attachRequest struct {
	Network int64  `json:"network"`
	IPRange string `json:"ip_range,omitempty"`
}

// resolve gives zero for an empty reference. One that names nothing is an error, though the real program goes on without it.
func (s *autoscalerSession) resolve(ctx context.Context, collection, reference string) (int64, error) {
	if reference == "" {
		return 0, nil
	}
	if id, err := strconv.ParseInt(reference, 10, 64); err == nil {
		return id, s.call(ctx, http.MethodGet, "/"+collection+"/"+reference, nil, nil)
	}
	found, err := findOne[hetznerID](ctx, s.hetznerClient, collection, "name", reference)
	if found == nil {
		return 0, errors.Join(err, fmt.Errorf("%s: %s not found", collection, reference))
	}
	return found.ID, nil
}

func (s *autoscalerSession) connect(ctx context.Context) error {
	if err := s.cluster.checkEndpoint(s.config.Endpoint); err != nil {
		return err
	}
	serverTypes, err := listAll[hetznerServerType](ctx, s.hetznerClient, "server_types", "")
	if err != nil {
		return err
	}
	for _, group := range s.config.Groups {
		i := slices.IndexFunc(serverTypes, func(t hetznerServerType) bool { return strings.EqualFold(t.Name, group.InstanceType) })
		if i < 0 {
			return fmt.Errorf("failed to get machine type %s", group.InstanceType)
		}
		s.groups = append(s.groups, &nodeGroup{NodeGroup: group, serverType: serverTypes[i]})
	}
	var problems [3]error
	s.network, problems[0] = s.resolve(ctx, "networks", s.config.Network)
	s.firewall, problems[1] = s.resolve(ctx, "firewalls", s.config.Firewall)
	s.sshKey, problems[2] = s.resolve(ctx, "ssh_keys", s.config.SSHKey)
	return errors.Join(problems[:]...)
}

func (s *autoscalerSession) serverRequest(ctx context.Context, group *nodeGroup) (serverRequest, error) {
	image, arch := group.ImagesForArch.Amd64, group.serverType.Architecture
	if arch == "arm" {
		image = group.ImagesForArch.Arm64
	}
	images, err := listAll[hetznerID](ctx, s.hetznerClient, "images", url.Values{"name": {image}, "architecture": {arch}}.Encode()+"&")
	if image == "" || len(images) == 0 {
		return serverRequest{}, errors.Join(err, fmt.Errorf("unable to find image %s with architecture %s", image, arch))
	}
	request := serverRequest{
		Name: fmt.Sprintf("%s-%x", group.Name, rand.Int64()), Type: group.serverType.ID, Image: images[0].ID, Location: group.Region,
		UserData: group.CloudInit, Labels: labels.Merge(group.ServerLabels, labels.Set{nodeGroupLabel: group.Name}),
	}
	request.PublicNet.IPv4, request.PublicNet.IPv6 = s.config.PublicIPv4, s.config.PublicIPv6
	if s.network != 0 && group.SubnetIPRange == "" {
		request.Networks, request.Start = []int64{s.network}, true
	}
	if s.sshKey != 0 {
		request.SSHKeys = []int64{s.sshKey}
	}
	if s.firewall != 0 {
		request.Firewalls = []firewallUse{{s.firewall}}
	}
	return request, nil
}

// createServer makes a server for a subnet switched off, attaches it, and powers it on. It deletes one that fails on the way.
func (s *autoscalerSession) createServer(ctx context.Context, group *nodeGroup) error {
	request, err := s.serverRequest(ctx, group)
	if err != nil {
		return err
	}
	var created struct {
		Server hetznerID       `json:"server"`
		Action hetznerAction   `json:"action"`
		Next   []hetznerAction `json:"next_actions"`
	}
	if err := s.call(ctx, http.MethodPost, "/servers", request, &created); err != nil {
		return fmt.Errorf("could not create server type %s in region %s: %w", group.InstanceType, group.Region, err)
	}
	for _, action := range append(created.Next, created.Action) {
		err = errors.Join(err, s.await(ctx, action))
	}
	actions := fmt.Sprintf("/servers/%d/actions/", created.Server.ID)
	if err == nil && s.network != 0 && group.SubnetIPRange != "" {
		err = s.act(ctx, http.MethodPost, actions+"attach_to_network", attachRequest{s.network, group.SubnetIPRange})
	}
	if err == nil && !request.Start {
		err = s.act(ctx, http.MethodPost, actions+"poweron", nil)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("failed to start server %s: %w", request.Name, err), s.deleteServer(ctx, created.Server.ID))
	}
	return nil
}
